"""Whose turn it is.

A host in memory is in exactly one state: in the timetable, out on its one lease, or waiting for a robots.txt.
Any other origin with work lies dormant on disk, in order of when it is due, and is brought in only when no host
in memory is ready. So hosts that have read their robots.txt go first, and no more are active than it takes
to keep busy.
"""

from math import inf
from typing import NamedTuple

from crawler.clock import DAY
from crawler.config.settings import DEFAULTS, Settings
from crawler.config.units import show_duration
from crawler.frontier.heads import Heads
from crawler.frontier.hosts import LONG_WAIT, Host, Hosts
from crawler.frontier.robots import RobotsFiles
from crawler.frontier.timetable import Timetable
from crawler.model import Outcome, RobotsHop, Visit, Wait
from crawler.policy import health, order, purposes, robots, urls
from crawler.store.origins import Origin, Origins
from crawler.store.urls import Urls

MOST_ACTIVE = 120_000
_STINT = 25  # Leases, after which a host makes room for a dormant one that is due.
_STEPS = 10  # For one call of `take`, so that the event loop is never held for long.
_SAMPLE = 8
_FRUITLESS = DEFAULTS.limits.max_pages_per_site  # Visits that give no page are bounded too.


class Turn(NamedTuple):
    """The next thing for a host to do."""

    host: Host
    origin: Origin | None  # None for a hop towards a robots.txt, unless it is the first.
    visit: Visit


class Schedule:
    """Owns the timetable, which origins are in memory, and the shard's quota of pages."""

    def __init__(
        self, settings: Settings, origins: Origins, queue: Urls, hosts: Hosts, heads: Heads, files: RobotsFiles
    ) -> None:
        self._origins, self._urls, self._hosts, self._heads, self._robots = origins, queue, hosts, heads, files
        self.configure(settings)
        self._timetable = Timetable()
        self._dormant: tuple[int, float] | None = None  # When the first is due, as of so many arrivals.
        self._slowest = ""
        self._dormant_ends = 0.0  # The latest, of the queues that were sent to wait on disk.
        self.page_quota: float = 0  # Pages that may still be begun. There are none until a quota is applied.
        self.pages_in_flight = 0
        self.is_full = False  # The crawl has all the pages that it may have. What needs no quota goes on.

    def configure(self, settings: Settings) -> None:
        self._site_pages = settings.limits.max_pages_per_site

    @property
    def may_lease(self) -> bool:
        return self.page_quota > 0 or self.is_full

    def take(self, now: float) -> Turn | None:
        """The next request that may be made. Its host is busy until `release`."""
        for _ in range(_STEPS if self.may_lease else 0):
            if host := self._timetable.pop(now):
                if turn := self._turn_of(host, now):
                    host.is_busy, host.ticket = True, 0
                    host.leases += 1
                    return turn
            elif len(self._hosts.active) >= MOST_ACTIVE or not self._activate(now):
                break
        return None

    def release(self, turn: Turn, now: float, *, gave_page: bool = False) -> None:
        turn.host.is_busy = False
        if turn.visit.needs_quota:
            self.pages_in_flight -= 1
            turn.host.site.in_flight -= 1
            if not gave_page:
                self.page_quota += 1
        self.plan(turn.host, now)

    def _turn_of(self, host: Host, now: float) -> Turn | None:
        ready = [each for each in host.origins if each.head and not each.awaits_robots and each.due <= now]
        if self._hosts.ready_at(host) > now:
            ready = [each for each in ready if self._ready_for_head(host, each, now) <= now]
        elif host.robots_hops:
            return Turn(host, None, _visit_for(host.robots_hops.pop(0)))
        if not ready:
            self.plan(host, now)
            return None
        origin = ready[0] if len(ready) == 1 else min(ready, key=lambda each: _rank(each, host))
        visit, site = origin.head, host.site
        assert visit is not None
        if now >= origin.robots.expires:
            origin.awaits_robots = True
            was_cut = origin.robots.failure in (Outcome.CONNECTION_LOST, Outcome.TIMED_OUT)
            hop = RobotsHop(origin.url + robots.PATH, (origin.url,), was_cut=was_cut)
            return Turn(
                host, origin, _visit_for(hop)._replace(tries=origin.health.robots_failures, seed=visit.seed)
            )
        if visit.needs_quota:
            if site.pages + site.in_flight >= self._site_pages:
                if site.in_flight:  # It will be full if those all give pages.
                    self._timetable.enter(host, now + 0.25, now)
                else:
                    self.plan(host, now)
                return None
            site.in_flight += 1
            self.pages_in_flight += 1
            self.page_quota -= 1
        origin.head, host.rotation = None, host.rotation.after(visit)
        return Turn(host, origin, visit)

    def would_give(self, turn: Turn) -> bool:
        """Would a turn that is out still be given, under the settings and the seeds as they are now?"""
        host, origin, visit = turn
        if origin is None:
            return True
        if self._hosts.reach(host).is_removed:
            return False
        if visit.needs_quota and (self.is_full or host.site.pages >= self._site_pages):
            return False
        return visit.robots_hop is not None or self._heads.refusal(host, origin, visit) is None

    def _ready_for_head(self, host: Host, origin: Origin, now: float) -> float:
        """A file may go within the gap between pages, unless a robots.txt must go before it."""
        is_file = origin.head is not None and origin.head.purpose.takes_file_delay
        return self._hosts.ready_at(
            host, for_file=is_file and now < origin.robots.expires and not host.robots_hops
        )

    def make_way_for_file(self, name: str, now: float) -> None:
        """A file has been queued on a host, which may be waiting out the longer gap before a page."""
        if self._hosts.has_file_delay and (host := self._hosts.active.get(name)) and host.ticket:
            for origin in host.origins:
                origin.head = None
            self.plan(host, now)

    def plan(self, host: Host, now: float) -> None:
        """Put a host that is not busy where it belongs: in the timetable, or out of memory."""
        if host.is_busy:
            return
        host.ticket = 0
        ready = self._hosts.ready_at(host)
        makes_room = host.leases >= _STINT and self._dormant_due() <= now
        if makes_room:
            host.leases = 0
        due = inf
        for origin in host.origins[:]:
            if not origin.awaits_robots:
                due = min(due, self._plan_origin(host, origin, ready, now, makes_room))
        if host.robots_hops:
            self._robots.end_needless_hops(host, ready - now, now, is_excluded=bool(self._hosts.excluded(host)))
        if host.robots_hops:
            due = ready
        if due < inf:
            self._timetable.enter(host, due, now)
        elif not host.origins:
            self._hosts.active.pop(host.name, None)

    def plan_all(self, now: float) -> None:
        """The rules have changed for every host."""
        self._dormant, self._dormant_ends = None, 0.0
        for host in list(self._hosts.active.values()):
            if host.ticket:
                self.plan(host, now)

    def _plan_origin(self, host: Host, origin: Origin, ready: float, now: float, makes_room: bool) -> float:
        """When the origin next has something to do in memory, if ever."""
        site = host.site
        if origin.state == Outcome.QUEUED and (entry := self._hosts.excluded(host)):
            origin.state, origin.detail = Outcome.EXCLUDED, entry.name
        elif origin.state == Outcome.QUEUED and self._hosts.reach(host).is_removed:
            origin.state, origin.detail = Outcome.REMOVED, None
        is_site_full = site.pages >= self._site_pages or site.visits >= self._site_pages + _FRUITLESS
        if origin.state != Outcome.QUEUED:
            self._deactivate(host, origin, origin.due)
        elif not self._heads.advance(
            host, origin, now, is_full=is_site_full or self.is_full, is_hurried=self.next_due() < now
        ):
            if is_site_full:
                origin.state = Outcome.SITE_PAGE_LIMIT
            self._deactivate(host, origin, origin.due)
        elif origin.head is None:
            return max(origin.due, now) if origin.awaits_twin else now
        elif ready - now > DAY:
            self._park(host, origin, f"it asks for a wait of {show_duration(ready - now)}", ready)
        elif origin.failed_recently and (why := health.reason_to_park(origin.health, now)):
            why = f"{why}: {origin.detail}" if origin.detail else why
            self._park(host, origin, why, max(ready, now + health.parked_for(origin.health)))
        else:
            due = max(
                self._ready_for_head(host, origin, now) if self._hosts.has_file_delay else ready, origin.due
            )
            if due - now <= LONG_WAIT and not makes_room:
                return due
            self._dormant_ends = max(self._dormant_ends, self._hosts.queue_ends(host))
            self._deactivate(host, origin, max(due, now))
        return inf

    def _activate(self, now: float) -> bool:
        if self._dormant_due() > now or (origin := self._first_dormant()) is None:
            return False
        self._dormant = None
        host = self._hosts.get(origin.host, now)
        origin.site = host.site.name
        origin.failed_recently = origin.health.refusals > 0 and not origin.health.parks
        if not self._hosts.enrol(host):
            origin.state = Outcome.SITE_HOST_LIMIT
        self._origins.save(origin, active=True)
        host.origins.append(origin)
        self.plan(host, now)
        return True

    def _deactivate(self, host: Host, origin: Origin, due: float) -> None:
        host.origins.remove(origin)
        origin.due = due
        self._origins.save(origin, active=False)
        self._dormant = None

    def _park(self, host: Host, origin: Origin, why: str, due: float) -> None:
        origin.state, origin.detail = Outcome.PARKED, why
        origin.health = origin.health._replace(parks=origin.health.parks + 1)
        self._deactivate(host, origin, due)

    def _first_dormant(self) -> Origin | None:
        return self._origins.first_dormant(unlimited_only=self.is_full)

    def _dormant_due(self) -> float:
        if self._dormant is None or self._dormant[0] != self._urls.arrivals:
            origin = self._first_dormant()
            self._dormant = (self._urls.arrivals, origin.due if origin else inf)
        return self._dormant[1]

    def look_again(self) -> None:
        """An origin on disk has changed, so the first dormant one may be another."""
        self._dormant = None

    def next_due(self) -> float:
        """When `take` may next give something, leaving aside the quota."""
        due = self._timetable.next_due()
        return min(due, self._dormant_due()) if due and len(self._hosts.active) < MOST_ACTIVE else due

    def is_idle(self) -> bool:
        """Nothing is left but what is parked or held."""
        return not self._hosts.active and not self._urls.has_unwritten and self._dormant_due() == inf

    def upcoming(self) -> Wait | None:
        """What the crawl waits for: a host in memory, or a dormant origin."""
        waiting, origin = self._timetable.first_waiting(), self._first_dormant()
        if waiting and (origin is None or waiting[0] <= origin.due):
            return self._hosts.wait_for(waiting[1], waiting[0])
        return Wait(origin.due, origin.host, 0, origin.detail or "a long wait", 0) if origin else None

    def share_past_site_limit(self) -> float:
        return self._origins.share_past_site_limit(self._site_pages)

    def longest_queue(self, now: float) -> float:
        """In seconds. Each call holds a few more hosts against the slowest that it has come upon so far."""
        hosts = (*self._timetable.sample(_SAMPLE), self._hosts.active.get(self._slowest))
        ends = {host.name: self._hosts.queue_ends(host) for host in hosts if host}
        self._slowest = max(ends, key=ends.__getitem__, default="")
        return max(ends.get(self._slowest, now), self._dormant_ends, now) - now


def _visit_for(hop: RobotsHop) -> Visit:
    return Visit(0, *urls.split(hop.url), purposes.ROBOTS, hops=hop.hops, seed=hop.url, robots_hop=hop)


def _rank(origin: Origin, host: Host) -> tuple[float, float]:
    assert origin.head is not None
    return order.rank(origin.head, host.rotation)
