"""Who stays out of every export."""

from crawler.cache import Cache
from crawler.policy import domains, urls
from crawler.policy.exclusions import Exclusions
from crawler.store.reading import listing
from crawler.store.reading.view import View, steps


class Excluded:
    """Holds the exclusions, and a cache of which hosts they cover."""

    def __init__(self, exclusions: Exclusions) -> None:
        self._exclusions = exclusions
        self._names = {entry.name for entry in exclusions.entries if entry.gap is None and not entry.is_page}
        self._has_pages = any(entry.is_page for entry in exclusions.entries)
        self._by_address: set[str] = set()
        self._known: Cache[tuple[str, str | None], bool] = Cache(10_000)

    @classmethod
    def of(cls, view: View) -> Excluded:
        """A link or a waiting URL has no address, so the log must say which hosts lie in an excluded range."""
        excluded = cls(view.exclusions)
        if any("/" in name or domains.is_address(name) for name in excluded._names):
            for shard in view.shards:
                # Only one of a host's addresses need be excluded, and it may be one that was never asked.
                held = listing.held_by_exclusion(shard)
                excluded._by_address |= {host for host, name in held if name in excluded._names}
                for bounds in steps(shard, "requests"):
                    for origin, address in listing.addresses(shard, bounds):
                        if excluded.host(host := urls.host_of(origin), address):
                            excluded._by_address.add(host)
        return excluded

    def __bool__(self) -> bool:
        return bool(self._names) or self._has_pages

    def host(self, host: str, address: str | None = None) -> bool:
        if not self._names:
            return False
        if (known := self._known.get((host, address))) is None:
            known = self._known.put((host, address), self._exclusions.excludes(host, address) is not None)
        return known or host in self._by_address

    def url(self, url: str, address: str | None = None) -> bool:
        if self._has_pages and self._exclusions.excludes_page(url):
            return True
        return bool(self._names) and self.host(urls.host_of(url), address)

    def hide(self, url: str | None) -> str | None:
        return None if url and self.url(url) else url
