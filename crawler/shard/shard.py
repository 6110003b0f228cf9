"""One shard at work. This is the loop that joins the parts; it holds no rules."""

import asyncio
import time
from contextlib import closing
from math import inf

from crawler import clock
from crawler.config.settings import Settings
from crawler.frontier.hosts import Lease
from crawler.frontier.schedule import Frontier
from crawler.frontier.turns import Ask, Turnstile
from crawler.model import Errand, Outcome, Recrawl, RobotsAnswer, Visit, Wait
from crawler.net.body import Body, Budget
from crawler.policy import domains, politeness
from crawler.shard.discovery import Discovery
from crawler.shard.errands import Errands
from crawler.shard.mail import Mail
from crawler.shard.messages import (
    Done,
    Grant,
    Held,
    Message,
    Orders,
    Parcel,
    Receipt,
    Report,
    Restarted,
    Send,
    Supply,
    Want,
)
from crawler.shard.post import Post
from crawler.shard.requests import Requester
from crawler.shard.supplies import Supplies, Wants
from crawler.shard.tasks import Tasks
from crawler.shard.tdmreps import TdmRedirects
from crawler.shard.turns import Turns
from crawler.shard.visits import Visits
from crawler.store.pulse import BEAT, Pulse
from crawler.store.state import State

_COMMIT_EVERY = 1.0
_COMMIT_SOONEST = 0.05
_GRACE = 2.0  # For the requests in flight to end, when we are told to stop.
_LEASH = 2.0  # With no orders for this long we could miss an exclusion, so we make no request.
_RECALL = 1.0  # After a restart in mid-run, for the others to say which of our turns they still hold.
_BURST = 16  # Leases begun in one pass of the event loop. More only means more open at once.
_PARSER_BACKLOG = 128


class Shard:
    def __init__(self, settings: Settings, state: State, send: Send) -> None:
        self._settings = settings
        self._state = state
        self._tasks = Tasks(self._dispatch)
        self.mail = Mail(state.shard, send, self._take, self._tasks)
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
        since = now + _RECALL if self.life > 1 else state.get("stopped", 0)
        turnstile = Turnstile(max(politeness.STRANGERS_GAP, rules.ip_delay or 0), since)
        self._turns = Turns(turnstile, state.shard, state.shards, self.mail.send, self._tasks.wake)
        self._wants = Wants(state.shards, self.mail.send)
        self._supplies = Supplies(state, frontier, self.mail.send, self._tasks)
        self._tdm_redirects = TdmRedirects(state, self._wants, self._tasks)
        self._requester = Requester(settings, state, frontier, self._turns, self._wants, self._tasks)
        self._discovery = Discovery(settings, state, frontier.intake)
        self._visits = Visits(settings, state, frontier, self._requester, self._discovery)
        self._errands = Errands(state, frontier, self._requester, self._discovery, self.mail.send)
        self._post = Post(state, frontier.intake, self.mail.send)
        self._budget = Budget(settings.fetch.memory // state.shards, state.folder.path)
        self._renderer = None
        if settings.render.mode != "off":
            from crawler.shard.renderer import Renderer  # Playwright is an extra, and slow to import.

            self._renderer = Renderer(settings, state, frontier, self._discovery, self._wants, self._tasks.wake)

        self._rereading: asyncio.Task[None] | None = None
        self._pulse = Pulse(0, False, False)
        self._supervised = time.time()
        self._recrawl = Recrawl(*stated) if (stated := state.get("recrawl")) else None
        self._heeded: int | None = None
        frontier.allowance = 0  # Until the first orders come.

    async def run(self) -> None:
        """Until `stop`. On any failure nothing more is committed, and the next run redoes the last second."""
        rendering = [self._loop.create_task(self._renderer.run(self._tasks.fail))] if self._renderer else []
        try:
            self._post.after_commit()
            self._tasks.wake()
            await self._commit_until_ended()
            self._requester.stopping = True
            await self._let_requests_end()
        finally:
            await self._tasks.cancel(*rendering)
            self._discovery.parsers.close()
            await self._requester.close()
        if self._tasks.failure is not None:
            raise self._tasks.failure
        self._state.set("running", False)
        lent = self._turns.turnstile.holders() - {self._state.shard}  # They have their own grace to use them.
        self._state.set("stopped", clock.now() + (_GRACE if lent else 0))
        self._state.archive.close()
        self._state.commit()

    def stop(self) -> None:
        self._tasks.end()

    @property
    def has_failed(self) -> bool:
        return self._tasks.failure is not None

    async def _let_requests_end(self) -> None:
        deadline = self._loop.time() + _GRACE
        while (
            len(self._tasks.running) > len(self._turns.waiting)
            and self._loop.time() < deadline
            and not self._tasks.failure
        ):
            await asyncio.sleep(0.02)

    async def _commit_until_ended(self) -> None:
        state, requester = self._state, self._requester
        committed = self._loop.time()
        while not self._tasks.ended.done():
            await asyncio.wait([self._tasks.ended], timeout=_COMMIT_SOONEST)
            # With nothing in flight a commit delays nobody, and other shards may be waiting for our links.
            resting = not self._tasks.running and self._frontier.next_due() > clock.now() + 0.2
            soon = resting or requester.must_remember
            full = state.archive.length >= self._settings.store.warc_size or state.archive.has_moved
            if self._tasks.ended.done() or not (soon or full or self._loop.time() - committed >= _COMMIT_EVERY):
                continue
            committed, requester.must_remember = self._loop.time(), False
            self._frontier.unpark_due(clock.now())
            if self._recrawl is not None:
                self._frontier.queue_revisits(clock.now() if self._recrawl.follow else -inf)
            if (self._rereading is None or self._rereading.done()) and state.log.next_to_reread():
                self._rereading = self._tasks.spawn(self._discovery.reread())
            self._tdm_redirects.follow()
            self._beat()
            if full or state.dirty or not self._post.is_idle():
                await asyncio.to_thread(state.archive.sync)  # Most of the wait for the disk, off the loop.
                if self._tasks.failure:
                    return
                state.set("witnesses", requester.outages.witnesses)
                state.set("wait", self._wait())
                state.set("queue_ends", clock.now() + self._frontier.longest_queue(clock.now()))
                state.set("paused", self._frontier.hosts.at_rest())
                if full:
                    state.rotate(self._settings)
                else:
                    state.commit()
                self._post.after_commit()
            self._tasks.wake()

    def _beat(self) -> None:
        """With any commit, and otherwise only when there is news or one is due."""
        pulse = Pulse(
            self._supervised, bool(self._tasks.running), self._requester.outages.down_since is not None
        )
        if self._state.dirty or pulse[1:] != self._pulse[1:] or abs(pulse.at - self._pulse.at) >= BEAT:
            self._pulse = pulse
            self._state.set("pulse", pulse)

    def _dispatch(self) -> None:
        frontier, turns, requester = self._frontier, self._turns, self._requester
        now = clock.now()
        turns.grant_due(now)
        due = inf if self._tasks.ended.done() or now > requester.leash else requester.paused_until
        if now >= due:
            room = requester.capacity - len(self._tasks.running) + len(turns.waiting)
            room = min(room, _PARSER_BACKLOG - self._discovery.parsers.backlog)
            for _ in range(min(room, _BURST)):
                if (lease := frontier.acquire(now)) is None:
                    break
                self._tasks.spawn(self._serve(lease))
            # With no room or no allowance, it is the end of a task or a new quota that wakes us.
            due = frontier.next_due() if room > 0 and frontier.may_lease else inf
        self._tasks.wake_by(min(due, turns.turnstile.next_due()), now)

    async def _serve(self, lease: Lease) -> None:
        paged = False
        try:
            with closing(Body(self._budget)) as body:
                if isinstance(lease.task, Visit):
                    paged = await self._visits.run(lease, lease.task, body)
                else:
                    await self._errands.run(lease, lease.task, body)
        except Exception as error:
            self._tasks.fail(error)  # At once: no commit may see what this task has half done.
        finally:  # A lease lost to cancellation would stall its host for good.
            if self._tasks.failure is None:
                self._frontier.release(lease, clock.now(), paged=paged)

    def _answer(self, answer: RobotsAnswer) -> None:
        self.mail.send(domains.url_owner(answer.origin, self._state.shards), answer)

    def _take(self, message: Message) -> None:
        match message:
            case Ask():
                self._turns.on_ask(message)
            case Grant():
                self._turns.on_grant(message)
            case Held(ask):
                self._turns.turnstile.hold(ask)
            case Done():
                self._turns.on_done(message)
            case Parcel():
                self._post.on_parcel(message)
            case Receipt():
                self._post.on_receipt(message)
            case Errand():
                self._frontier.take_errand(message, clock.now())
            case RobotsAnswer(_, result):
                self._frontier.take_answer(message, clock.now())
                self._requester.must_remember |= isinstance(result, bytes) and b"delay" in result.lower()
            case Want():
                self._supplies.on_want(message)
            case Supply():
                self._wants.on_supply(message)
            case Restarted(shard):
                self._wants.on_restart(shard)
                self._turns.on_restart(shard)
                self._post.on_restart(shard)
                self._frontier.restart_errands(clock.now())

    def report(self, orders: Orders) -> Report:
        frontier, tally = self._frontier, self._state.tally()
        pages = tally.get(Outcome.FETCHED, 0)
        self._obey(orders, pages)
        queuing, wait, idle = len(self._turns.waiting), self._wait(), self._is_idle()
        return Report(
            tally=tally,
            requests=self._requester.requests,
            in_flight=len(self._tasks.running) - queuing,
            queuing=queuing,
            hosts=len(frontier.hosts.active),
            wait=wait and wait._replace(due=wait.due - clock.now() + orders.sent),
            network_down=self._requester.outages.down_since is not None,
            idle=idle,
            mail=self.mail.taken,
            quota=pages + frontier.visiting + frontier.allowance,
            starved=frontier.allowance <= 0 and frontier.next_due() <= clock.now() + 1,
            edition=self._heeded,
            lingering=not idle and self._has_work_without_quota(),
            longest=frontier.longest_queue(clock.now()),
            rendering=len(self._renderer.in_hand) if self._renderer else 0,
        )

    def _obey(self, orders: Orders, pages: int) -> None:
        frontier, now = self._frontier, clock.now()
        # Orders that come after a silence may have been long on their way.
        if self._heeded is None or time.time() - self._supervised < _LEASH:
            self._requester.leash = now + _LEASH
        self._supervised = time.time()
        if orders.exclusions is not None:
            self._heeded, frontier.hosts.skew = orders.edition, now - orders.sent
            self._requester.heed(orders.exclusions)
            frontier.heed(orders.exclusions, now)
        if self._heeded is not None:
            frontier.set_full(orders.full, now)
            frontier.allowance = max(frontier.allowance, orders.quota - pages - frontier.visiting)
        if orders.share and frontier.next_due() > now:
            frontier.allowance //= 2
        self._tasks.wake()

    def _has_work_without_quota(self) -> bool:
        owes_tdmrep = self._frontier.queues.late_tdmreps or self._state.origins.tdmrep_redirects(1)
        return self._state.histories.any or self._renderer is not None or bool(owes_tdmrep)

    def _is_idle(self) -> bool:
        if (
            self._tasks.running
            or self.mail.under_way
            or not (self._frontier.is_idle() and self._post.is_idle())
        ):
            return False
        if self._recrawl is not None and (self._recrawl.follow or self._state.histories.has_hints()):
            return False
        if self._state.origins.tdmrep_redirects(1):
            return False
        return not self._state.log.next_to_reread() and (self._renderer is None or self._renderer.is_idle())

    def _wait(self) -> Wait | None:
        if (wait := self._frontier.upcoming()) or not (self._recrawl and self._recrawl.follow):
            return wait
        revisit = self._state.histories.next_due()
        return revisit and Wait(*revisit, 0, "the next revisit", 0)
