"""In scope `web`: how many other domains link to each one."""

from crawler.cache import Cache
from crawler.frontier.reaches import HostInfo
from crawler.policy import domains, reputation
from crawler.store.sites import Sites


class Referrers:
    """Owns the cached counts."""

    def __init__(self, sites: Sites) -> None:
        self._sites = sites
        self._counts: Cache[str, int] = Cache(50_000)

    def count(self, domain: str) -> int:
        count = self._counts.get(domain)
        return self._counts.put(domain, self._sites.referrers(domain)) if count is None else count

    def add(self, linked: HostInfo, referrer: str) -> None:
        # Addresses, like free subdomains, come too cheaply to count.
        if domains.is_address(referrer) or domains.is_within(linked.domain, referrer):
            return
        if (count := self.count(linked.domain)) < reputation.MOST_REFERRERS:
            self._counts.put(
                linked.domain, count + self._sites.add_referrer(linked.domain, referrer, linked.slot)
            )
