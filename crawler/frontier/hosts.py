"""The hosts that are in memory, and the leases that they give."""

from dataclasses import dataclass, field

from crawler.clock import MINUTE
from crawler.config.settings import Settings
from crawler.frontier.intake import Intake, Place
from crawler.model import Errand, Visit, Wait
from crawler.policy import politeness, reputation
from crawler.policy.exclusions import Entry, Exclusions
from crawler.policy.politeness import Pace
from crawler.policy.scope import Reach
from crawler.store.origins import Origin
from crawler.store.sites import Site
from crawler.store.state import State

LONG_WAIT = 10 * MINUTE  # A host with longer to wait does so on disk.


@dataclass(slots=True, eq=False)
class Host:
    name: str
    place: Place
    site: Site
    own: bool
    counted_in: str | None  # The site among whose hosts it has a place.
    pace: Pace
    origins: list[Origin] = field(default_factory=list)
    errands: list[Errand] = field(default_factory=list)
    busy: bool = False  # Its one lease is out.
    ticket: int = 0  # Of its entry in the schedule. Any other entry for it is stale.
    turns: int = 0  # Since it came into memory.
    since_sitemap: int = 0
    has_visited: bool = False  # Since it came into memory.
    keeps_alive: bool = True
    address: str | None = None  # Once it has been resolved.
    fruitful: str | None = None  # The seed that its last page was credited to.

    @property
    def is_warming_up(self) -> bool:
        """It has been contacted, but has yet to give a page."""
        return 0 < self.pace.requests < politeness.WARM_UP

    def origin(self, url: str) -> Origin | None:
        return next((origin for origin in self.origins if origin.url == url), None)


@dataclass(slots=True)
class Lease:
    """The right to make one request to a host."""

    host: Host
    origin: Origin | None  # None when the errand is another origin's.
    task: Visit | Errand
    conditions: dict[str, str] | None = None  # Headers that make its request conditional.


class Hosts:
    def __init__(self, settings: Settings, state: State, intake: Intake, restarted: float) -> None:
        """`restarted`: when the crawl last came back from a crash."""
        self._rules = settings.politeness
        self._most_hosts = settings.limits.max_hosts_per_site
        self._state = state
        self._intake = intake
        self._restarted = restarted
        self.exclusions = Exclusions()
        self.skew = 0.0  # Of our clock, against the one by which pauses end.
        self.active: dict[str, Host] = {}

    def get(self, name: str, now: float) -> Host:
        if host := self.active.get(name):
            return host
        place = Place.of(name)
        reach = self._intake.reach(place)
        site = self._state.sites.load(reach.site, place.slot)
        counted_in, pace = self._state.sites.load_host(name)
        if self._restarted:
            pace = politeness.after_crash(pace, self._rules, own=reach.own, restarted=self._restarted, now=now)
        host = self.active[name] = Host(name, place, site, reach.own, counted_in, pace)
        return host

    def save(self, host: Host) -> None:
        self._state.sites.save_host(host.name, host.place.slot, host.counted_in, host.pace)

    def at_rest(self) -> dict[str, float]:
        """The pauses that have taken hold: no request to their hosts is under way."""
        pauses = self.exclusions.pauses.items()
        return {name: until for name, until in pauses if not (name in self.active and self.active[name].busy)}

    def reach(self, host: Host) -> Reach:
        return self._intake.reach(host.place)

    def enrol(self, host: Host) -> bool:
        """Give a host a place in its site, if there is room. A seed's own host always has one."""
        site = host.site
        if host.counted_in != site.name:
            if site.hosts >= self._most_hosts and not self.reach(host).rooted:
                return False
            site.hosts += 1
            host.counted_in = site.name
            self._state.sites.save(site)
            self.save(host)
        return True

    def base_gap(self, host: Host) -> float:
        popularity = 0.0
        if self._rules.popular_delay is not None:
            popularity = reputation.popularity(self._intake.referrers(host.place.domain), host.site.pages)
        gap = politeness.base_gap(host.pace, self._rules, own=host.own, popularity=popularity)
        return max(gap, self.exclusions.gap(host.name, host.address)) if self.exclusions.entries else gap

    def ready_at(self, host: Host) -> float:
        ready = politeness.ready_at(host.pace, self.base_gap(host))
        return max(ready, until + self.skew) if (until := self.exclusions.paused_until(host.name)) else ready

    def queue_ends(self, host: Host) -> float:
        gap = politeness.gap(host.pace, self.base_gap(host))
        return self.ready_at(host) + gap * max(self._state.origins.queued(host.name) - 1, 0)

    def excluded(self, host: Host) -> Entry | None:
        return self.exclusions.excludes(host.name, host.address) if self.exclusions.entries else None

    def wait_for(self, host: Host, due: float) -> Wait:
        base = self.base_gap(host)
        why = next((origin.detail for origin in host.origins if origin.detail and origin.due >= due), None)
        if self.exclusions.paused_until(host.name) + self.skew >= due:
            why = "`crawl inspect --live` has its turn"
        why = why or politeness.explain(host.pace, base, slowed=self.exclusions.gap(host.name, host.address))
        return Wait(due, host.name, politeness.gap(host.pace, base), why, self._state.origins.queued(host.name))
