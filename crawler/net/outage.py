"""Telling a dead host from a dead network of our own.

A failure to resolve or connect is the host's only if something else still answers. In doubt we ask our
witnesses, the last few healthy servers that did answer: by looking their names up again, or by opening
a connection and closing it with no request. One such probe that succeeds settles all doubt for a minute.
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

_WITNESSES = 3
_PROBE_TIMEOUT = 5.0
_PROBE_LIFE = 1.0
_PROOF_LIFE = 60.0
_PATIENCE = 60.0  # For a crawl to which nothing has ever answered. Its operator is still watching.
_LONGEST_PAUSE = 30.0


class Witness(NamedTuple):
    host: str
    address: str
    port: int
    secure: bool


class Blame(Enum):
    HOST = auto()
    NETWORK = auto()
    UNKNOWN = auto()  # No URL loses a try, but after a day of this the host is parked.


def pause(down_for: float) -> float:
    """How long to leave the network alone before trying it again."""
    return min(1 + max(down_for, 0) / 4, _LONGEST_PAUSE)


class Outages:
    def __init__(self, resolver: Resolver, witnesses: Iterable[Witness]) -> None:
        self._resolver = resolver
        self.witnesses = list(witnesses)
        self.down_since: float | None = None
        self._first_silence: float | None = None
        self._answered = self._connected = 0.0  # When a request, and a probe, last got through.
        self._probes: dict[tuple[bool, Witness], tuple[float, asyncio.Task[bool]]] = {}

    def answered(self, witness: Witness, now: float, *, at_ease: bool) -> None:
        """A host that is not `at_ease` has asked for rest, and gets it from probes too."""
        self._answered = now
        self.down_since = None
        if not at_ease:
            self.witnesses = [other for other in self.witnesses if other.host != witness.host]
        elif witness not in self.witnesses:
            self.witnesses = [witness, *self.witnesses[: _WITNESSES - 1]]

    async def blame(self, failure: Failure, host: str, port: int, started: float, *, known: bool) -> Blame:
        """`known`: the failing origin has answered before."""
        by_name = failure.outcome in DNS_FAILURES
        if self._surely_up(failure, started, by_name=by_name, known=known):
            return Blame.HOST
        if by_name:
            others = [w for w in self.witnesses if w.host != host and not domains.is_address(w.host)]
        else:
            others = [w for w in self.witnesses if (w.host, w.port) != (host, port)]
        for witness in others:
            if await asyncio.shield(self._probe(witness, by_name)):
                self._connected = self._connected if by_name else clock.now()
                return Blame.HOST
        now = clock.now()
        if not others and not known:
            self._first_silence = self._first_silence or now
            if not failure.silent or now - self._first_silence > _PATIENCE:
                return Blame.HOST
        strangers = any(witness.host != host for witness in others)
        if strangers or not known:
            self.down_since = self.down_since or now
        return Blame.NETWORK if strangers and failure.silent else Blame.UNKNOWN

    def _surely_up(self, failure: Failure, started: float, *, by_name: bool, known: bool) -> bool:
        """A wrong yes costs a known origin's URL a try. One never reached is only parked, so less will do."""
        if not known and not failure.silent and not self._answered:
            return True  # We were refused, and any witnesses are from another day.
        if by_name:
            return self._answered > started and not failure.silent
        recently = clock.now() - _PROOF_LIFE
        return self._connected > recently or self._answered > (started if known else recently)

    def _probe(self, witness: Witness, by_name: bool) -> "asyncio.Task[bool]":
        """Failures come in floods, so they share a probe."""
        now = clock.now()
        self._probes = {
            key: (began, task)
            for key, (began, task) in self._probes.items()
            if not task.done() or now - began < _PROBE_LIFE
        }
        if (by_name, witness) not in self._probes:
            probe = self._resolver.still_resolves(witness.host) if by_name else _connects(witness)
            self._probes[by_name, witness] = (now, asyncio.create_task(probe))
        return self._probes[by_name, witness][1]

    def close(self) -> None:
        for _, task in self._probes.values():
            task.cancel()


async def _connects(witness: Witness) -> bool:
    # A hotel's portal accepts any connection, but it cannot show the witness's certificate.
    context, name = (tls.context(tls.Offer.EVERYTHING), witness.host) if witness.secure else (None, None)
    try:
        async with asyncio.timeout(_PROBE_TIMEOUT):
            transport, _ = await asyncio.get_running_loop().create_connection(
                asyncio.Protocol, witness.address, witness.port, ssl=context, server_hostname=name
            )
    except OSError:
        return False
    transport.close()
    return True
