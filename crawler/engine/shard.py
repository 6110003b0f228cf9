"""One shard at work. This is the loop that joins the parts; it holds no rules."""

import asyncio
import time
from math import inf

from crawler import clock
from crawler.config import live
from crawler.config.settings import Settings
from crawler.engine.client import Client
from crawler.engine.documents import Documents
from crawler.engine.link_exchange import LinkExchange
from crawler.engine.mailbox import Mailbox
from crawler.engine.messages import Ack, Control, LinkBatch, Message, Report, Send
from crawler.engine.permits import Permits
from crawler.engine.rate_limiter import RateLimiter
from crawler.engine.rereading import Rereader
from crawler.engine.subresources import SubresourceClient
from crawler.engine.tasks import Tasks
from crawler.engine.tdmreps import TdmrepRedirects
from crawler.engine.visitor import Visitor
from crawler.frontier import changes
from crawler.frontier.frontier import Frontier
from crawler.frontier.leases import Lease
from crawler.model import Outcome, RobotsAnswer, RobotsHop
from crawler.net.body import Budget
from crawler.net.outage import Canary
from crawler.policy import politeness
from crawler.policy.scores import Score
from crawler.store import heartbeat
from crawler.store.amendments import Amendment
from crawler.store.heartbeat import Heartbeat
from crawler.store.store import Store

# A commit rewrites each page of the state that has changed, however little. So slow ones are made less often.
_COMMIT_EVERY, _COMMIT_AT_LATEST, _COMMIT_SHARE = 1.0, 3.0, 0.02
_TICK = 0.05
_GRACE = 2.0  # For the requests in flight to end, when we are told to stop.
_SUPERVISOR_LEASE = 2.0  # With no word from it for this long we could miss an exclusion, so we make no request.
_RESTART_PAUSE = 1.0  # After a restart in mid-run, for the others to say which of our permits they still hold.
_BURST = 16  # Leases begun in one pass of the event loop. More only means more open at once.
_PARSER_BACKLOG = 128


class Shard:
    """Owns the parts of one shard, when each lease begins, and when the store commits."""

    def __init__(self, settings: Settings, store: Store, send: Send, score: Score | None = None) -> None:
        settings = live.changed(settings, store.meta.get("adjusted", {}))  # It may be restarting in mid-run.
        self._settings, self._store, self._meta, self._archive = settings, store, store.meta, store.archive
        self._loop = asyncio.get_running_loop()
        self._tasks = tasks = Tasks(self._dispatch)
        self.mailbox = Mailbox(store.shard, send, self._receive, tasks)
        send, shard, shards = self.mailbox.send, store.shard, store.shards
        self.incarnation = self._note_start()

        self._frontier = frontier = Frontier(settings, store, send, score)
        since = clock.now() + _RESTART_PAUSE if self.incarnation > 1 else self._meta.get("stopped", 0)
        limiter = RateLimiter(politeness.address_gap(settings.politeness, own=False), since)
        self._permits = Permits(limiter, shard, shards, send, tasks.wake)
        self._files = SubresourceClient(shard, shards, send, settings.fetch.max_size, {*settings.secrets})
        canaries = [Canary(*canary) for canary in self._meta.get("canaries", ())]
        self._client = Client(settings, canaries, self._permits, self._files, tasks)
        self._documents = Documents(
            settings,
            store.folder.path,
            minds_depth=frontier.minds_depth,
            has_score=score is not None,
            has_revisits=frontier.had_revisits,
        )
        budget = Budget(settings.fetch.memory // shards, store.folder.path)
        self._visitor = Visitor(settings, frontier, self._client, self._documents, budget, self._may_send)
        self._links = LinkExchange(store.outbox, frontier, shard, shards, send)
        self._rereader = Rereader(store.log, store.losses, frontier, self._documents)
        self._tdmreps = TdmrepRedirects(store.origins, frontier, self._files, tasks)
        self._renderer = None
        if settings.render.mode != "off":
            from crawler.render.renderer import Renderer  # Playwright is an extra, and slow to import.

            self._renderer = Renderer(
                settings, store.renderings, frontier, self._rereader.read, self._files.get
            )

        self._rereading: asyncio.Task[None] | None = None
        self._commit_interval = _COMMIT_EVERY
        self._heartbeat = Heartbeat(0, False, False)
        self._past_site_limit = 0  # Queued URLs, as of the last commit.
        self._supervised_at = time.time()
        self._may_send_until = 0.0
        self._version: int | None = None  # Of the exclusions in force.
        self._amended: int = self._meta.get("amended", 0)  # As committed.

    def _note_start(self) -> int:
        """Count how often this shard has started in this run."""
        meta = self._meta
        if meta.get("running"):  # The last run never got to say that it had stopped.
            meta.set("restarted", clock.now())
            meta.set("stopped", clock.now())
        meta.set("running", True)
        incarnation: int = meta.get("incarnations", 0) + 1
        meta.set("incarnations", incarnation)
        self._store.rotate(self._settings)
        return incarnation

    async def run(self) -> None:
        """Until `stop`. On any failure nothing more is committed, and the next run redoes what was not."""
        rendering = [self._loop.create_task(self._renderer.run(self._tasks.fail))] if self._renderer else []
        try:
            self._links.after_commit()
            self._tasks.wake()
            await self._tick_until_ended()
            await self._let_requests_end()
        finally:
            await self._tasks.cancel(*rendering)
            self._documents.parsers.close()
            await self._client.close()
        if self._tasks.failure is not None:
            raise self._tasks.failure
        self._meta.set("running", False)
        lent = self._permits.limiter.holders() - {self._store.shard}  # They have their own grace to use them.
        self._meta.set("stopped", clock.now() + (_GRACE if lent else 0))
        self._archive.close()
        self._store.commit()

    def stop(self) -> None:
        self._tasks.end()

    @property
    def has_failed(self) -> bool:
        return self._tasks.failure is not None

    def _may_send(self) -> bool:
        return clock.now() <= self._may_send_until and not self._tasks.ended.done()

    def _dispatch(self) -> None:
        """Begin every lease that is due, and set the timer for the next."""
        now = clock.now()
        self._permits.grant_due(now)
        due = self._client.paused_until if self._may_send() else inf
        if now >= due:
            room = self._client.capacity - len(self._tasks.running) + len(self._permits.waiting)
            room = min(room, _PARSER_BACKLOG - self._documents.parsers.backlog)
            for _ in range(min(room, _BURST)):
                if (lease := self._frontier.acquire(now)) is None:
                    break
                self._tasks.spawn(self._serve(lease))
            due = self._frontier.next_due() if room > 0 else inf  # With no room, the end of a task wakes us.
        self._tasks.wake_by(min(due, self._permits.limiter.next_due()), now)

    async def _serve(self, lease: Lease) -> None:
        try:
            await self._visitor.serve(lease)
        except Exception as error:
            self._tasks.fail(error)  # At once: no commit may see what this task has half done.

    async def _let_requests_end(self) -> None:
        deadline = self._loop.time() + _GRACE
        while len(self._tasks.running) > len(self._permits.waiting):
            if self._loop.time() > deadline or self.has_failed:
                return
            await asyncio.sleep(0.02)

    async def _tick_until_ended(self) -> None:
        frontier, committed = self._frontier, self._loop.time()
        while not (await asyncio.wait([self._tasks.ended], timeout=_TICK))[0]:
            if self.has_failed:
                return
            frontier.tick(clock.now())
            # With nothing in flight a commit delays nobody, and other origins may be waiting for our links.
            is_resting = not self._tasks.running and frontier.next_due() > clock.now() + 0.2
            is_due = self._loop.time() - committed >= self._commit_interval
            must_rotate = self._archive.length >= self._settings.store.warc_size or self._archive.has_moved
            if is_due or is_resting or must_rotate or frontier.needs_commit:
                committed, frontier.needs_commit = self._loop.time(), False
                self._start_background_work()
                await self._commit(must_rotate=must_rotate)
            self._tasks.wake()

    def _start_background_work(self) -> None:
        if (self._rereading is None or self._rereading.done()) and not self._rereader.is_idle():
            self._rereading = self._tasks.spawn(self._rereader.run())
        self._tdmreps.follow()

    async def _commit(self, *, must_rotate: bool) -> None:
        """Only if there is something to commit. The heartbeat is that, when it has news or is due."""
        beat = Heartbeat(
            self._supervised_at, bool(self._tasks.running), self._client.outages.down_since is not None
        )
        has_news = beat[1:] != self._heartbeat[1:] or abs(beat.at - self._heartbeat.at) >= heartbeat.INTERVAL
        if not (must_rotate or has_news or self._store.is_dirty or not self._links.is_idle()):
            return
        await asyncio.to_thread(self._archive.sync)  # Most of the wait for the disk, off the loop.
        if self.has_failed:
            return
        self._heartbeat, outlook = beat, self._frontier.outlook(clock.now())
        self._meta.set("heartbeat", beat)
        self._meta.set("canaries", self._client.outages.canaries)
        self._meta.set("wait", outlook.wait)
        self._meta.set("queue_ends", clock.now() + outlook.longest_queue)
        self._past_site_limit = self._frontier.queued_past_site_limit(self._store.tally())
        self._meta.set("past_site_limit", self._past_site_limit)
        self._meta.set("lines", self._permits.longest_lines())
        self._meta.set("paused", outlook.paused)
        began = time.monotonic()
        if must_rotate:
            self._store.rotate(self._settings)
        else:
            self._store.commit()
        self._commit_interval = min(
            max(_COMMIT_EVERY, (time.monotonic() - began) / _COMMIT_SHARE), _COMMIT_AT_LATEST
        )
        self._amended = self._meta.get("amended", 0)
        self._links.after_commit()

    def _receive(self, message: Message) -> None:
        match message:
            case LinkBatch() | Ack():
                self._links.receive(message)
            case RobotsHop() | RobotsAnswer() | changes.SubresourceRequest():
                self._frontier.apply(message, clock.now())
            case changes.SubresourceResponse():
                self._files.receive(message)
            case changes.ShardRestarted(shard):
                for part in (self._files, self._permits, self._links):
                    part.on_restart(shard)
                self._frontier.apply(message, clock.now())
            case _:
                self._permits.receive(message)

    def report(self, control: Control) -> Report:
        """Apply what the supervisor says, and tell it where we stand."""
        tally = self._store.tally()
        pages = tally.get(Outcome.FETCHED, 0)
        self._apply(control, pages)
        outlook, queuing, is_idle = (
            self._frontier.outlook(clock.now()),
            len(self._permits.waiting),
            self._is_idle(),
        )
        has_unlimited_work = (
            outlook.has_unlimited_work or self._renderer is not None or not self._tdmreps.is_idle()
        )
        file_waits = self._renderer.waits.lengths(clock.now()) if self._renderer else []
        return Report(
            tally=tally,
            requests=self._client.requests,
            in_flight=len(self._tasks.running) - queuing,
            queuing=queuing,
            hosts=outlook.hosts,
            wait=outlook.wait and outlook.wait._replace(due=outlook.wait.due - clock.now() + control.sent),
            network_down=self._client.outages.down_since is not None,
            idle=is_idle,
            messages=self.mailbox.taken,
            quota=pages + outlook.page_quota,
            starved=outlook.is_starved,
            version=self._version,
            has_unlimited_work=has_unlimited_work and not is_idle,
            longest=outlook.longest_queue,
            past_site_limit=self._past_site_limit,
            rendering=len(self._renderer.in_hand) if self._renderer else 0,
            awaiting_files=len(file_waits),
            longest_file_wait=max(file_waits, default=0.0),
            amended=self._amended,
        )

    def _apply(self, control: Control, pages: int) -> None:
        now = clock.now()
        # A message that comes after a silence may have been long on its way.
        if self._version is None or time.time() - self._supervised_at < _SUPERVISOR_LEASE:
            self._may_send_until = now + _SUPERVISOR_LEASE
        self._supervised_at = time.time()
        if control.exclusions is not None:
            self._version = control.version
            self._client.apply(control.exclusions)
            self._frontier.apply(changes.NewExclusions(control.exclusions, now - control.sent), now)
        if control.amendment is not None and control.amendment.number > self._meta.get("amended", 0):
            self._amend(control.amendment, now)
        if self._version is None:
            self._may_send_until = 0
        else:
            self._frontier.apply(changes.NewQuota(control.quota - pages, control.full, control.share), now)
        self._tasks.wake()

    def _amend(self, amendment: Amendment, now: float) -> None:
        frontier = self._frontier
        try:
            frontier.apply(amendment, now)
        except Exception as error:
            self._tasks.fail(error)  # No commit may see half of it.
            raise
        frontier.needs_commit = True
        if amendment.live:
            self._settings = settings = frontier.settings
            self._store.note_adjustment(settings, now)
            self._client.configure(settings)
            self._permits.limiter.longest_gap = politeness.address_gap(settings.politeness, own=False)
            self._documents.minds_depth = frontier.minds_depth

    def _is_idle(self) -> bool:
        parts = (self._frontier, self._links, self._rereader, self._tdmreps, self._renderer)
        is_busy = self._tasks.running or self.mailbox.under_way
        return not is_busy and all(part.is_idle() for part in parts if part is not None)
