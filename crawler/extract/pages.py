"""What an HTML page says to a crawler: its links and its directives."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, islice, repeat
from typing import NamedTuple

from ada_url import join_url

from crawler.extract.embeds import embedded, needed
from crawler.extract.markup import TEXT, Element
from crawler.extract.seen import Seen
from crawler.model import media_type
from crawler.policy import actions, directives, media, news, reservations, urls

_FOLLOWED_RELS = frozenset({"canonical", "alternate", "next", "prev", "previous"})
_REFRESH = re.compile(
    r"""\s*([\d.]+)(?:\s*[;,]\s*|\s+)(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.*))""", re.I | re.S
)
_PROMPT_REFRESH = re.compile(r"0*(\d|10)?(\.|$)")  # Within ten seconds: the page only says "we have moved".
_ABSOLUTE = ("/", "https://", "http://")
_BATCH = 1000


class Link(NamedTuple):
    target: str
    anchor: str
    nofollow: bool


@dataclass(slots=True)
class Page:
    url: str
    encoding: str
    session_ids: Collection[str] = ()
    base: str = ""
    directives: set[str] = field(default_factory=set)
    reserved: set[str] = field(default_factory=set)  # By TDMRep's `meta`. The rest are directives.
    canonical: str | None = None
    moved_to: str | None = None  # By meta refresh.
    hrefs: list[str] = field(default_factory=list)  # To follow, as written.
    barred: list[str] = field(default_factory=list)  # Those with rel=nofollow.
    graph: list[Link] | None = None  # If wanted: every link, as written, whether followed or not.

    def read(self, elements: Iterable[Element], tokens: Sequence[str], types: Collection[str]) -> None:
        follow, graph = self.hrefs.append, self.graph
        for tag, attributes in elements:
            if tag == "a" or tag == "area":
                href = attributes.get("href")
            elif tag == "meta":
                href = self._meta(attributes, tokens)
            else:
                href = self._other(tag, attributes.get, types)
            if href is None:
                continue
            rel = attributes.get("rel")
            nofollow = bool(rel and "nofollow" in rel.lower().replace(",", " ").split())
            if nofollow:
                self.barred.append(href)
            else:
                follow(href)
            if graph is not None:
                graph.append(Link(href, attributes.get(TEXT) or "", nofollow))

    def _meta(self, attributes: Mapping[str, str | None], tokens: Sequence[str]) -> str | None:
        """Take up what a `meta` asks of us. If it is a refresh, return its href."""
        content = attributes.get("content") or ""
        if name := attributes.get("name"):
            self.directives |= directives.from_meta(name, content, tokens)
            if name.strip().lower() == reservations.TDM_FIELD:
                self.reserved |= reservations.by_tdm(content)
        pragma = attributes.get("http-equiv")
        return self.refresh(content) if pragma and pragma.strip().lower() == "refresh" else None

    def refresh(self, content: str) -> str | None:
        """The href in a meta refresh, or in a Refresh header."""
        if not (match := _REFRESH.match(content)) or not (href := match[2] or match[3] or match[4]):
            return None
        if self.moved_to is None and _PROMPT_REFRESH.match(match[1]):
            self.moved_to = href
        return href

    def _other(self, tag: str, get: Callable[[str], str | None], types: Collection[str]) -> str | None:
        if tag == "iframe" or tag == "frame":
            return get("src")
        if (href := get("href")) is None:
            return None
        if tag == "base" and not self.base:
            self.base = _base(href, self.url)
        elif tag == "link":
            rels = (get("rel") or "").lower().split()
            if "canonical" in rels and self.canonical is None:
                self.canonical = href
            followed = not _FOLLOWED_RELS.isdisjoint(rels) and "stylesheet" not in rels and "icon" not in rels
            if followed and media.wanted(media_type(get("type") or ""), types):
                return href
        return None

    def resolve(self, href: str | None) -> str | None:
        return (
            None if href is None else urls.resolve(href, self.base or self.url, self.encoding, self.session_ids)
        )

    def has_more_links(self, most: int, plain: Iterable[str]) -> bool:
        return any(True for _ in islice(chain(self.hrefs, self.barred, plain), most, None))

    def bars_its_own_site(self, plain: Iterable[str]) -> bool:
        """Does nofollow keep us from a page of its own site that we would otherwise have asked for?"""
        site = urls.host_of(self.url).removeprefix("www.")
        if "nofollow" in self.directives:
            hrefs: Iterable[str] = chain(self.hrefs, self.barred, plain)
        elif may_be_ours := {href for href in self.barred if site in href or "//" not in href[:8]}:
            hrefs = may_be_ours.difference(self.hrefs, plain)
        else:
            return False
        found = (url for url in map(self.resolve, hrefs) if url and url != self.url)
        return any(
            ("." + urls.host_of(url)).endswith("." + site) and not actions.acts(urls.split(url)[1])
            for url in found
        )

    def shown(self, elements: Iterable[Element], families: Collection[str]) -> Iterator[str]:
        """The URLs of its media, of these families."""
        return self.files(each for each in embedded(elements) if each[0] in families)

    def requisites(self, elements: Sequence[Element]) -> Iterator[str]:
        """The URLs of what it needs in order to be shown."""
        return self.files(() if "noindex" in self.directives else needed(elements))

    def files(self, named: Iterable[tuple[str, str]]) -> Iterator[str]:
        """The URLs of files that it names, each with its family, less those that it bars."""
        barred = "image" if "noimageindex" in self.directives else None
        hrefs = (href for family, href in named if family != barred)
        return filter(None, (self.resolve(href) for href in hrefs if href.strip()[:1] not in "#"))

    def feeds(self, elements: Iterable[Element], plain: Iterable[str]) -> Iterator[str]:
        """The feeds that it declares, wherever they are, and those on its own origin that it links to."""
        for tag, attributes in elements:
            rels = (attributes.get("rel") or "").lower().split()
            declared = tag == "link" and "alternate" in rels and "nofollow" not in rels
            if declared and media_type(attributes.get("type") or "") in news.FEED_TYPES:
                yield from filter(None, [self.resolve(attributes.get("href"))])
        home = urls.split(self.url)[0] + "/"
        linked = (href for href in chain(self.hrefs, plain) if news.looks_like_feed("/" + href))
        yield from (url for url in map(self.resolve, linked) if url and url.startswith(home))

    def links(self, plain: Iterable[str]) -> Iterator[tuple[str, str, bool]]:
        """The page's part of the link graph."""
        barred = "nofollow" in self.directives
        resolve = lru_cache(_BATCH)(self.resolve)
        for href, anchor, nofollow in chain(self.graph or (), zip(plain, repeat(""), repeat(False))):
            if target := resolve(href):
                yield target, anchor, nofollow or barred

    def unseen_links(self, seen: Seen, kind: object, plain: Iterable[str]) -> Iterator[list[str]]:
        """The URLs to follow, in batches. Most that its origin's pages of this `kind` gave are left out."""
        base = self.base or self.url
        origin = urls.split(self.url)[0]
        folder = base.partition("?")[0].rpartition("/")[0]
        hrefs = chain(self.hrefs, plain)
        resolve = partial(urls.resolve_all, base=base, encoding=self.encoding, session_ids=self.session_ids)
        while batch := dict.fromkeys(islice(hrefs, _BATCH)):
            # What an href means depends on the base's origin, on its folder, or on all of it.
            rooted, relative, local = [], [], []
            for href in batch:
                if href.startswith(_ABSOLUTE):
                    rooted.append(href)
                    continue
                head, mark, _ = href.partition("#")
                if not head:
                    if self.base:
                        local.append("")
                elif head[0] <= " " or head[0] == "?" or ":" in head:
                    local.append(head + mark)
                else:
                    relative.append(head + mark)
            shared = (kind, origin, self.encoding)
            found = resolve(seen.unseen((shared, *base.split("/", 3)[:3]), rooted))
            if relative or local:  # The pages of each folder spell the same links in a way of their own.
                found += seen.unseen((kind, origin), resolve(seen.unseen((shared, folder), relative) + local))
            if found:
                yield list(dict.fromkeys(found))


def _base(href: str, url: str) -> str:
    try:
        base = join_url(url, href).partition("#")[0]
    except ValueError:
        return url
    return url if base.startswith(("data:", "javascript:")) else base
