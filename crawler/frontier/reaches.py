"""Where each host stands: its registered domain, its shard, and how much of it is in scope."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

from crawler.cache import Cache
from crawler.policy import domains, scope
from crawler.policy.scope import Reach, Root
from crawler.store.roots import Roots

_FILTER_SIZE = 1 << 22
_SITES = 10_000


@dataclass(slots=True)
class HostInfo:
    """What is worked out once for a host, since that takes the suffix list and the scope's roots."""

    host: str
    domain: str
    slot: int
    reach: Reach | None = None
    epoch: int = 0  # Of its slot, when `reach` was worked out.

    @classmethod
    def of(cls, host: str) -> HostInfo:
        domain = domains.registered(host)
        return cls(host, domain, domains.slot_of(domain))


def family_of(host: str) -> int:
    """A hash that all hosts of one site share, and that needs no suffix list: that of their last two labels."""
    return crc32(host[host.rfind(".", 0, host.rfind(".")) + 1 :].encode())


class Reaches:
    """Owns what is cached of the scope's roots."""

    def __init__(self, mode: str, roots: Roots) -> None:
        self._mode = mode
        self._roots = roots
        self._of_site: Cache[str, dict[Root, None]] = Cache(_SITES)
        self._epochs = [0] * domains.SLOTS  # A new root outdates the reaches in its slot.

    @cached_property
    def _families(self) -> bytearray:
        """A Bloom filter of one hash, which turns away most hosts that are out of scope."""
        found = bytearray(_FILTER_SIZE)
        for site in self._roots.sites():
            found[family_of(site) % _FILTER_SIZE] = True
        return found

    def may_cover(self, family: int) -> bool:
        """False if surely no host of this family in this shard is in scope."""
        return self._mode == "web" or bool(self._families[family % _FILTER_SIZE])

    def reach(self, info: HostInfo) -> Reach:
        if info.reach is None or info.epoch != self._epochs[info.slot]:
            sites = domains.lineage(info.host, info.domain)
            roots = (root for site in sites for root in self._roots_of(site))
            info.reach = scope.reach_of(info.host, info.domain, roots, self._mode)
            info.epoch = self._epochs[info.slot]
        return info.reach

    def _roots_of(self, site: str) -> Iterable[Root]:
        if (known := self._of_site.get(site)) is None:
            known = self._of_site.put(
                site, {root.under(self._mode): None for root in self._roots.of_site(site)}
            )
        return known

    def forget(self, mode: str) -> None:
        """The mode has changed, or seeds have been removed or restored."""
        self._mode, self._of_site = mode, Cache(_SITES)
        self._epochs = [epoch + 1 for epoch in self._epochs]

    def note_root(self, root: Root, slot: int) -> bool:
        """Take up a root that is about to be stored. False if the scope is surely as it was."""
        known = self._of_site.get(root.site)
        if known is not None and root.under(self._mode) in known:
            return False
        if known is not None:
            known[root.under(self._mode)] = None
        self._epochs[slot] += 1
        self._families[family_of(root.site) % _FILTER_SIZE] = True
        return True
