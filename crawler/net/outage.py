"""Telling a dead host from a dead network of our own.

A failure to resolve or connect is the host's only if something else still answers. In doubt we ask our
canaries, the last few healthy servers that did answer: by looking their names up again, or by opening
a connection and closing it with no request. One such probe that succeeds removes all doubt for a minute.
"""

import asyncio
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from crawler import clock
from crawler.model import DNS_FAILURES, Failure
from crawler.net import tls
from crawler.net.dns import Resolver
from crawler.policy import domains

_CANARIES = 3
_PROBE_TIMEOUT = 5.0
_PROBE_LIFE = 1.0
_PROOF_LIFE = 60.0
_PATIENCE = 60.0  # For a crawl to which nothing has ever answered. Its operator is still watching.


class Canary(NamedTuple):
    host: str
    address: str
    port: int
    secure: bool


class Fault(Enum):
    HOST = auto()
    NETWORK = auto()
    UNKNOWN = auto()  # No URL loses a try, but after a day of this the host is parked.


class Outages:
    """Owns the canaries, the probes that are under way, and whether our network is taken to be down."""

    def __init__(self, resolver: Resolver, canaries: Iterable[Canary]) -> None:
        self._resolver = resolver
        self.canaries = list(canaries)
        self.down_since: float | None = None
        self._first_silence: float | None = None
        self._answered = self._connected = 0.0  # When a request, and a probe, last got through.
        self._probes: dict[tuple[bool, Canary], tuple[float, asyncio.Task[bool]]] = {}

    def answered(self, canary: Canary, now: float, *, at_ease: bool) -> None:
        """A host that is not `at_ease` has asked for rest, and gets it from probes too."""
        self._answered = now
        self.down_since = None
        if not at_ease:
            self.canaries = [other for other in self.canaries if other.host != canary.host]
        elif canary not in self.canaries:
            self.canaries = [canary, *self.canaries[: _CANARIES - 1]]

    async def whose_fault(
        self, failure: Failure, host: str, port: int, started: float, *, known: bool
    ) -> Fault:
        """`known`: the failing origin has answered before."""
        by_name = failure.outcome in DNS_FAILURES
        if self._surely_up(failure, started, by_name=by_name, known=known):
            return Fault.HOST
        if by_name:
            others = [
                other for other in self.canaries if other.host != host and not domains.is_address(other.host)
            ]
        else:
            others = [other for other in self.canaries if (other.host, other.port) != (host, port)]
        for canary in others:
            if await asyncio.shield(self._probe(canary, by_name)):
                self._connected = self._connected if by_name else clock.now()
                return Fault.HOST
        now = clock.now()
        if not others and not known:
            self._first_silence = self._first_silence or now
            if not failure.silent or now - self._first_silence > _PATIENCE:
                return Fault.HOST
        strangers = any(canary.host != host for canary in others)
        if strangers or not known:
            self.down_since = self.down_since or now
        return Fault.NETWORK if strangers and failure.silent else Fault.UNKNOWN

    def _surely_up(self, failure: Failure, started: float, *, by_name: bool, known: bool) -> bool:
        """A wrong yes costs a known origin's URL a try. One never reached is only parked, so less will do."""
        if not known and not failure.silent and not self._answered:
            return True  # We were refused, and any canaries are from another day.
        if by_name:
            return self._answered > started and not failure.silent
        recently = clock.now() - _PROOF_LIFE
        return self._connected > recently or self._answered > (started if known else recently)

    def _probe(self, canary: Canary, by_name: bool) -> asyncio.Task[bool]:
        """Failures come in floods, so they share a probe."""
        now = clock.now()
        self._probes = {
            key: (began, task)
            for key, (began, task) in self._probes.items()
            if not task.done() or now - began < _PROBE_LIFE
        }
        if (by_name, canary) not in self._probes:
            probe = self._resolver.still_resolves(canary.host) if by_name else _connects(canary)
            self._probes[by_name, canary] = (now, asyncio.create_task(probe))
        return self._probes[by_name, canary][1]

    def close(self) -> None:
        for _, task in self._probes.values():
            task.cancel()


async def _connects(canary: Canary) -> bool:
    # A hotel's portal accepts any connection, but it cannot show the canary's certificate.
    context, name = (tls.context(tls.Offer.EVERYTHING), canary.host) if canary.secure else (None, None)
    try:
        async with asyncio.timeout(_PROBE_TIMEOUT):
            transport, _ = await asyncio.get_running_loop().create_connection(
                asyncio.Protocol, canary.address, canary.port, ssl=context, server_hostname=name
            )
    except OSError:
        return False
    transport.close()
    return True
