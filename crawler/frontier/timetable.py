"""The hosts in memory that have something to do: on a heap until their time comes, and then in a fair queue."""

import random
from heapq import heappop, heappush
from itertools import count
from math import inf

from crawler.frontier.fair_queue import FairQueue
from crawler.frontier.hosts import Host


class Timetable:
    """Owns the order of hosts.

    An entry counts only while its host holds the same ticket, so none is ever searched for.
    """

    def __init__(self) -> None:
        self._timers: list[tuple[float, int, Host]] = []
        self._ready: FairQueue[tuple[int, Host]] = FairQueue()
        self._tickets = count(1)

    def enter(self, host: Host, due: float, now: float) -> None:
        host.ticket = next(self._tickets)
        if due <= now:
            self._enqueue(host)
        else:
            heappush(self._timers, (due, host.ticket, host))

    def _enqueue(self, host: Host) -> None:
        self._ready.join(host.site.name, (host.ticket, host), urgent=host.is_warming_up)

    def pop(self, now: float) -> Host | None:
        timers = self._timers
        while timers and timers[0][0] <= now:
            _, ticket, host = heappop(timers)
            if ticket == host.ticket:
                self._enqueue(host)
        while self._ready:
            ticket, host = self._ready.pop()
            if ticket == host.ticket:
                return host
        return None

    def next_due(self) -> float:
        return 0.0 if self._ready else self._timers[0][0] if self._timers else inf

    def sample(self, size: int) -> list[Host]:
        return [host for _, _, host in random.sample(self._timers, min(size, len(self._timers)))]

    def first_waiting(self) -> tuple[float, Host] | None:
        timers = self._timers
        while timers and timers[0][1] != timers[0][2].ticket:
            heappop(timers)
        return (timers[0][0], timers[0][2]) if timers else None
