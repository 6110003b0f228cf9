"""Waiting for a turn, wherever it is handed out."""

import asyncio
import secrets
from collections import Counter
from collections.abc import Callable
from itertools import count

from crawler import clock
from crawler.frontier.turns import Ask, Turnstile
from crawler.policy import domains
from crawler.shard.messages import Done, Grant, Held, Send

_TURN_LIMIT = 5.0  # One host that is slow to answer must not block an address that many share.


class Turns:
    """Each key has one shard that hands out its turns, by that shard's clock alone."""

    def __init__(
        self, turnstile: Turnstile, shard: int, shards: int, send: Send, wake: Callable[[], None]
    ) -> None:
        self.turnstile = turnstile
        self._shard = shard
        self._shards = shards
        self._send = send
        self._wake = wake
        self._tickets = count(secrets.randbits(60))  # A grant to our last life must not fit this one.
        self.waiting: dict[int, tuple[Ask, asyncio.Future[None]]] = {}
        self._held: dict[int, Ask] = {}  # Those that had to be waited for, as any from another shard has.
        self.backlog: Counter[str] = Counter()

    async def take(self, key: str, gap: float, site: str, *, urgent: bool) -> Done:
        """Returns what `give_back` takes."""
        ask = Ask(key, self._shard, next(self._tickets), gap, site, urgent)
        done = Done(key, self._shard, ask.ticket)
        owner = self._owner(key)
        if owner != self._shard:
            self._send(owner, ask)
        elif self.turnstile.ask(ask, clock.now()):
            return done
        granted = asyncio.get_running_loop().create_future()
        self.waiting[ask.ticket] = (ask, granted)
        self.backlog[key] += 1
        self._wake()
        try:
            await granted
        finally:
            self.waiting.pop(ask.ticket, None)
            self.backlog[key] -= 1
            if not self.backlog[key]:
                del self.backlog[key]
        return done

    def _owner(self, key: str) -> int:
        """A key ends in an address or a domain. So a domain's budget is kept by the shard of its hosts."""
        return domains.owner(key.rpartition(" ")[2], self._shards)

    def give_back(self, done: Done) -> None:
        self._held.pop(done.ticket, None)
        if (owner := self._owner(done.key)) == self._shard:
            self.on_done(done)
        else:
            self._send(owner, done)

    def on_ask(self, ask: Ask) -> None:
        if self.turnstile.ask(ask, clock.now()):
            self._grant(ask)

    def on_done(self, done: Done) -> None:
        self.turnstile.done(*done, clock.now())
        self._wake()

    def on_grant(self, grant: Grant) -> None:
        ask, granted = self.waiting.pop(grant.ticket, (None, None))
        if ask and granted and not granted.done():
            self._held[ask.ticket] = ask
            granted.set_result(None)
        elif grant.ticket not in self._held:  # Two lives of its owner may each grant it.
            self.give_back(Done(grant.key, self._shard, grant.ticket))

    def on_restart(self, shard: int) -> None:
        self.turnstile.revoke(shard, clock.now())
        for ask in self._held.values():
            if self._owner(ask.key) == shard:
                self._send(shard, Held(ask))
        for ask, _ in self.waiting.values():
            if self._owner(ask.key) == shard:
                self._send(shard, ask)

    def grant_due(self, now: float) -> None:
        for ask in self.turnstile.due(now):
            self._grant(ask)

    def _grant(self, ask: Ask) -> None:
        if ask.shard == self._shard:
            self.on_grant(Grant(ask.key, ask.ticket))
        else:
            self._send(ask.shard, Grant(ask.key, ask.ticket))


class Turn:
    """The turn that one request holds, if any."""

    __slots__ = ("_done", "_timer", "_turns")

    def __init__(self, turns: Turns) -> None:
        self._turns = turns
        self._done: Done | None = None
        self._timer: asyncio.TimerHandle | None = None

    async def take(self, key: str, gap: float, site: str, *, urgent: bool) -> None:
        self._done = await self._turns.take(key, gap, site, urgent=urgent)

    def start_clock(self) -> None:
        if self._done is not None:
            self._timer = asyncio.get_running_loop().call_later(_TURN_LIMIT, self.end)

    def end(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._done is not None:
            self._turns.give_back(self._done)
        self._done = self._timer = None
