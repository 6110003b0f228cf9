"""The hosts that are in memory: their pace, and the health of their origins."""

from dataclasses import dataclass, field

from crawler.clock import MINUTE
from crawler.config.settings import Politeness, Settings
from crawler.frontier.reaches import HostInfo, Reaches
from crawler.frontier.referrers import Referrers
from crawler.model import Fetch, HostReport, Outcome, RobotsHop, Wait
from crawler.policy import estimate, health, politeness, reputation
from crawler.policy.exclusions import Entry, Exclusions
from crawler.policy.order import Rotation
from crawler.policy.politeness import Pace
from crawler.policy.scope import Reach
from crawler.store.origins import Origin, Origins
from crawler.store.sites import Site, Sites

LONG_WAIT = 10 * MINUTE  # A host with longer to wait does so on disk.


@dataclass(slots=True, eq=False)
class Host:
    """A name that has one request in flight at most, whatever the scheme or port."""

    name: str
    info: HostInfo
    site: Site
    is_own: bool  # It is part of a site that the operator named.
    counted_in: str | None  # The site among whose hosts it is counted.
    pace: Pace
    origins: list[Origin] = field(default_factory=list)  # Those that have work.
    robots_hops: list[RobotsHop] = field(default_factory=list)  # For other origins, or after a redirect.
    is_busy: bool = False  # Its one lease is out.
    ticket: int = 0  # Of its entry in the timetable. Any other entry for it is stale.
    leases: int = 0  # Since it last made room for another host.
    rotation: Rotation = field(default_factory=Rotation)
    keeps_alive: bool = True
    address: str | None = None  # Once it has been resolved.
    credited_seed: str | None = None  # The seed that its last page was credited to.

    @property
    def is_warming_up(self) -> bool:
        """It has been contacted, but has yet to give a page."""
        return 0 < self.pace.requests < politeness.WARM_UP

    def origin(self, url: str) -> Origin | None:
        return next((origin for origin in self.origins if origin.url == url), None)


class Hosts:
    """Owns the active hosts and the exclusions in force. Only this class changes a host's pace."""

    def __init__(
        self,
        settings: Settings,
        sites: Sites,
        origins: Origins,
        reaches: Reaches,
        referrers: Referrers,
        restarted: float,
    ) -> None:
        """`restarted`: when the crawl last came back from a crash, or its machine from a reboot."""
        self._settings = settings
        self._sites, self._origins, self._reaches, self._referrers = sites, origins, reaches, referrers
        self._restarted = restarted
        self.exclusions = Exclusions()
        self.skew = 0.0  # Of our clock, against the one by which pauses end.
        self.active: dict[str, Host] = {}

    def _rules(self, name: str) -> Politeness:
        return politeness.rules_for(self._settings, name)

    def get(self, name: str, now: float) -> Host:
        """Bring a host into memory.

        The schedule must then plan it, which lets it go again if it has no work.
        """
        if host := self.active.get(name):
            return host
        info = HostInfo.of(name)
        reach = self._reaches.reach(info)
        counted_in, pace = self._sites.load_host(name)
        if self._restarted:
            pace = politeness.after_crash(
                pace, self._rules(name), own=reach.own, restarted=self._restarted, now=now
            )
        site = self._sites.load(reach.site, info.slot)
        host = self.active[name] = Host(name, info, site, reach.own, counted_in, pace)
        return host

    def configure(self, settings: Settings) -> None:
        """The settings or the seeds have changed."""
        self._settings = settings
        for host in self.active.values():
            host.is_own = self.reach(host).own

    def forget_heads(self) -> None:
        """What had passed every check is to be checked again."""
        for host in self.active.values():
            for origin in host.origins:
                origin.head = None

    def reach(self, host: Host) -> Reach:
        return self._reaches.reach(host.info)

    def enrol(self, host: Host) -> bool:
        """Count a host among its site's, if there is room. A seed's own host always has some."""
        site = host.site
        if host.counted_in != site.name:
            if site.hosts >= self._settings.limits.max_hosts_per_site and not self.reach(host).rooted:
                return False
            site.hosts += 1
            host.counted_in = site.name
            self._sites.save(site)
            self._set_pace(host, host.pace)
        return True

    def _set_pace(self, host: Host, pace: Pace) -> None:
        host.pace = pace
        self._sites.save_host(host.name, host.info.slot, host.counted_in, pace)

    def note_addresses(self, host: Host, fetch: Fetch) -> None:
        """Keep the one that is excluded or slowed, if any is, and otherwise the one that is used."""
        if fetch.addresses:
            covered = (each for each in fetch.addresses if self.exclusions.excludes(host.name, each))
            host.address = next(covered, fetch.addresses[0]) if self.exclusions.entries else fetch.addresses[0]
            if fetch.is_allowed != host.pace.allowed:
                self._set_pace(host, host.pace._replace(allowed=fetch.is_allowed))

    def note_attempt(self, host: Host, ended: float) -> None:
        """An attempt that tells nothing of the host still earns it a gap."""
        self._set_pace(host, host.pace._replace(ended=ended, took=0.0, since_page=0.0))

    def note_request(
        self, host: Host, fetch: Fetch, report: HostReport, *, gave_page: bool = False, is_file: bool = False
    ) -> None:
        if fetch.failure and fetch.failure.outcome in (Outcome.CONNECTION_LOST, Outcome.TIMED_OUT):
            # It may hang up on a connection that it offered to keep, or miscount a body.
            host.keeps_alive = False
        pace = politeness.after_request(
            host.pace,
            self.base_gap(host),
            started=fetch.started,
            ended=fetch.ended,
            strained=report.is_strained,
            wait=report.retry_after,
            is_file=is_file,
        )
        self._set_pace(host, pace._replace(requests=politeness.WARM_UP) if gave_page else pace)

    def note_crawl_delay(self, host: Host) -> None:
        """One of its origins has a new robots.txt."""
        self._set_pace(host, host.pace._replace(stated=self._origins.longest_delay(host.name)))

    def hold_until(self, host: Host, until: float) -> None:
        self._set_pace(host, host.pace._replace(not_before=max(until, host.pace.not_before)))

    def note_service(self, host: Host, origin: Origin, report: HostReport, now: float) -> None:
        """An origin fails alone, but a refusal is the whole host's."""
        after = health.after_visit(origin.health, report.service, now)
        if after.refusals != origin.health.refusals:
            self._origins.set_refusals(host.name, after.refusals)  # For those that are not in memory.
        for each in host.origins:
            its_health = after if each is origin else each.health._replace(refusals=after.refusals)
            if its_health != each.health:
                each.health, each.failed_recently = its_health, its_health != health.HEALTHY
                each.detail = report.trouble if each.failed_recently else None
                self._origins.save(each, active=True)
        origin.failed_recently = after != health.HEALTHY

    def base_gap(self, host: Host, address: str | None = None) -> float:
        """The gap of a healthy host, at the address that it was last reached at or at another."""
        rules, popularity = self._rules(host.name), 0.0
        if rules.popular_delay is not None:
            popularity = reputation.popularity(self._referrers.count(host.info.domain), host.site.pages)
        gap = politeness.base_gap(host.pace, rules, own=host.is_own, popularity=popularity)
        return (
            max(gap, self.exclusions.gap(host.name, address or host.address))
            if self.exclusions.entries
            else gap
        )

    @property
    def has_file_delay(self) -> bool:
        return self._settings.politeness.file_delay is not None

    def _file_gap(self, host: Host, base: float, address: str | None) -> float:
        gap = politeness.file_gap(host.pace, self._rules(host.name), base, own=host.is_own)
        return max(gap, self.exclusions.gap(host.name, address or host.address)) if gap < base else gap

    def ready_at(self, host: Host, address: str | None = None, *, for_file: bool = False) -> float:
        """Every request keeps a file's gap from the last. Any other also keeps a full gap from its like."""
        base = self.base_gap(host, address)
        ready = politeness.ready_at(host.pace, self._file_gap(host, base, address))
        if self.has_file_delay and not for_file:
            ready = max(ready, politeness.page_ready_at(host.pace, base))
        return max(ready, until + self.skew) if (until := self.exclusions.paused_until(host.name)) else ready

    def queue_ends(self, host: Host) -> float:
        base, files = self.base_gap(host), self._origins.queued_files(host.name) if self.has_file_delay else 0
        pages, earliest = self._origins.queued(host.name) - files, self.ready_at(host, for_file=True)
        pages = min(pages, max(self._settings.limits.max_pages_per_site - host.site.pages, 0))
        file_base = self._file_gap(host, base, None)
        return estimate.last_turn(host.pace, base, file_base, files=files, pages=pages, earliest=earliest)

    def excluded(self, host: Host) -> Entry | None:
        return self.exclusions.excludes(host.name, host.address) if self.exclusions.entries else None

    def paused(self) -> dict[str, float]:
        """The pauses that have taken hold: no request to their hosts is under way."""
        pauses = self.exclusions.pauses.items()
        return {
            name: until for name, until in pauses if not (name in self.active and self.active[name].is_busy)
        }

    def wait_for(self, host: Host, due: float) -> Wait:
        base = self.base_gap(host)
        why = next((origin.detail for origin in host.origins if origin.detail and origin.due >= due), None)
        if self.exclusions.paused_until(host.name) + self.skew >= due:
            why = "`crawl inspect --live` has its turn"
        slowed = self.exclusions.gap(host.name, host.address)
        why = why or politeness.explain(host.pace, self._rules(host.name), base, slowed=slowed)
        return Wait(due, host.name, politeness.gap(host.pace, base), why, self._origins.queued(host.name))
