"""What each of an origin's templates has given, what to expect of it, and when it is to be held.

Order and holding go by different evidence. Order goes by the mean yield, and a mistake costs only time. Holding
goes by a run of barren pages, and a mistake loses pages, so whatever is in doubt counts for nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from math import log2, sqrt
from typing import NamedTuple

from crawler.model import Outcome, Result
from crawler.policy import templates
from crawler.policy.templates import Vocabulary

FULL_YIELD = 400  # Characters of new text.
UNSURE = 1  # The characters of a page whose longest lines are old, though the parser had not seen its others.
PROMISING = 0.7  # A link that is expected to yield this much is fetched as soon as it is come upon.
_UNTRIED = 0.7
_MEMORY = 0.9  # What is left of a template's past after each fetch.
_BEST_HUB = 0.55  # A page with content goes before a list of such pages.
_PER_KEY, _PER_PAGING, _AS_VIEW, _WITH_HINT, _IN_DOUBT = 0.5, 0.9, 0.5, 0.7, 0.1
_MOST_TEMPLATES = 300
_OVERFLOW = "*"

# If one page in ten is good, a run this long comes in 0.6% of crawls at the start, and in 0.8% ever.
_LONG_RUN, _RUN_PER_DOUBLING = 48, 20
_OWN_SAMPLES = 3
_WORTH_A_HUB = 0.2
MIRROR = "its pages name their twins there as canonical, and have the same text"


class Group(IntEnum):
    """Which of a template's URLs these are. The numbers are stored."""

    LINKED = 0
    LISTED = 1  # By a sitemap.
    # The templates of the rest are named for what makes their URLs doubtful, whatever those look like.
    FROM_REPEATS = 2
    REORDERED = 3
    WITH_TOKEN = 4
    MIRRORED = 5


FROM_REPEATS = "(links on pages that repeat another)"
# A URL of these groups stands for one that we have. A few samples show whether the site agrees.
_SHORT_RUNS = {Group.REORDERED: 3, Group.WITH_TOKEN: 5}
_TRIFLE = 100  # Characters. A page that lists its filters has that many new ones in each order.


@dataclass(slots=True, eq=False)
class Template:
    """Owns what is known of one template."""

    number: int  # Within its origin.
    name: str
    group: Group
    fetches: float = 0  # These three fade, so that the latest count the most.
    total: float = 0  # Of their yields, each from 0 to 1.
    credit: float = 0  # For the good pages that they have led to.
    goods: int = 0
    barren: float = 0  # Since the last good one.
    noindex: float = 0  # How many of those said noindex.
    views: int = 0  # Its URLs that seemed to be views of another page, at three points each, less the rest.
    held: str | None = None  # Why.
    proof: int | None = None  # For a mirror: the digest of its latest page, which its twin should have too.
    may_have_waiting: bool = True  # In memory only.

    @property
    def standing(self) -> float:
        """How likely its pages are to be the true ones, and not copies, by its URLs alone."""
        if self.group > Group.LISTED:
            return _PER_KEY if self.total > self.fetches / 2 else _IN_DOUBT
        return _by_name(self.name) * (_AS_VIEW if self.views > 0 else 1)

    @property
    def as_hub(self) -> float:
        """Its worth for the pages that it leads to."""
        return min(self.credit / max(self.fetches, 1), 1) * _BEST_HUB

    @property
    def twin_origin(self) -> str:
        """For a mirror: the origin that it copies."""
        return self.name.rpartition(" ")[2].removesuffix(")")

    def note_url(self, *, is_view: bool) -> None:
        self.views = min(self.views + 3, 30) if is_view else max(self.views - 1, -30)


@lru_cache(4096)
def _by_name(template: str) -> float:
    keys = template.count("=")
    worth = _PER_KEY ** (keys - 1) * _PER_PAGING if keys and templates.is_paged(template) else _PER_KEY**keys
    return worth * (_WITH_HINT if templates.has_hint(template) else 1)


class Model:
    """Owns an origin's templates, of which there are only so many."""

    def __init__(self, known: Iterable[Template] = ()) -> None:
        self.templates: list[Template] = []
        self.vocabulary = Vocabulary()
        self.mirror: Template | None = None  # For all of its URLs, if it seems to copy another origin.
        self.last_hubs: tuple[str | None, list[int]] = (None, [])  # A page, and the templates that led to it.
        self.has_copies = False  # Since it came into memory, a page has named another as canonical.
        self._by_name: dict[tuple[str, Group], Template] = {}
        self._features: defaultdict[str, list[Template]] = defaultdict(list)
        for template in known:
            self._add(template)

    def _add(self, template: Template) -> Template:
        self.templates.append(template)
        self._by_name[template.name, template.group] = template
        if template.group is Group.MIRRORED:
            self.mirror = template
        elif template.group <= Group.LISTED:
            self.vocabulary.add(template.name)
            for feature in templates.features(template.name):
                self._features[feature].append(template)
        return template

    def find(self, name: str, group: Group) -> Template | None:
        return self._by_name.get((name, group))

    def get(self, name: str, group: Group) -> Template:
        """It is made if need be. Past the limit, all new templates are one, which is never held."""
        is_full = len(self.templates) >= _MOST_TEMPLATES and group is not Group.MIRRORED
        if is_full and (name, group) not in self._by_name:
            name = _OVERFLOW
        return self.find(name, group) or self._add(Template(len(self.templates), name, group))

    def expected(self, template: Template) -> float:
        """From 0 to 1."""
        prior = self._prior(template) if template.fetches < 5 else _UNTRIED
        prior *= _WITH_HINT if templates.has_hint(template.name) else 1
        mean = (template.total + prior) / (template.fetches + 1)
        return max(mean * template.standing, template.as_hub * sqrt(template.standing))

    def _prior(self, template: Template) -> float:
        """What its relatives have given. The worst kind of them counts as much as all the rest."""
        means = []
        for feature in templates.features(template.name):
            relatives = [each for each in self._features.get(feature, ()) if each is not template]
            if fetches := sum(each.fetches for each in relatives):
                total = sum(max(each.total, each.as_hub * each.fetches) for each in relatives)
                means.append((total + _UNTRIED) / (fetches + 1))
        return (min(means) + sum(means) / len(means)) / 2 if means else _UNTRIED

    def reason_to_hold(self, template: Template) -> str | None:
        if template.group is Group.MIRRORED:
            return None if template.goods else template.held
        if template.group is Group.LISTED or template.name == _OVERFLOW:
            return None
        needed = _SHORT_RUNS.get(template.group, _LONG_RUN) + _RUN_PER_DOUBLING * log2(1 + template.goods)
        if template.barren >= needed:
            what = "said noindex" if template.noindex >= template.barren else "had no new text"
            return f"{template.barren:.0f} or more pages in a row {what}, and led to nothing good"
        if _is_noindex_view(template) and template.noindex >= _OWN_SAMPLES:
            run = sum(each.noindex for each in self.templates if _is_noindex_view(each))
            if run >= _LONG_RUN:
                return f"it is a view of other pages, and {run:.0f} such views said noindex and led nowhere"
        return None


def _is_noindex_view(template: Template) -> bool:
    """A site marks all of a kind of view as noindex or none, so such templates pool their evidence."""
    return template.views > 0 and not template.goods and template.noindex >= template.barren


class Evidence(NamedTuple):
    """What one fetch says about its template."""

    amount: float | None = 0  # Its yield. None if there is no telling.
    is_good: bool = False
    barren: float = 0  # How much it counts towards a barren run.
    is_noindex: bool = False


class NewText(NamedTuple):
    length: int = 0  # In characters.
    is_new_mix: bool = False  # No earlier page had the very same text.


class Onward(NamedTuple):
    """A page's links to URLs that are yet to be fetched."""

    alike: int = 0  # Those of its own template.
    is_any_good: bool = False  # One has another template, which has been giving good pages.


def evidence(template: Template, result: Result, text: NewText, find_onward: Callable[[], Onward]) -> Evidence:
    document = result.document
    if result.outcome not in (Outcome.FETCHED, Outcome.NOINDEX) or document is None:
        return Evidence()
    novelty = document.novelty
    if result.outcome == Outcome.NOINDEX:
        return Evidence(barren=_weight(template, find_onward(), is_noindex=True), is_noindex=True)
    if novelty is None:  # A file, a page that waits for rendering, or one that was taken on trust.
        return Evidence(1, is_good=True)
    names_another = bool(document.canonical and novelty.may_be_copy)
    is_doubted = template.group > Group.LISTED
    trifle = 0 if not names_another else _TRIFLE if template.group > Group.FROM_REPEATS else UNSURE
    if text.length + novelty.besides > trifle and not (is_doubted and novelty.is_stale):
        if novelty.digest is None:  # It has nothing but links.
            return Evidence(None, is_good=True)
        amount = sqrt(min((text.length + min(novelty.besides, _TRIFLE) / 2) / FULL_YIELD, 1))
        is_second_best = names_another or document.media_type is not None
        return Evidence(amount / 2 if is_second_best else amount, is_good=True)
    if novelty.digest is None:
        return Evidence(None)
    onward = find_onward()
    # A record may be a new mix of old lines, or differ only in where it links. So may a copy, with other menus.
    may_be_record = text.is_new_mix or (novelty.has_new_links and not onward.alike)
    is_copy = is_doubted or names_another or template.views > 0 or document.media_type is not None
    return Evidence(barren=0 if may_be_record and not is_copy else _weight(template, onward, is_noindex=False))


def _weight(template: Template, onward: Onward, *, is_noindex: bool) -> float:
    """How much a barren page counts. It is less for one that may yet lead somewhere."""
    if template.group is Group.WITH_TOKEN and not onward.alike:  # Then its token may be an id.
        return _SHORT_RUNS[Group.WITH_TOKEN] / _LONG_RUN
    if template.group > Group.LISTED:
        return 1
    if onward.is_any_good:
        return 0
    if is_noindex and template.views > 0:
        return 1
    is_chain = templates.is_paged(template.name) or 0 < onward.alike <= 2
    return 1 / 20 if is_chain else 1 / 4 if onward.alike else 1


def note(template: Template, seen: Evidence) -> None:
    if seen.amount is not None:
        template.fetches = _MEMORY * template.fetches + 1
        template.total = _MEMORY * template.total + seen.amount
        template.credit *= _MEMORY
    template.barren += seen.barren
    template.noindex += seen.barren * seen.is_noindex
    if seen.is_good:
        note_good(template)


def note_good(template: Template) -> None:
    """One of its pages had something new, or led to one that had."""
    template.goods += 1
    template.barren = template.noindex = 0


def note_credit(hub: Template, amount: float) -> bool:
    """False if that changes nothing."""
    before = (hub.credit, hub.goods)
    hub.credit = min(hub.credit + amount, 3 * hub.fetches)
    # Any page links to some other, so a view or a repeat must lead to more than a trifle.
    counts = amount >= _WORTH_A_HUB or (hub.group is Group.LINKED and hub.views <= 0)
    if counts and (hub.barren or not hub.goods):
        note_good(hub)
    return (hub.credit, hub.goods) != before


def describe(name: str, why: str) -> str:
    return f"the template {name} is held: {why}"


def name_of_doubtful(group: Group, target: str) -> str:
    if group is Group.WITH_TOKEN:
        return f"(known URLs with another token in {templates.token_keys(target)[0][:40]}=)"
    return "(known URLs with their parts in another order)" if group is Group.REORDERED else FROM_REPEATS


def mirror_name(twin_origin: str) -> str:
    return f"(copies of {twin_origin})"
