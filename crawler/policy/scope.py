"""Which URLs belong to the crawl."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from crawler.config import settings
from crawler.policy import domains, urls
from crawler.policy.patterns import Pattern

_FRONT_PAGE = re.compile(r"(index|default|home|main|start|welcome)\.", re.I)
_FILE = re.compile(r"\.(s?html?|xhtml|php\d?|aspx?|jsp|cfm|cgi|xml|txt|gz|rss|atom|pdf)$", re.I)
_WHOLE = frozenset({""})
_NOTHING: frozenset[str] = frozenset()


class Root(NamedTuple):
    """Where the scope starts: a seed, or the place that a seed redirected to."""

    site: str
    host: str
    prefix: str  # With no final slash; empty for the whole host.
    confined: bool  # To its prefix, whatever the mode.
    own: bool  # The operator wrote it down.
    is_removed: bool = False  # Its seed has been taken out of the crawl.

    def under(self, mode: str) -> Root:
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
    removed: frozenset[str] = _NOTHING  # The prefixes that seeds covered until they were removed.

    @property
    def is_removed(self) -> bool:
        """All that was in scope on this host has gone with its seeds."""
        return bool(self.removed) and not self.prefixes

    def covers(self, target: str) -> bool:
        return _is_under(self.prefixes, target)

    def has_lost(self, target: str) -> bool:
        """Was it covered only by seeds that have been removed?"""
        return _is_under(self.removed, target) and not self.covers(target)


def _is_under(prefixes: frozenset[str], target: str) -> bool:
    if "" in prefixes or not prefixes:
        return bool(prefixes)
    target = urls.respell(target)
    path = target.partition("?")[0]
    while path and path not in prefixes:
        path = path.rpartition("/")[0]
    return bool(path) or target in prefixes


def reach_of(host: str, domain: str, roots: Iterable[Root], mode: str) -> Reach:
    """Judge a host by the roots of its lineage, which come nearest site first."""
    site = None
    own = rooted = is_seeded = False
    guest = mode != "web"
    prefixes: set[str] = set()
    removed: set[str] = set()
    for root in roots:
        here = root.host == host
        if root.confined and root.site != domains.site_of(host, domain):
            continue
        site = site or root.site
        if root.confined or here or mode in ("site", "web"):
            prefix = root.prefix if root.confined or mode == "prefix" else ""
            (removed if root.is_removed else prefixes).add(prefix)
            guest &= bool(root.confined or root.is_removed)
        if not root.is_removed:
            own, rooted, is_seeded = own or root.own, rooted or here, True
    if mode == "web" and (is_seeded or "" not in removed):  # Even the whole web leaves out a removed site.
        prefixes.add("")
    covered = _WHOLE if "" in prefixes else frozenset(prefixes) or _NOTHING
    return Reach(site or domain, own, rooted, covered, guest, frozenset(removed) or _NOTHING)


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
