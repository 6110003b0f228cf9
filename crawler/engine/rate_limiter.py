"""Permits for something that many hosts share: an address, or a domain's budget."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple

from crawler.frontier.fair_queue import FairQueue


class PermitRequest(NamedTuple):
    key: str
    shard: int
    ticket: int
    gap: float
    site: str
    urgent: bool


@dataclass(slots=True)
class _Key:
    """The state of one address or domain."""

    ended: float
    gap: float = 0.0  # That of the last permit. The longer of it and the next one's is kept.
    first: PermitRequest | None = None  # Granted, or next to be.
    is_granted: bool = False
    others: FairQueue[PermitRequest] = field(default_factory=FairQueue)


class RateLimiter:
    """Owns the permits of some keys: one at a time for each, and a gap after it.

    A key that has rested is forgotten.
    """

    def __init__(self, longest_gap: float, since: float) -> None:
        """`since`: any key may have been in use until then, in an earlier run."""
        self.longest_gap = longest_gap
        self._since = since
        self._keys: dict[str, _Key] = {}
        self._timers: list[tuple[float, str]] = []

    def ask(self, request: PermitRequest, now: float) -> bool:
        """True if it is granted at once. Otherwise `due` will yield it."""
        state = self._state(request.key)
        if state.first is not None:
            state.others.join(request.site, request, urgent=request.urgent)
            return False
        state.first = request
        state.is_granted = self._time(state) <= now
        if not state.is_granted:
            heappush(self._timers, (self._time(state), request.key))
        return state.is_granted

    def hold(self, request: PermitRequest) -> None:
        """A permit that our last incarnation granted is still in use."""
        state = self._state(request.key)
        if not state.is_granted:
            if state.first is not None:
                state.others.join(state.first.site, state.first, urgent=True)
            state.first, state.is_granted = request, True

    def _state(self, key: str) -> _Key:
        return self._keys.get(key) or self._keys.setdefault(key, _Key(self._since))

    def _time(self, state: _Key) -> float:
        """When the next permit may be granted or, with nobody waiting, when the key may be forgotten."""
        return state.ended + max(state.gap, state.first.gap if state.first else self.longest_gap)

    def done(self, key: str, shard: int, ticket: int, now: float, gap: float = 0.0) -> None:
        """An unknown permit may be one that our last incarnation granted, so it earns a gap too."""
        state = self._state(key)
        if state.first is not None and state.is_granted:
            if (state.first.shard, state.first.ticket) != (shard, ticket):
                return
            state.gap, state.is_granted = max(state.first.gap, gap), False
            state.first = state.others.pop() if state.others else None
        state.ended = max(state.ended, now)
        heappush(self._timers, (self._time(state), key))

    def due(self, now: float) -> Iterator[PermitRequest]:
        while self._timers and self._timers[0][0] <= now:
            key = heappop(self._timers)[1]
            state = self._keys.get(key)
            if state is None or state.is_granted or self._time(state) > now:
                continue
            if state.first is None:
                del self._keys[key]
            else:
                state.is_granted = True
                yield state.first

    def next_due(self) -> float:
        return self._timers[0][0] if self._timers else inf

    def holders(self) -> set[int]:
        return {state.first.shard for state in self._keys.values() if state.first and state.is_granted}

    def revoke(self, shard: int, now: float) -> None:
        """That shard has restarted, and will never return the permits that it held."""
        for key, state in self._keys.items():
            if state.first is not None and state.first.shard == shard:
                self.done(key, shard, state.first.ticket, now)
