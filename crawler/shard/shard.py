"""One shard at work. This is the loop that joins the parts; it holds no rules."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterable
from contextlib import closing
from math import inf
from typing import Any

from crawler import clock
from crawler.config.settings import Settings
from crawler.frontier.hosts import Host, Lease
from crawler.frontier.schedule import Frontier
from crawler.frontier.turns import Ask, Turnstile
from crawler.model import Errand, Outcome, Recrawl, RobotsAnswer, Visit
from crawler.net.body import Body, Budget
from crawler.policy import domains, politeness
from crawler.shard.discovery import Discovery
from crawler.shard.errands import Errands
from crawler.shard.messages import (
    Done,
    Grant,
    Message,
    Orders,
    Parcel,
    Receipt,
    Report,
    Restarted,
    Send,
    Supply,
    Wait,
    Want,
)
from crawler.shard.post import Post
from crawler.shard.requests import Requester
from crawler.shard.turns import Turns
from crawler.shard.visits import Visits
from crawler.store.pulse import BEAT, Pulse
from crawler.store.state import State

_COMMIT_EVERY = 1.0
_COMMIT_SOONEST = 0.05
_GRACE = 2.0  # For the requests in flight to end, when we are told to stop.
_LEASH = 2.0  # With no orders for this long we could miss an exclusion, so we make no request.
_BURST = 16  # Leases begun in one pass of the event loop. More only means more open at once.
_PARSER_BACKLOG = 128


class Shard:
    def __init__(self, settings: Settings, state: State, send: Send) -> None:
        """`send` carries a message to another shard. It is fine for one to be lost if that shard restarts."""
        self._settings = settings
        self._state = state
        self._send_away = send
        self._loop = asyncio.get_running_loop()
        now = clock.now()
        if state.get("running"):  # The last run never got to say that it had stopped.
            state.set("restarted", now)
            state.set("stopped", now)
        state.set("running", True)
        self.life: int = state.get("lives", 0) + 1  # How often it has started in this run.
        state.set("lives", self.life)
        state.rotate(settings)

        self._frontier = frontier = Frontier(settings, state, self._answer, restarted=state.get("restarted", 0))
        rules = settings.politeness
        turnstile = Turnstile(max(politeness.STRANGERS_GAP, rules.ip_delay or 0), state.get("stopped", 0))
        self._turns = Turns(turnstile, state.shard, state.shards, self._send, self._wake)
        self._requester = Requester(settings, state, frontier, self._turns)
        self._discovery = Discovery(settings, state, frontier.intake)
        self._visits = Visits(settings, state, frontier, self._requester, self._discovery)
        self._errands = Errands(state, frontier, self._requester, self._send)
        self._post = Post(state, frontier.intake, self._send)
        self._budget = Budget(settings.fetch.memory // state.shards, state.folder.path)
        self._renderer = None
        if settings.render.mode != "off":
            from crawler.shard.renderer import Renderer  # Playwright is an extra, and slow to import.

            self._renderer = Renderer(settings, state, frontier, self._discovery, self._send, self._wake)

        self._tasks: set[asyncio.Task[None]] = set()
        self._rereading: asyncio.Task[None] | None = None
        self._ended: asyncio.Future[None] = self._loop.create_future()
        self._failure: BaseException | None = None
        self._closed = self._woken = False
        self._alarm: tuple[float, asyncio.TimerHandle] | None = None
        self._pulse = Pulse(0, False, False)
        self._supervised = time.time()
        self._mail = 0
        self._local_mail = 0
        self._recrawl = Recrawl(*stated) if (stated := state.get("recrawl")) else None
        self._heeded: int | None = None
        frontier.allowance = 0  # Until the first orders come.

    async def run(self) -> None:
        """Until `stop`. On any failure nothing more is committed, and the next run redoes the last second."""
        rendering = [self._loop.create_task(self._renderer.run(self._fail))] if self._renderer else []
        try:
            self._post.after_commit()
            self._wake()
            await self._commit_until_ended()
            self._requester.stopping = True
            await self._let_requests_end()
        finally:
            self._closed = True
            for task in (*self._tasks, *rendering):
                task.cancel()
            failures = await asyncio.gather(*self._tasks, *rendering, return_exceptions=True)
            self._discovery.parsers.close()
            await self._requester.close()
        for failure in (self._failure, *failures):
            if isinstance(failure, Exception):
                raise failure
        self._state.set("running", False)
        self._state.set("stopped", clock.now())
        self._state.archive.close()
        self._state.commit()

    def stop(self) -> None:
        if not self._ended.done():
            self._ended.set_result(None)

    @property
    def has_failed(self) -> bool:
        return self._failure is not None

    async def _let_requests_end(self) -> None:
        deadline = self._loop.time() + _GRACE
        while (
            len(self._tasks) > len(self._turns.waiting) and self._loop.time() < deadline and not self._failure
        ):
            await asyncio.sleep(0.02)

    async def _commit_until_ended(self) -> None:
        state, requester = self._state, self._requester
        committed = self._loop.time()
        while not self._ended.done():
            await asyncio.wait([self._ended], timeout=_COMMIT_SOONEST)
            # With nothing in flight a commit delays nobody, and other shards may be waiting for our links.
            resting = not self._tasks and self._frontier.next_due() > clock.now() + 0.2
            soon = resting or requester.must_remember
            full = state.archive.length >= self._settings.store.warc_size
            if self._ended.done() or not (soon or full or self._loop.time() - committed >= _COMMIT_EVERY):
                continue
            committed, requester.must_remember = self._loop.time(), False
            self._frontier.unpark_due(clock.now())
            if self._recrawl is not None:
                self._frontier.queue_revisits(clock.now() if self._recrawl.follow else -inf)
            if (self._rereading is None or self._rereading.done()) and state.log.next_to_reread():
                self._rereading = self._spawn(self._discovery.reread())
            self._beat()
            if state.dirty or not self._post.is_idle():
                await asyncio.to_thread(state.archive.sync)  # Most of the wait for the disk, off the loop.
                if self._failure:
                    return
                state.set("witnesses", requester.outages.witnesses)
                state.set("wait", self._wait())
                state.set("paused", self._frontier.hosts.at_rest())
                if full:
                    state.rotate(self._settings)
                else:
                    state.commit()
                self._post.after_commit()
            self._wake()

    def _beat(self) -> None:
        """With any commit, and otherwise only when there is news or one is due."""
        pulse = Pulse(self._supervised, bool(self._tasks), self._requester.outages.down_since is not None)
        if self._state.dirty or pulse[1:] != self._pulse[1:] or abs(pulse.at - self._pulse.at) >= BEAT:
            self._pulse = pulse
            self._state.set("pulse", pulse)

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self.stop()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: "asyncio.Task[None]") -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._fail(error)
        self._wake()

    def _wake(self) -> None:
        if not self._woken:
            self._woken = True
            self._loop.call_soon(self._guarded, self._dispatch)

    def _guarded(self, step: Callable[..., None], *arguments: object) -> None:
        """The event loop would only log what a callback raises."""
        try:
            if self._failure is None and not self._closed:
                step(*arguments)
        except Exception as error:
            self._fail(error)

    def _dispatch(self) -> None:
        self._woken = False
        frontier, turns, requester = self._frontier, self._turns, self._requester
        now = clock.now()
        turns.grant_due(now)
        due = inf if self._ended.done() or now > requester.leash else requester.paused_until
        if now >= due:
            room = requester.capacity - len(self._tasks) + len(turns.waiting)
            room = min(room, _PARSER_BACKLOG - self._discovery.parsers.backlog)
            for _ in range(min(room, _BURST)):
                if (lease := frontier.acquire(now)) is None:
                    break
                self._spawn(self._serve(lease))
            # With no room or no allowance, it is the end of a task or a new quota that wakes us.
            due = frontier.next_due() if room > 0 and frontier.may_lease else inf
        due = min(due, turns.turnstile.next_due())
        if due <= now:
            self._wake()
        elif due < inf and (self._alarm is None or not now < self._alarm[0] <= due):
            if self._alarm is not None:
                self._alarm[1].cancel()
            self._alarm = (due, self._loop.call_later(max(due - now, 0.001), self._ring))

    def _ring(self) -> None:
        self._alarm = None
        self._wake()

    async def _serve(self, lease: Lease) -> None:
        paged = False
        try:
            with closing(Body(self._budget)) as body:
                if isinstance(lease.task, Visit):
                    paged = await self._visits.run(lease, lease.task, body)
                else:
                    await self._errands.run(lease, lease.task, body)
        except Exception as error:
            self._fail(error)  # At once: no commit may see what this task has half done.
        finally:  # A lease lost to cancellation would stall its host for good.
            if self._failure is None:
                self._frontier.release(lease, clock.now(), paged=paged)

    def _answer(self, answer: RobotsAnswer) -> None:
        self._send(domains.url_owner(answer.origin, self._state.shards), answer)

    def _send(self, shard: int, message: Message) -> None:
        if shard == self._state.shard:
            self._local_mail += 1
            self._loop.call_soon(self._guarded, self._take_own, message)
        else:
            self._send_away(shard, message)

    def _take_own(self, message: Message) -> None:
        self._local_mail -= 1
        self._take([message])

    def deliver(self, messages: Iterable[Message]) -> None:
        self._guarded(self._take, messages)

    def _take(self, messages: Iterable[Message]) -> None:
        now = clock.now()
        for message in messages:
            self._mail += 1
            match message:
                case Ask():
                    self._turns.on_ask(message)
                case Grant():
                    self._turns.on_grant(message)
                case Done():
                    self._turns.on_done(message)
                case Parcel():
                    self._post.on_parcel(message)
                case Receipt():
                    self._post.on_receipt(message)
                case Errand():
                    self._frontier.take_errand(message, now)
                case RobotsAnswer():
                    self._frontier.take_answer(message, now)
                    self._requester.must_remember |= (
                        isinstance(message.result, bytes) and b"delay" in message.result.lower()
                    )
                case Want() | Supply() if self._renderer:
                    self._renderer.take(message)
                case Restarted(shard):
                    if self._renderer:
                        self._renderer.take(message)
                    self._turns.on_restart(shard)
                    self._post.on_restart(shard)
                    self._frontier.restart_errands(now)
        self._wake()

    def report(self, orders: Orders) -> Report:
        frontier = self._frontier
        # Orders that come after a silence may have been long on their way.
        if self._heeded is None or time.time() - self._supervised < _LEASH:
            self._requester.leash = clock.now() + _LEASH
        self._supervised = time.time()
        if orders.exclusions is not None:
            self._heeded = orders.edition
            self._requester.heed(orders.exclusions)
            frontier.hosts.skew = clock.now() - orders.sent
            frontier.heed(orders.exclusions, clock.now())
        tally = self._state.tally()
        pages = tally.get(Outcome.FETCHED, 0)
        if self._heeded is not None:
            frontier.set_full(orders.full, clock.now())
            frontier.allowance = max(frontier.allowance, orders.quota - pages - frontier.visiting)
        if orders.share and frontier.next_due() > clock.now():
            frontier.allowance //= 2
        self._wake()
        queuing = len(self._turns.waiting)
        idle = not self._tasks and not self._local_mail and frontier.is_idle() and self._post.is_idle()
        idle = idle and not self._state.log.next_to_reread() and not self._expects_revisits()
        idle = idle and (self._renderer is None or self._renderer.is_idle())
        return Report(
            tally,
            self._requester.requests,
            len(self._tasks) - queuing,
            queuing,
            len(frontier.hosts.active),
            (wait := self._wait()) and wait._replace(due=wait.due - clock.now() + orders.sent),
            self._requester.outages.down_since is not None,
            idle,
            self._mail,
            pages + frontier.visiting + frontier.allowance,
            frontier.allowance <= 0 and frontier.next_due() <= clock.now() + 1,
            self._heeded,
            not idle and (self._state.histories.any or self._renderer is not None),
            len(self._renderer.in_hand) if self._renderer else 0,
        )

    def _expects_revisits(self) -> bool:
        return self._recrawl is not None and (self._recrawl.follow or self._state.histories.has_hints())

    def _wait(self) -> Wait | None:
        if (upcoming := self._frontier.upcoming()) is None:
            revisit = self._state.histories.next_due() if self._recrawl and self._recrawl.follow else None
            return revisit and Wait(*revisit, 0, "the next revisit", 0)
        due, host = upcoming
        if not isinstance(host, Host):
            return Wait(due, host.host, 0, host.detail or "a long wait", 0)
        base = self._frontier.hosts.base_gap(host)
        trouble = next((origin.detail for origin in host.origins if origin.detail and origin.due >= due), None)
        why = trouble or politeness.explain(host.pace, base)
        return Wait(due, host.name, politeness.gap(host.pace, base), why, self._state.origins.queued(host.name))
