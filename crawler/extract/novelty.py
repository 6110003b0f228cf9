"""The part of a page's text that its site has not shown before."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple
from urllib.parse import unquote
from zlib import crc32

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler.extract.markup import Markup
from crawler.extract.seen import Seen
from crawler.model import Novelty
from crawler.policy import urls
from crawler.policy.noise import without_noise
from crawler.policy.yields import FULL_YIELD

_HEADED = ":is(h1,h2,h3,h4,h5,div[class*=title]) > a"
_MANY_LINES, _SHORT = 100, 40
_MOST_LINES = 4  # That are reported.
_FEW_LINES = 20
_LONGEST_ERROR_PAGE = 10_000
_MOST_HEADINGS, _MOST_ANCHORS = 200, 2000
_TEASER_DEPTH = 7
_SHORTEST_TITLE = 12


class Text(NamedTuple):
    """A page's text, with each piece on a line."""

    own: str
    title: str = ""
    teasers: str = ""  # What it shows of the pages that it links to.
    markup: Markup | None = None

    @classmethod
    def of(cls, markup: Markup, tree: LexborHTMLParser, url: str) -> Text:
        """The tree loses its links and scripts for it."""
        boxes = list(_teasers(tree, url))
        teasers = "\n".join(box.text(separator="\n", skip_empty=True) for box in boxes)
        for box in boxes:
            box.decompose(recursive=False)
        tree.strip_tags(["a", "script", "style"])
        own = tree.body.text(separator="\n", skip_empty=True) if tree.body else ""
        return cls(own, markup.title or "", teasers, markup)

    def extras(self) -> Iterator[str]:
        """What else it shows: the words of its links, its media, and the values in its forms."""
        if self.markup is not None and self.markup.tree is not None:
            yield from (anchor.text() for anchor in self.markup.anchors[:_MOST_ANCHORS])
            for node in self.markup.tree.css(":is([src],object[data],input[value]):not([type=hidden])"):
                yield node.attrs.get("src") or node.attrs.get("data") or node.attrs.get("value") or ""


def _teasers(tree: LexborHTMLParser, url: str) -> Iterator[LexborNode]:
    """Boxes of one kind that stand side by side, each under a heading that links to another page."""
    headed = tree.css(_HEADED)
    paths = [
        _ancestry(each) for each in headed[:_MOST_HEADINGS] if _leads_away(each.attrs.get("href") or "", url)
    ]
    if len(paths) < 2:
        return
    places = [[(level, node.mem_id) for level, node in enumerate(path)] for path in paths]
    counts = Counter(chain.from_iterable(places))
    rows: defaultdict[object, list[tuple[LexborNode, LexborNode]]] = defaultdict(list)
    for path, its_places in zip(paths, places, strict=True):
        if shared := next((place for place in its_places[2:] if counts[place] > 1), None):
            rows[shared, path[1].tag].append((path[0], path[shared[0] - 1]))
    for row in rows.values():
        # A forum may head each post with its author's name, which is shorter than a title.
        if len(row) > 1 and sum(len(anchor.text(strip=True)) for anchor, _ in row) >= _SHORTEST_TITLE * len(
            row
        ):
            yield from (box for _, box in row)


def _leads_away(href: str, url: str) -> bool:
    """A section's heading, or that of a forum's post, links to a place in its own page."""
    return "#" not in href or (urls.absolute(href, url) or url).partition("?")[0] != url.partition("?")[0]


def _ancestry(node: LexborNode) -> list[LexborNode]:
    path = [node]
    while len(path) < _TEASER_DEPTH and (parent := path[-1].parent) is not None:
        path.append(parent)
    return path


def of(text: Text, url: str, hrefs: Iterable[str], seen: Seen, *, may_be_copy: bool) -> Novelty:
    """A page that `may_be_copy` is judged against all that came before, and takes no credit from the rest."""
    site = urls.host_of(url).removeprefix("www.")
    originals, copies = (site, "originals"), (site, "copies")

    def unseen(lines: Iterable[str], *, is_copy: bool = may_be_copy) -> list[str]:
        return seen.unseen(copies, seen.unknown(originals, lines)) if is_copy else seen.unseen(originals, lines)

    own = _without_its_url(text.own, url)
    pieces = own.split("\n")
    title = unseen([_without_its_url(text.title, url)]) if text.title and own else []
    if len(pieces) <= _MANY_LINES:
        lines = title + unseen(_stripped(pieces))
    else:  # Its short lines are most of the work, and matter only if it has little else.
        lines = title + unseen(_stripped([piece for piece in pieces if len(piece) > _SHORT]))
        if sum(map(len, lines)) < FULL_YIELD:
            short = unseen(_stripped([piece for piece in pieces if len(piece) <= _SHORT]))
            lines += short if lines else short[:1]  # Those of the page that it copies may not have been noted.
    longest = sorted(lines, key=len)[-_MOST_LINES:]
    rest, has_new_links, is_noise = [], True, False
    if sum(map(len, longest)) < FULL_YIELD:  # The rest is slow, and matters only for a page with little text.
        rest = unseen(_stripped(text.teasers.split("\n")), is_copy=True) + unseen(_stripped(text.extras()))
        has_new_links = bool(seen.unseen((site, "links"), [_without_its_url("\n".join(hrefs), url)]))
        is_noise = len(lines) <= _FEW_LINES and not seen.unseen((site, "quiet"), map(without_noise, lines))
    return Novelty(
        lines=[(_hash(line), len(line)) for line in longest],
        more=sum(map(len, lines)) - sum(map(len, longest)),
        besides=sum(map(len, rest)),
        digest=_hash(text.title + own + text.teasers) if own.strip() or text.teasers else None,
        may_be_copy=may_be_copy,
        has_new_links=has_new_links,
        is_stale=is_noise and not rest,
    )


def _stripped(pieces: Iterable[str]) -> Iterable[str]:
    return filter(None, map(str.strip, pieces))


def _without_its_url(text: str, url: str) -> str:
    """An error page often says which URL was not found."""
    target = urls.split(url)[1]
    if len(target) > 1 and len(text) < _LONGEST_ERROR_PAGE:
        for spelling in {target, unquote(target), target.replace("/", "%2F")}:
            text = text.replace(spelling, "/")
    return text


def _hash(text: str) -> int:
    """The same in every process."""
    data = text.encode(errors="replace")
    return crc32(data) << 16 | len(data) & 0xFFFF
