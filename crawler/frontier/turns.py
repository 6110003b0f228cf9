"""Turns at something that many hosts share: an address, or a domain's budget."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple

from crawler.frontier.line import Line


class Ask(NamedTuple):
    key: str
    shard: int
    ticket: int
    gap: float
    site: str
    urgent: bool


@dataclass(slots=True)
class _Place:
    ended: float
    gap: float = 0.0  # That of the last turn. The longer of it and the next one's is kept.
    turn: Ask | None = None  # Granted, or next to be.
    granted: bool = False
    line: Line[Ask] = field(default_factory=Line)


class Turnstile:
    """One turn at a time for each key, and a gap after it. A key is forgotten once it has rested."""

    def __init__(self, longest_gap: float, since: float) -> None:
        """`since`: any key may have been in use until then, in an earlier run."""
        self._longest_gap = longest_gap
        self._since = since
        self._places: dict[str, _Place] = {}
        self._timers: list[tuple[float, str]] = []

    def ask(self, ask: Ask, now: float) -> bool:
        """True if it is granted at once. Otherwise `due` will yield it."""
        place = self._place(ask.key)
        if place.turn is not None:
            place.line.join(ask.site, ask, urgent=ask.urgent)
            return False
        place.turn = ask
        place.granted = self._time(place) <= now
        if not place.granted:
            heappush(self._timers, (self._time(place), ask.key))
        return place.granted

    def hold(self, ask: Ask) -> None:
        """A turn that our last life granted is still in use."""
        place = self._place(ask.key)
        if not place.granted:
            if place.turn is not None:
                place.line.join(place.turn.site, place.turn, urgent=True)
            place.turn, place.granted = ask, True

    def _place(self, key: str) -> _Place:
        return self._places.get(key) or self._places.setdefault(key, _Place(self._since))

    def _time(self, place: _Place) -> float:
        """When the next turn may begin or, with nobody waiting, when the key may be forgotten."""
        return place.ended + max(place.gap, place.turn.gap if place.turn else self._longest_gap)

    def done(self, key: str, shard: int, ticket: int, now: float) -> None:
        """A turn that we know nothing of may be one that our last life granted, so it earns a gap too."""
        place = self._place(key)
        if place.turn is not None and place.granted:
            if place.turn[1:3] != (shard, ticket):
                return
            place.gap, place.granted = place.turn.gap, False
            place.turn = place.line.pop() if place.line else None
        place.ended = max(place.ended, now)
        heappush(self._timers, (self._time(place), key))

    def due(self, now: float) -> Iterator[Ask]:
        while self._timers and self._timers[0][0] <= now:
            key = heappop(self._timers)[1]
            place = self._places.get(key)
            if place is None or place.granted or self._time(place) > now:
                continue
            if place.turn is None:
                del self._places[key]
            else:
                place.granted = True
                yield place.turn

    def next_due(self) -> float:
        return self._timers[0][0] if self._timers else inf

    def holders(self) -> set[int]:
        return {place.turn.shard for place in self._places.values() if place.turn and place.granted}

    def revoke(self, shard: int, now: float) -> None:
        """That shard has restarted, and will never end the turns that it held."""
        for key, place in self._places.items():
            if place.turn is not None and place.turn.shard == shard:
                self.done(key, shard, place.turn.ticket, now)
