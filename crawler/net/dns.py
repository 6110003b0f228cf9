"""Names to addresses, cached for as long as their records say."""

import socket
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import aiodns
import pycares

from crawler import clock
from crawler.memo import Memo
from crawler.model import Failure, Outcome
from crawler.policy import domains

_NO_SORT = 1 << 7  # ARES_AI_NOSORT. Sorting would open a socket towards each address.
_MOST_ADDRESSES = 4
_LONGEST_QUERY = 30.0
NO_SUCH_NAME = (aiodns.error.ARES_ENOTFOUND, aiodns.error.ARES_ENODATA, aiodns.error.ARES_EBADNAME)
NO_SERVER = (aiodns.error.ARES_ETIMEOUT, aiodns.error.ARES_ECONNREFUSED)


@dataclass(slots=True)
class _Entry:
    addresses: list[str]  # The one to try comes first.
    expires: float
    failures: int = 0


class Resolver:
    def __init__(self, servers: Sequence[str]) -> None:
        self._servers = list(servers) or None
        self._channel = self._open()
        self._retired: aiodns.DNSResolver | None = None
        self._opened = clock.now()
        self._cache: Memo[str, _Entry] = Memo(50_000)

    def _open(self) -> aiodns.DNSResolver:
        # Without the flag, a missing name is asked again under our own search domains.
        return aiodns.DNSResolver(self._servers, flags=pycares.ARES_FLAG_NOSEARCH, timeout=2.0, tries=2)

    async def resolve(self, host: str) -> Sequence[str] | Failure:
        if domains.is_address(host):
            return (host,)
        old = self._cache.get(host)
        if old is not None and clock.now() < old.expires:
            return old.addresses
        found = await self._ask(self._channel, host)
        if isinstance(found, Failure):
            return found
        if old is not None:
            found.failures = old.failures
            if sorted(old.addresses) == sorted(found.addresses):
                found.addresses = old.addresses  # Stay with the one that works.
        return self._cache.put(host, found).addresses

    @staticmethod
    async def _ask(channel: aiodns.DNSResolver, host: str) -> _Entry | Failure:
        try:
            nodes = (await channel.getaddrinfo(host, type=socket.SOCK_STREAM, flags=_NO_SORT)).nodes
        except aiodns.error.DNSError as error:
            code, message = error.args
            if code in NO_SUCH_NAME:
                return Failure(Outcome.HOST_NOT_FOUND, "no such name in DNS", unreached=True)
            return Failure(Outcome.DNS_FAILED, f"DNS: {message}", unreached=True, silent=code in NO_SERVER)
        except ValueError:  # An empty or overlong label.
            nodes = []
        # IPv4 first, then each family in turn: either may be out of our reach.
        families = (
            sorted({node.addr[0].decode() for node in nodes if node.family == family})
            for family in (socket.AF_INET, socket.AF_INET6)
        )
        addresses = [address for address in chain.from_iterable(zip_longest(*families)) if address]
        if not addresses:
            return Failure(Outcome.HOST_NOT_FOUND, "no such name in DNS", unreached=True)
        return _Entry(addresses[:_MOST_ADDRESSES], clock.now() + min(node.ttl for node in nodes))

    def connected(self, host: str) -> None:
        if (entry := self._cache.get(host)) is not None:
            entry.failures = 0

    def unreachable(self, host: str, address: str, usable: int) -> bool:
        """Put an address last. True if another of the host's `usable` ones has yet to be tried."""
        entry = self._cache.get(host)
        if entry is None or address not in entry.addresses:
            return False
        entry.addresses.remove(address)
        entry.addresses.append(address)
        entry.failures += 1
        return entry.failures % usable != 0

    async def still_resolves(self, host: str) -> bool:
        """Ask past every cache of ours, with the system's DNS settings as they are now."""
        async with self._open() as channel:
            return isinstance(await self._ask(channel, host), _Entry)

    async def reopen(self) -> None:
        """Take up the system's DNS settings again: we may have woken on another network."""
        if clock.now() - self._opened > _LONGEST_QUERY:  # So the channel before last has none left.
            stale, self._retired, self._channel = self._retired, self._channel, self._open()
            self._opened = clock.now()
            if stale is not None:
                await stale.close()

    async def close(self) -> None:
        await self._channel.close()
        if self._retired is not None:
            await self._retired.close()
