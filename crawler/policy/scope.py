"""Which URLs belong to the crawl."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from crawler.config import settings
from crawler.policy import domains, urls
from crawler.policy.patterns import Pattern

_FRONT_PAGE = re.compile(r"(index|default|home|main|start|welcome)\.", re.I)
_FILE = re.compile(r"\.(s?html?|xhtml|php\d?|aspx?|jsp|cfm|cgi|xml|txt|gz|rss|atom|pdf)$", re.I)


class Root(NamedTuple):
    """Where the scope starts: a seed, or the place that a seed redirected to."""

    site: str
    host: str
    prefix: str  # With no final slash; empty for the whole host.
    confined: bool  # To its prefix, whatever the mode.
    own: bool  # The operator wrote it down.

    def under(self, mode: str) -> "Root":
        """Only what matters in this mode, so that a site's many seeds come to a few roots."""
        return self if self.confined or mode == "prefix" else self._replace(prefix="")


def root_of(url: str, host: str, domain: str, seed: str | None = None) -> Root:
    """The root for a seed or, given the `seed` that led there, for a redirect's target."""
    target = urls.split(url)[1]
    abroad = seed is not None and domains.registered(urls.host_of(seed)) != domain
    path = target.partition("?")[0]
    folder, _, name = path.rpartition("/")
    if not _FILE.search(name):
        prefix = path.rstrip("/")
    elif abroad and not folder and not _FRONT_PAGE.match(name):
        prefix = target  # /profile.php?id=7 is one tenant's page, not the front of a site.
    else:
        prefix = folder
    return Root(
        domains.site_of(host, domain), host, urls.respell(prefix), abroad and bool(prefix), seed is None
    )


class Reach(NamedTuple):
    """How much of one host is in scope, and the site that it counts towards."""

    site: str
    own: bool  # It is part of a site that the operator named.
    rooted: bool  # A root is on this very host.
    prefixes: frozenset[str]  # Holds "" for all of the host; empty for none of it.
    guest: bool  # We are on someone else's domain, below the path that a seed moved to.

    def covers(self, target: str) -> bool:
        if "" in self.prefixes or not self.prefixes:
            return bool(self.prefixes)
        target = urls.respell(target)
        path = target.partition("?")[0]
        while path and path not in self.prefixes:
            path = path.rpartition("/")[0]
        return bool(path) or target in self.prefixes


_WHOLE = frozenset({""})
_NOTHING: frozenset[str] = frozenset()


def reach_of(host: str, domain: str, roots: Iterable[Root], mode: str) -> Reach:
    """Judge a host by the roots of its lineage, which come nearest site first."""
    site = None
    own = rooted = False
    guest = mode != "web"
    prefixes = {""} if mode == "web" else set()
    for root in roots:
        here = root.host == host
        if root.confined:
            if root.site != domains.site_of(host, domain):
                continue
            prefixes.add(root.prefix)
        elif here or mode == "site":
            prefixes.add(root.prefix if mode == "prefix" else "")
            guest = False
        site = site or root.site
        own |= root.own
        rooted |= here
    return Reach(
        site or domain, own, rooted, _WHOLE if "" in prefixes else frozenset(prefixes) or _NOTHING, guest
    )


class Filter:
    """Holds the patterns of `scope.include` and `scope.exclude`. One may match anywhere in a URL."""

    def __init__(self, scope: settings.Scope) -> None:
        self._include = [Pattern.parse("*" + text) for text in scope.include]
        self._exclude = {text: Pattern.parse("*" + text) for text in scope.exclude}
        self.empty = not self._include and not self._exclude

    def objection(self, url: str, *, way_in: bool = False) -> str | None:
        """Seeds and sitemaps are the `way_in` to what is included, so only `exclude` binds them."""
        url = urls.respell(url)
        for text, pattern in self._exclude.items():
            if pattern.matches(url):
                return f"it matches {text} in scope.exclude"
        if way_in or not self._include or any(pattern.matches(url) for pattern in self._include):
            return None
        return "it matches nothing in scope.include"
