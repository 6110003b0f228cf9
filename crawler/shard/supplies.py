"""The files that rendering needs. A URL's own shard fetches it, through the gate, and hands out its record."""

import asyncio
from collections import deque

from crawler import clock
from crawler.frontier.schedule import Frontier
from crawler.memo import Memo
from crawler.model import Kind, Links, Outcome
from crawler.policy import domains, urls
from crawler.shard.messages import Send, Supply, Want
from crawler.shard.tasks import Tasks
from crawler.store.resources import Resource
from crawler.store.state import State

_CACHE = 16_000_000  # Bytes, and up to twice that.
# What holds a link back, but not a resource.
_FOR_LINKS_ONLY = (Outcome.SKIPPED_TYPE, Outcome.OUT_OF_SCOPE, Outcome.DEPTH_LIMIT, Outcome.QUERY_LIMIT)


class _Cache(Memo[str, Supply]):
    def weigh(self, value: Supply) -> int:
        return 1000 + len(value.record or b"")


class Wants:
    """The asking side."""

    def __init__(self, shards: int, send: Send) -> None:
        self._shards = shards
        self._send = send
        self._cache = _Cache(_CACHE)
        self._open: dict[str, tuple[Want, asyncio.Future[Supply]]] = {}

    async def get(self, want: Want) -> Supply:
        supply = self._cache.get(want.url)
        while supply is None or supply.checked < want.since:
            if want.url not in self._open:
                self._open[want.url] = (want, asyncio.get_running_loop().create_future())
                self._send(domains.url_owner(want.url, self._shards), want)
            supply = await asyncio.shield(self._open[want.url][1])
        return supply

    def on_supply(self, supply: Supply) -> None:
        self._cache.drop(supply.url)
        if supply.record is not None:  # What is missing now may be there for the next page.
            self._cache.put(supply.url, supply)
        if supply.url in self._open:
            self._open.pop(supply.url)[1].set_result(supply)

    def on_restart(self, shard: int) -> None:
        for want, _ in self._open.values():
            if domains.url_owner(want.url, self._shards) == shard:
                self._send(shard, want)


class Supplies:
    """The answering side. Each want has one answer: at once, or when its URL is settled or held."""

    def __init__(self, state: State, frontier: Frontier, send: Send, tasks: Tasks) -> None:
        self._state = state
        self._frontier = frontier
        self._send = send
        self._tasks = tasks
        self._watching = False
        self._waiting: dict[str, deque[Want]] = {}  # By origin, much in the order of its queue.

    def on_want(self, want: Want) -> None:
        self._state.resources.any = True
        self._queue(want)
        if not self._answer(want):
            self._waiting.setdefault(urls.split(want.url)[0], deque()).append(want)
            if not self._watching:
                self._watching = True
                self._tasks.spawn(self._watch())

    async def _watch(self) -> None:
        """A URL's wait can end in a dozen ways, so we look rather than be told."""
        while self._waiting:
            await asyncio.sleep(0.02 + 0.001 * len(self._waiting))
            for origin, wants in list(self._waiting.items()):
                while wants and self._answer(wants[0]):
                    wants.popleft()
                if not wants:
                    del self._waiting[origin]
        self._watching = False

    def _queue(self, want: Want) -> None:
        state = self._state
        found = state.resources.find(want.url)
        if found is None:
            links = Links([want.url], want.via, want.seed, want.depth, Kind.RESOURCE)
            self._frontier.intake.admit(links, clock.now())
        elif found.outcome is None:
            state.resources.hasten(found.id)
        elif found.outcome == Outcome.RESOURCE and not (
            found.held or state.archive.sound_member(found.archive, found.offset, found.length)
        ):
            state.resources.queue(found.id, want.depth)  # Its file has been moved away.
        elif found.kind == Kind.RESOURCE and found.checked and found.checked < want.since:
            state.histories.queue_now(found.id)
        else:
            return
        self._rouse()

    def _rouse(self) -> None:
        self._frontier.intake.arrivals += 1
        self._tasks.wake()

    def _answer(self, want: Want) -> bool:
        found = self._state.resources.find(want.url)
        if found and found.kind != Kind.RESOURCE and found.outcome in _FOR_LINKS_ONLY:
            self._state.resources.queue(found.id, want.depth)
            self._rouse()
            return False
        if found and (found.outcome is None or found.revisiting) and self._is_coming(found):
            return False
        self._send(want.sender, self._supply(want, found))
        return True

    def _is_coming(self, found: Resource) -> bool:
        if found.kind != Kind.RESOURCE:
            return found.state == Outcome.QUEUED and not self._frontier.full and not found.revisiting
        if found.state == Outcome.SITE_PAGE_LIMIT:  # It holds pages only, and will be put back.
            self._state.origins.release(found.state, origin=found.origin)
            self._rouse()
        return found.state in (Outcome.QUEUED, Outcome.SITE_PAGE_LIMIT)

    def _supply(self, want: Want, found: Resource | None) -> Supply:
        if found is None:  # It matches `scope.exclude`.
            return Supply(want.url, want.since, Outcome.OUT_OF_SCOPE)
        checked = max(found.checked or 0, want.since)  # If it is older, we have at least tried.
        if found.outcome is None:
            return Supply(want.url, checked, found.state)
        record = found.held or self._state.archive.sound_member(found.archive, found.offset, found.length)
        return Supply(want.url, checked, found.outcome, found.detail, found.address, record)
