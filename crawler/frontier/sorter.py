"""Choosing the most promising of an origin's pages.

Links are queued by depth, which costs nothing. Each is looked at once, when it comes to the front. If its
template is promising it is fetched then. Otherwise it is sorted: moved to wait with the rest of its template.
So a template's rise or fall moves no row, and a link that is never reached is never classified.
"""

from crawler.config import settings
from crawler.frontier.intake import Intake
from crawler.frontier.models import Models
from crawler.model import Band, Outcome, Outlinks, Visit
from crawler.policy import purposes, yields
from crawler.policy.yields import Group, Model, Template
from crawler.store.origins import Origin
from crawler.store.urls import Urls

_EXPLORE_EVERY = 25  # So that an endless good template starves no other.
_MOST_SORTED = 2000  # If so many in a row are not promising, the best of those that are sorted will do.
_MOST_IN_A_HURRY = 4  # Sorting a hundred takes as much CPU as a request.
_DOUBTFUL = 0.5
_SHORT_RUN = 8  # In breadth order, a template is sorted after this many barren pages, to be sampled fairly.
_TWIN_WILL_DO = (None, Outcome.FETCHED, Outcome.NOINDEX, Outcome.LOW_YIELD)


class Sorter:
    """Owns each URL's template, and where it waits."""

    def __init__(self, scope: settings.Scope, queue: Urls, models: Models, intake: Intake) -> None:
        self._by_yield, self._holds, self._has_focus = (
            scope.order == "yield",
            scope.skip_low_yield,
            bool(scope.focus),
        )
        self._urls, self._models, self._intake = queue, models, intake

    def choose(self, origin: Origin, first: Visit, visits: int, *, is_hurried: bool) -> Visit | None:
        """The URL to fetch in place of the first in the queue, with its template. None means: look again.

        `visits` is how many its site has had. It `is_hurried` while other hosts wait for the CPU.
        """
        if first.previous or not first.purpose.may_be_page or first.band is Band.SAMPLE:
            return first
        model = self._models.of(origin)
        explores = visits % _EXPLORE_EVERY == _EXPLORE_EVERY - 1
        if first.band is Band.SORTED:
            return self._first_sorted(origin, model, explores=explores)
        has_looked_enough = origin.sorted >= (_MOST_IN_A_HURRY if is_hurried else _MOST_SORTED)
        takes_sorted = first.band is Band.PAGE and (explores or has_looked_enough)
        if takes_sorted and (other := self._first_sorted(origin, model, explores=explores)):
            return other
        template = self._models.classify(origin, model, first)
        expected = model.expected(template)
        if first.purpose is not purposes.LINK or self._may_go_now(model, template, expected, first):
            return first._replace(template=template.number, is_promising=expected >= yields.PROMISING)
        self._sort(origin, first, template)
        return None

    def _may_go_now(self, model: Model, template: Template, expected: float, visit: Visit) -> bool:
        if self._holds and (template.held or (model.mirror and model.mirror.held)):
            return True  # To be refused.
        if visit.band is Band.WANTED and self._has_focus and self._by_yield:  # A page's edit form matches too.
            return template.views <= 0 and template.barren < 2
        if visit.band is not Band.PAGE:
            return True
        if self._by_yield:
            return expected >= yields.PROMISING
        return not self._holds or template.barren < _SHORT_RUN

    def _sort(self, origin: Origin, visit: Visit, template: Template) -> None:
        self._urls.sort(visit, template.number)
        template.may_have_waiting = True
        origin.sorted += 1

    def _first_sorted(self, origin: Origin, model: Model, *, explores: bool) -> Visit | None:
        """From the best template or, if it `explores`, from the one that is least known."""

        def worth(template: Template) -> float:
            if self._holds and template.held:
                return 2  # Its URLs get their outcome first, which takes no request.
            expected = model.expected(template)
            return expected / (1 + template.fetches) if explores else expected

        origin.sorted = 0
        waiting = [template for template in model.templates if template.may_have_waiting]
        for template in sorted(waiting, key=worth, reverse=True):
            by_hash = self._holds and template.barren >= 1
            if (visit := self._urls.first_of_template(origin.id, template.number, by_hash=by_hash)) is None:
                template.may_have_waiting = False
                continue
            group = self._models.special_group(origin, model, visit.target, visit.source)
            if group not in (None, template.group):  # Another form of it has been fetched while it waited.
                self._sort(origin, visit, self._models.classify(origin, model, visit))
                return None
            is_doubtful = self._by_yield and not explores and worth(template) < _DOUBTFUL
            # A sitemap may list better ones.
            sitemap = self._urls.first_from(origin.id, Band.SITEMAP) if is_doubtful else None
            return sitemap or visit._replace(is_promising=model.expected(template) >= yields.PROMISING)
        return None

    def reason_to_hold(self, origin: Origin, visit: Visit, now: float) -> tuple[Visit, str | None]:
        """Also the visit, with the template under which it is held."""
        may_be_held = visit.purpose is purposes.LINK and not visit.previous and visit.band is not Band.SAMPLE
        if not (self._holds and may_be_held) or visit.template is None:
            return visit, None
        model = self._models.of(origin)
        template = model.templates[visit.template]
        if (
            (mirror := model.mirror)
            and mirror.held
            and self._has_twin(mirror.twin_origin + visit.target, visit, now)
        ):
            template = mirror
        elif template.group is Group.MIRRORED:
            return visit, None
        return visit._replace(template=template.number), template.held and yields.describe(
            template.name, template.held
        )

    def _has_twin(self, twin: str, visit: Visit, now: float) -> bool:
        """Will the same URL be fetched on the origin that this one copies? It is queued there if need be."""
        if (found := self._urls.find(twin)) is not None:
            return found.outcome in _TWIN_WILL_DO
        if not self._intake.will_queue(twin, purposes.LINK, visit.via):
            return False
        self._intake.add(
            Outlinks(twin, purposes.LINK, visit.via, visit.seed, visit.depth, 1, source=visit.source), now
        )
        return True
