"""Names to addresses, cached for as long as their records say."""

import asyncio
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

import aiodns
import pycares

from crawler import clock
from crawler.cache import BUSY_HOSTS, Cache
from crawler.model import Failure, Outcome
from crawler.policy import domains

_NO_SORT = 1 << 7  # ARES_AI_NOSORT. Sorting would open a socket towards each address.
_FAMILIES = (socket.AF_INET, socket.AF_INET6)
_NOT_FOUND = Failure(Outcome.HOST_NOT_FOUND, "no such name in DNS", unreached=True)
_MOST_ADDRESSES = 4
_LONGEST_QUERY = 30.0
# Of one channel. c-ares keeps 2 kB of each answer for up to an hour, and pycares has no way to turn that off.
_MOST_ASKED = 2000
NO_SUCH_NAME = (aiodns.error.ARES_ENOTFOUND, aiodns.error.ARES_ENODATA, aiodns.error.ARES_EBADNAME)
NO_SERVER = (aiodns.error.ARES_ETIMEOUT, aiodns.error.ARES_ECONNREFUSED)


@dataclass(slots=True)
class _Entry:
    addresses: list[str]  # The one to try comes first.
    expires: float
    failures: int = 0
    tls_failure: Failure | None = None  # Since the last connection that was made.


class Resolver:
    """Owns the DNS channel, and the cache of each host's addresses in the order in which to try them."""

    def __init__(self, servers: Sequence[str]) -> None:
        self._servers = list(servers) or None
        self._channel = self._open()
        self._retired: aiodns.DNSResolver | None = None
        self._opened, self._asked = clock.now(), 0
        self._cache: Cache[str, _Entry] = Cache(BUSY_HOSTS)

    def _open(self) -> aiodns.DNSResolver:
        # Without NOSEARCH, a missing name is asked again under our own search domains.
        flags = pycares.ARES_FLAG_NOSEARCH | pycares.ARES_FLAG_EDNS
        return aiodns.DNSResolver(self._servers, flags=flags, timeout=2.0, tries=2)

    async def resolve(self, host: str) -> Sequence[str] | Failure:
        if domains.is_address(host):
            return (host,)
        old = self._cache.get(host)
        if old is not None and clock.now() < old.expires:
            return old.addresses
        self._asked += 1
        if self._asked > _MOST_ASKED:
            await self.reopen()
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
        # One family at a time. Asked for both, c-ares reports only how the later of its two queries ended,
        # so an empty AAAA answer would hide a failure to get the A records.
        answers = await asyncio.gather(*(_nodes(channel, host, family) for family in _FAMILIES))
        failures = [answer for answer in answers if isinstance(answer, Failure)]
        families = [answer for answer in answers if isinstance(answer, list)]
        # IPv4 first, then each family in turn: either may be out of our reach.
        in_turn = zip_longest(*(sorted({node.addr[0].decode() for node in nodes}) for nodes in families))
        addresses = [address for address in chain.from_iterable(in_turn) if address]
        if not addresses:
            return failures[0] if failures else _NOT_FOUND
        lacks_ipv4 = isinstance(answers[0], Failure)  # Then ask again next time: IPv6 may be of no use to us.
        life = 0 if lacks_ipv4 else min(node.ttl for nodes in families for node in nodes)
        return _Entry(addresses[:_MOST_ADDRESSES], clock.now() + life)

    def connected(self, host: str) -> None:
        if (entry := self._cache.get(host)) is not None:
            entry.failures, entry.tls_failure = 0, None

    def unreachable(self, host: str, address: str, usable: int) -> bool:
        """Put an address last. True if another of the host's `usable` ones has yet to be tried."""
        entry = self._cache.get(host)
        if entry is None or address not in entry.addresses:
            return False
        entry.addresses.remove(address)
        entry.addresses.append(address)
        entry.failures += 1
        return entry.failures % usable != 0

    def most_telling(self, host: str, failure: Failure) -> Failure:
        """A bad certificate at one of a host's addresses says more than a closed port at the next."""
        if (entry := self._cache.get(host)) is None:
            return failure
        if failure.outcome == Outcome.TLS_FAILED:
            entry.tls_failure = failure
        return entry.tls_failure or failure

    async def still_resolves(self, host: str) -> bool:
        """Ask past every cache of ours, with the system's DNS settings as they are now."""
        async with self._open() as channel:
            return isinstance(await self._ask(channel, host), _Entry)

    async def reopen(self) -> None:
        """Start a new channel, with the system's DNS settings as they are now: we may be on another network."""
        if clock.now() - self._opened > _LONGEST_QUERY:  # So the channel before last has none left.
            stale, self._retired, self._channel = self._retired, self._channel, self._open()
            self._opened, self._asked = clock.now(), 0
            if stale is not None:
                await stale.close()

    async def close(self) -> None:
        await self._channel.close()
        if self._retired is not None:
            await self._retired.close()


async def _nodes(channel: aiodns.DNSResolver, host: str, family: socket.AddressFamily) -> list[Any] | Failure:
    """A name's addresses of one family, which may be none."""
    try:
        return (await channel.getaddrinfo(host, family, type=socket.SOCK_STREAM, flags=_NO_SORT)).nodes
    except aiodns.error.DNSError as error:
        code, message = error.args
        if code in NO_SUCH_NAME:
            return []
        return Failure(Outcome.DNS_FAILED, f"DNS: {message}", unreached=True, silent=code in NO_SERVER)
    except ValueError:  # An empty or overlong label.
        return []
