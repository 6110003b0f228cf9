"""Whose turn it is.

A host in memory is in exactly one place: in the timetable, out on its one lease, or waiting for the
answer to an errand. Any other origin with work lies dormant on disk, in order of when it is due, and is
brought in only when no host in memory is ready. So hosts that have read their robots.txt go first, and no
more are active than it takes to keep busy.
"""

from collections.abc import Callable
from math import inf

from crawler.clock import DAY
from crawler.config.settings import DEFAULTS, Settings
from crawler.config.units import show_duration
from crawler.frontier.hosts import LONG_WAIT, Host, Hosts, Lease
from crawler.frontier.intake import Intake
from crawler.frontier.queues import SITEMAP_EVERY, Queues
from crawler.frontier.robots import RobotsCache
from crawler.frontier.timetable import Timetable
from crawler.model import Errand, Kind, Outcome, RobotsAnswer, Visit, Wait
from crawler.policy import health, robots, urls
from crawler.policy.exclusions import Exclusions
from crawler.store.origins import AFTER_A_PAGE, Origin
from crawler.store.state import State

MOST_ACTIVE = 120_000
_STINT = 25  # Turns, after which a host makes room for a dormant one that is due.
_STEPS = 10  # For one call of `acquire`, so that the event loop is never held for long.
_SAMPLE = 8
_REVISITS = 5000  # Queued at a time.
_FRUITLESS = DEFAULTS.limits.max_pages_per_site  # Visits that give no page are bounded too.


class Frontier:
    def __init__(
        self,
        settings: Settings,
        state: State,
        answer: Callable[[RobotsAnswer], None],
        *,
        restarted: float = 0,
    ) -> None:
        """`answer` carries the result of an errand to the shard of the origin that it is for."""
        self._state = state
        self._site_pages = settings.limits.max_pages_per_site
        self.intake = Intake(settings, state)
        self.hosts = Hosts(settings, state, self.intake, restarted)
        self.robots = RobotsCache(settings, state, answer)
        self.queues = Queues(settings, state, self.intake, self.hosts, self.robots)
        self._timetable = Timetable()
        self._dormant: tuple[int, float] | None = None  # When the first is due, as of so many arrivals.
        self._slowest = ""
        self._dormant_ends = 0.0  # The latest, of the queues that were sent to wait on disk.
        self.allowance: float = inf  # Pages that may still be begun.
        self.full = False  # The crawl has all the pages that it may have. What needs no room goes on.
        self.visiting = 0

    @property
    def may_lease(self) -> bool:
        return self.allowance > 0 or self.full

    def acquire(self, now: float) -> Lease | None:
        """The next request that may be made. With None, `next_due` says when to ask again."""
        for _ in range(_STEPS if self.may_lease else 0):
            if host := self._timetable.pop(now):
                if lease := self._lease(host, now):
                    return lease
            elif len(self.hosts.active) >= MOST_ACTIVE or not self._activate(now):
                break
        return None

    def release(self, lease: Lease, now: float, *, paged: bool = False) -> None:
        """`paged`: the lease gave a page, and so has used its part of the allowance."""
        host = lease.host
        host.busy = False
        if isinstance(lease.task, Visit):
            self.visiting -= 1
            host.site.in_flight -= 1
            self.allowance += not paged
        self.hosts.save(host)
        self._plan(host, now)

    def defer(self, lease: Lease, until: float) -> None:
        """The lease's task was not done, and is to be tried again no sooner than `until`."""
        if lease.origin is not None:
            lease.origin.due, lease.origin.awaiting = until, False
        elif isinstance(lease.task, Errand):
            lease.host.errands.insert(0, lease.task)
            lease.host.pace = lease.host.pace._replace(not_before=max(until, lease.host.pace.not_before))

    def next_due(self) -> float:
        """When `acquire` may next give a lease, leaving aside the allowance."""
        due = self._timetable.next_due()
        return min(due, self._dormant_due()) if due and len(self.hosts.active) < MOST_ACTIVE else due

    def upcoming(self) -> Wait | None:
        """What the crawl waits for: a host in memory, or a dormant origin."""
        waiting, origin = self._timetable.first_waiting(), self._first_dormant()
        if waiting and (origin is None or waiting[0] <= origin.due):
            return self.hosts.wait_for(waiting[1], waiting[0])
        return Wait(origin.due, origin.host, 0, origin.detail or "a long wait", 0) if origin else None

    def longest_queue(self, now: float) -> float:
        """In seconds. Each call holds a few more hosts against the slowest that it has come upon so far."""
        ends = {
            host.name: self.hosts.queue_ends(host)
            for host in (*self._timetable.sample(_SAMPLE), self.hosts.active.get(self._slowest))
            if host
        }
        self._slowest = max(ends, key=ends.__getitem__, default="")
        return max(ends.get(self._slowest, now), self._dormant_ends, now) - now

    def is_idle(self) -> bool:
        """Nothing is left but what is parked or held."""
        return not self.hosts.active and self._dormant_due() == inf

    def unpark_due(self, now: float) -> None:
        if self._state.origins.unpark_due(now):
            self._dormant = None

    def heed(self, exclusions: Exclusions, now: float) -> None:
        """Whatever the last exclusions held back is judged again, with no request."""
        state, self.hosts.exclusions = self._state, exclusions
        if {*map(tuple, state.get("exclusions", ()))} != {*exclusions.entries}:
            state.origins.release(Outcome.EXCLUDED)
            state.urls.requeue(Outcome.EXCLUDED)
            state.origins.reconsider_waits(now)
            for host in self.hosts.active.values():
                for origin in host.origins:
                    origin.head = None
        state.set("exclusions", exclusions.entries)
        for name in exclusions.pauses:  # It may end sooner than was first said.
            state.origins.reconsider_waits(now, name)
        self._plan_all(now)

    def set_full(self, full: bool, now: float) -> None:
        if full != self.full:
            self.full = full
            self._plan_all(now)

    def _plan_all(self, now: float) -> None:
        self._dormant, self._dormant_ends = None, 0.0
        for host in list(self.hosts.active.values()):
            if host.ticket:
                self._plan(host, now)

    def queue_revisits(self, due_by: float) -> None:
        """Those that are due, and those that a sitemap says have changed."""
        histories = self._state.histories
        if histories.queue_hinted() + histories.queue_due(due_by, _REVISITS):
            histories.lift_site_limits()
            self._dormant = None

    def recount(self, visit: Visit, pages: int, now: float) -> None:
        """Rendering has made a settled URL a page, or unmade it."""
        host = self.hosts.get(urls.host_of(visit.origin), now)
        host.site.pages += pages
        self._state.sites.save(host.site)
        self._plan(host, now)

    def take_errand(self, errand: Errand, now: float) -> None:
        host = self.hosts.get(urls.host_of(errand.url), now)
        host.errands.append(errand)
        self._plan(host, now)

    def take_answer(self, answer: RobotsAnswer, now: float) -> None:
        host = self.hosts.get(urls.host_of(answer.origin), now)
        origin = host.origin(answer.origin)
        if not (active := origin is not None):
            self.intake.ensure_origin(answer.origin, now)
            origin = self._state.origins.load(answer.origin)
        assert origin is not None
        self.robots.learn(origin, answer.result, now)
        if answer.redirected and origin.tdmrep_asked == 0:
            origin.tdmrep_asked = AFTER_A_PAGE
        self._state.origins.save(origin, active=active)
        self._dormant = None
        host.pace = host.pace._replace(stated=self._state.origins.longest_delay(host.name))
        self.hosts.save(host)
        self._plan(host, now)

    def restart_errands(self, now: float) -> None:
        """Another shard has restarted, and any errand that it had is lost."""
        for host in list(self.hosts.active.values()):
            if any(origin.awaiting for origin in host.origins):
                for origin in host.origins:
                    origin.awaiting = False
                self._plan(host, now)

    def _first_dormant(self) -> Origin | None:
        return self._state.origins.first_dormant(to_revisit=self.full)

    def _dormant_due(self) -> float:
        if self._dormant is None or self._dormant[0] != self.intake.arrivals:
            origin = self._first_dormant()
            self._dormant = (self.intake.arrivals, origin.due if origin else inf)
        return self._dormant[1]

    def _activate(self, now: float) -> bool:
        if self._dormant_due() > now or (origin := self._first_dormant()) is None:
            return False
        self._dormant = None
        host = self.hosts.get(origin.host, now)
        origin.site = host.site.name
        if not self.hosts.enrol(host):
            origin.state = Outcome.SITE_HOST_LIMIT
        self._state.origins.save(origin, active=True)
        host.origins.append(origin)
        self._plan(host, now)
        return True

    def _detach(self, host: Host, origin: Origin, due: float) -> None:
        host.origins.remove(origin)
        origin.due = due
        self._state.origins.save(origin, active=False)
        self._dormant = None

    def _park(self, host: Host, origin: Origin, why: str, due: float) -> None:
        origin.state, origin.detail = Outcome.PARKED, why
        origin.health = origin.health._replace(parks=origin.health.parks + 1)
        self._detach(host, origin, due)

    def _plan(self, host: Host, now: float) -> None:
        """Put a free host where it belongs."""
        if host.busy:
            return
        host.ticket = 0
        ready = self.hosts.ready_at(host)
        if make_room := host.turns >= _STINT and self._dormant_due() <= now:
            host.turns = 0
        due = inf
        for origin in host.origins[:]:
            if not origin.awaiting:
                due = min(due, self._plan_origin(host, origin, ready, now, make_room))
        if host.errands and self.robots.settle_errands(host, ready, now):
            due = ready
        if due < inf:
            self._timetable.enter(host, due, now)
        elif not host.origins:
            self.hosts.active.pop(host.name, None)

    def _plan_origin(self, host: Host, origin: Origin, ready: float, now: float, make_room: bool) -> float:
        """When the origin next has something to do in memory, if ever."""
        site = host.site
        if origin.state == Outcome.QUEUED and (entry := self.hosts.excluded(host)):
            origin.state, origin.detail = Outcome.EXCLUDED, entry.name
        site_full = site.pages >= self._site_pages or site.visits >= self._site_pages + _FRUITLESS
        due = max(ready, origin.due)
        if origin.state != Outcome.QUEUED:
            self._detach(host, origin, origin.due)
        elif not self.queues.advance(host, origin, now, full=site_full or self.full):
            origin.state = Outcome.SITE_PAGE_LIMIT if site_full else origin.state
            self._detach(host, origin, origin.due)
        elif origin.head is None:
            return now
        elif ready - now > DAY:
            self._park(host, origin, f"it asks for a wait of {show_duration(ready - now)}", ready)
        elif origin.struck and (why := health.reason_to_park(origin.health, now)):
            why = f"{why}: {origin.detail}" if origin.detail else why
            self._park(host, origin, why, max(ready, now + health.parked_for(origin.health)))
        elif due - now > LONG_WAIT or make_room:
            self._dormant_ends = max(self._dormant_ends, self.hosts.queue_ends(host))
            self._detach(host, origin, max(due, now))
        else:
            return due
        return inf

    def _lease(self, host: Host, now: float) -> Lease | None:
        task: Visit | Errand
        origin = None
        origins = [
            origin for origin in host.origins if origin.head and not origin.awaiting and origin.due <= now
        ]
        if self.hosts.ready_at(host) > now or not (host.errands or origins):
            self._plan(host, now)
            return None
        if host.errands:
            task = host.errands.pop(0)
        else:
            origin = origins[0] if len(origins) == 1 else min(origins, key=lambda origin: _order(host, origin))
            assert origin.head is not None
            if now >= origin.robots.expires:
                origin.awaiting = True
                was_cut = origin.robots.failure in (Outcome.CONNECTION_LOST, Outcome.TIMED_OUT)
                task = Errand(origin.url + robots.PATH, (origin.url,), was_cut=was_cut)
            elif host.site.pages + host.site.in_flight >= self._site_pages and not origin.head.needs_no_room:
                # Either the site is full, or it will be if the fetches in flight all give pages.
                if host.site.in_flight:
                    self._timetable.enter(host, now + 0.25, now)
                else:
                    self._plan(host, now)
                return None
            else:
                task, origin.head = origin.head, None
                host.since_sitemap = 0 if task.kind == Kind.SITEMAP else host.since_sitemap + 1
                host.has_visited = True
                host.site.in_flight += 1
                self.visiting += 1
                self.allowance -= 1
        host.busy, host.ticket = True, 0
        host.turns += 1
        return Lease(host, origin, task)


def _order(host: Host, origin: Origin) -> float:
    """Breadth first over all of a host's origins. A sitemap whose turn it is comes just after the seeds."""
    assert origin.head is not None
    its_turn = origin.head.kind == Kind.SITEMAP and host.since_sitemap >= SITEMAP_EVERY - 1
    return 0.5 if its_turn else origin.head.rank
