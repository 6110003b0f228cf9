"""Waiting for a permit, from whichever shard hands it out."""

import asyncio
import secrets
from collections import Counter
from collections.abc import Callable
from itertools import count

from crawler import clock
from crawler.engine.messages import PermitGranted, PermitHeld, PermitMessage, PermitReturned, Send
from crawler.engine.rate_limiter import PermitRequest, RateLimiter
from crawler.model import Line
from crawler.policy import domains

_LONGEST_HOLD = 5.0  # One host that is slow to answer must not block an address that many share.
_MOST_LINES = 100


class Permits:
    """Owns this shard's requests for permits.

    Each key has one shard that grants them, by that shard's clock alone.
    """

    def __init__(
        self, limiter: RateLimiter, shard: int, shards: int, send: Send, wake: Callable[[], None]
    ) -> None:
        self.limiter = limiter
        self._shard, self._shards, self._send, self._wake = shard, shards, send, wake
        self._tickets = count(secrets.randbits(60))  # A grant to our last incarnation must not fit this one.
        self.waiting: dict[int, tuple[PermitRequest, asyncio.Future[None]]] = {}
        # Those that had to be waited for, as any from another shard has.
        self._held: dict[int, PermitRequest] = {}
        self.backlog: Counter[str] = Counter()
        self._gaps: dict[str, float] = {}  # Of the keys in the backlog.

    async def take(self, key: str, gap: float, site: str, *, urgent: bool) -> PermitReturned:
        """Returns what `give_back` takes."""
        request = PermitRequest(key, self._shard, next(self._tickets), gap, site, urgent)
        permit = PermitReturned(key, self._shard, request.ticket)
        if (owner := self._owner(key)) != self._shard:
            self._send(owner, request)
        elif self.limiter.ask(request, clock.now()):
            return permit
        granted = asyncio.get_running_loop().create_future()
        self.waiting[request.ticket] = (request, granted)
        self.backlog[key] += 1
        self._gaps[key] = gap
        self._wake()
        try:
            await granted
        finally:
            self.waiting.pop(request.ticket, None)
            self.backlog[key] -= 1
            if not self.backlog[key]:
                del self.backlog[key], self._gaps[key]
        return permit

    def longest_lines(self) -> list[Line]:
        return [Line(key, hosts, self._gaps[key]) for key, hosts in self.backlog.most_common(_MOST_LINES)]

    def give_back(self, permit: PermitReturned) -> None:
        self._held.pop(permit.ticket, None)
        self._deliver(self._owner(permit.key), permit)

    def _owner(self, key: str) -> int:
        """A key ends in an address or a domain. So a domain's budget is kept by the shard of its hosts."""
        return domains.owner(key.rpartition(" ")[2], self._shards)

    def _deliver(self, shard: int, message: PermitMessage) -> None:
        if shard == self._shard:
            self.receive(message)
        else:
            self._send(shard, message)

    def receive(self, message: PermitMessage) -> None:
        match message:
            case PermitRequest():
                if self.limiter.ask(message, clock.now()):
                    self._deliver(message.shard, PermitGranted(message.key, message.ticket))
            case PermitGranted():
                self._accept(message)
            case PermitHeld(request):
                self.limiter.hold(request)
            case PermitReturned(key, shard, ticket, gap):
                self.limiter.done(key, shard, ticket, clock.now(), gap)
                self._wake()

    def _accept(self, grant: PermitGranted) -> None:
        request, granted = self.waiting.pop(grant.ticket, (None, None))
        if request and granted and not granted.done():
            self._held[request.ticket] = request
            granted.set_result(None)
        elif grant.ticket not in self._held:  # Two incarnations of its owner may each grant it.
            self.give_back(PermitReturned(grant.key, self._shard, grant.ticket))

    def on_restart(self, shard: int) -> None:
        self.limiter.revoke(shard, clock.now())
        for request in self._held.values():
            if self._owner(request.key) == shard:
                self._send(shard, PermitHeld(request))
        for request, _ in self.waiting.values():
            if self._owner(request.key) == shard:
                self._send(shard, request)

    def grant_due(self, now: float) -> None:
        for request in self.limiter.due(now):
            self._deliver(request.shard, PermitGranted(request.key, request.ticket))


class Permit:
    """Owns the permit that one request holds, if any."""

    __slots__ = ("_held", "_permits", "_timer")

    def __init__(self, permits: Permits) -> None:
        self._permits = permits
        self._held: PermitReturned | None = None
        self._timer: asyncio.TimerHandle | None = None

    async def take(self, key: str, gap: float, site: str, *, urgent: bool) -> None:
        self._held = await self._permits.take(key, gap, site, urgent=urgent)

    def lengthen(self, gap: float) -> None:
        self._held = self._held and self._held._replace(gap=gap)

    def start_clock(self) -> None:
        if self._held is not None:
            self._timer = asyncio.get_running_loop().call_later(_LONGEST_HOLD, self.end)

    def end(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._held is not None:
            self._permits.give_back(self._held)
        self._held = self._timer = None
