"""The part of a page's text that its site has not shown before."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from heapq import nlargest
from statistics import fmean
from urllib.parse import quote, unquote
from zlib import crc32

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawler.extract import fingerprint
from crawler.extract.seen import Seen
from crawler.model import Novelty
from crawler.policy import urls
from crawler.policy.yields import FULL_YIELD

_NOT_ITS_OWN = ["script", "style", "a", "select"]
_MOST_LINES = 6  # That are reported.
_FEW_LINES = 20
_MOST_HEADINGS = 200
_TEASER_DEPTH = 7
_SHORTEST_TITLES = 12


class Text:
    """Holds a page's lines. Those of teasers, which belong to the pages that they link to, are kept apart."""

    def __init__(self, own: str, teasers: str = "", images: Callable[[], Iterable[str]] = tuple) -> None:
        self.own, self.teasers, self.images = own, teasers, images

    @classmethod
    def of_tree(cls, tree: LexborHTMLParser, title: str | None, url: str) -> "Text":
        """The tree loses its links and scripts for it."""
        boxes = list(_teasers(tree, url))
        teasers = "\n".join(box.text(separator="\n", strip=True, skip_empty=True) for box in boxes)
        for box in boxes:
            box.decompose(recursive=False)
        tree.strip_tags(_NOT_ITS_OWN)
        own = tree.body.text(separator="\n", strip=True, skip_empty=True) if tree.body else ""
        return cls(
            own and f"{title or ''}\n{own}",
            teasers,
            lambda: (image.attrs.get("src") or "" for image in tree.tags("img")),
        )


def _teasers(tree: LexborHTMLParser, url: str) -> Iterator[LexborNode]:
    """Boxes of one kind that stand side by side, each under a heading that links to another page."""
    anchors = tree.css(":is(h1,h2,h3,h4,h5,[class*=title])>a")[:_MOST_HEADINGS]
    paths = [_ancestry(anchor) for anchor in anchors if _leads_away(anchor.attrs.get("href") or "", url)]
    places = [[(level, path[1].tag, node.mem_id) for level, node in enumerate(path)] for path in paths]
    counts = Counter(place for its_places in places for place in its_places)
    rows: defaultdict[object, list[tuple[LexborNode, LexborNode]]] = defaultdict(list)
    for path, its_places in zip(paths, places, strict=True):
        if shared := next((place for place in its_places[2:] if counts[place] > 1), None):
            rows[shared].append((path[0], path[shared[0] - 1]))
    for row in rows.values():
        # A forum may head each post with its author's name, which is shorter than a title.
        if len(row) > 1 and fmean(len(anchor.text(strip=True)) for anchor, _ in row) >= _SHORTEST_TITLES:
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
    lines = unseen(_lines(own))
    if 0 < len(lines) <= _FEW_LINES and sum(map(len, lines)) < FULL_YIELD:
        # A clock or a token makes a line new every time. That is slow to rule out, and matters only here.
        quiet = {line: fingerprint.without_noise(line) for line in lines}
        noisy = {line: each for line, each in quiet.items() if len(each) < len(line)}
        lines = [line for line in lines if line not in noisy] + unseen(noisy.values())
    longest = nlargest(_MOST_LINES, lines, key=len)
    rest = unseen(_lines(text.teasers), is_copy=True) if text.teasers else []
    if not lines:
        rest += unseen(filter(None, text.images()))
    has_new_links = seen.unseen((site, "links"), [_without_its_url("\n".join(hrefs), url)])
    return Novelty(
        lines=[(_hash(line), len(line)) for line in longest],
        more=sum(map(len, lines)) - sum(map(len, longest)),
        in_teasers=sum(map(len, rest)),
        digest=_hash(own + text.teasers) if own or text.teasers else None,
        may_be_copy=may_be_copy,
        is_repeat=bool(own) and not (lines or rest or has_new_links),
    )


def _lines(text: str) -> Iterable[str]:
    return filter(None, map(str.strip, text.split("\n")))


def _without_its_url(text: str, url: str) -> str:
    """An error page often says which URL was not found."""
    target = urls.split(url)[1]
    for spelling in {target, unquote(target), quote(target, safe="")} if len(target) > 1 else ():
        text = text.replace(spelling, "/")
    return text


def _hash(text: str) -> int:
    """The same in every process."""
    data = text.encode(errors="replace")
    return crc32(data) << 16 | len(data) & 0xFFFF
