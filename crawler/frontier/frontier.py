"""The frontier's verbs: `add`, `acquire`, `complete`, `abandon` and `apply`.

It does no I/O but through the store, never waits, and is told the time.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import NamedTuple, assert_never

from crawler.config import live
from crawler.config.settings import Settings
from crawler.extract.seeds import Seed
from crawler.frontier import changes
from crawler.frontier.changes import Change, Send
from crawler.frontier.heads import Heads
from crawler.frontier.hosts import Hosts
from crawler.frontier.intake import Intake, NewRoot
from crawler.frontier.learner import Learner
from crawler.frontier.leases import Lease, Leases
from crawler.frontier.models import Models
from crawler.frontier.reaches import HostInfo, Reaches
from crawler.frontier.referrers import Referrers
from crawler.frontier.results import Results
from crawler.frontier.robots import RobotsFiles
from crawler.frontier.schedule import Schedule
from crawler.frontier.site_files import SiteFiles
from crawler.frontier.sorter import Sorter
from crawler.frontier.subresources import SubresourceServer
from crawler.frontier.upkeep import Upkeep
from crawler.model import (
    Excuse,
    Fetch,
    HostReport,
    Outcome,
    Outlinks,
    Recrawl,
    Result,
    RobotsAnswer,
    RobotsHop,
    Service,
    Step,
    Wait,
)
from crawler.policy import answers, domains, health, purposes, reservations, urls
from crawler.policy.admission import Admission
from crawler.policy.context import Context
from crawler.policy.judge import host_report
from crawler.policy.scores import Score
from crawler.store.amendments import Amendment
from crawler.store.store import Store

_REVISITS = 5000  # Queued at a time.


class NewSeed(NamedTuple):
    url: str
    info: HostInfo
    is_bare: bool = False
    line: int = 0  # Seeds start in the order of their list, whose first sites may be its most wanted.


def shares_of(numbered: Iterable[tuple[int, Seed]], shards: int) -> list[list[NewSeed]]:
    """Each shard's seeds, sorted by host, so that each index is written in a sweep rather than all over."""
    shares: list[list[NewSeed]] = [[] for _ in range(shards)]
    for line, (url, host, is_bare) in sorted(numbered, key=lambda entry: entry[1].host):
        info = HostInfo.of(host)
        shares[domains.slot_owner(info.slot, shards)].append(NewSeed(url, info, is_bare, line))
    return shares


class Outlook(NamedTuple):
    """Where a frontier stands."""

    hosts: int  # In memory.
    wait: Wait | None
    longest_queue: float  # In seconds.
    page_quota: float  # Including the pages that are being fetched.
    is_starved: bool  # It has work, and no quota left.
    has_unlimited_work: bool  # It may have some that needs no quota.
    paused: dict[str, float]


class Frontier:
    """Owns one shard's hosts, origins and queues, and is the only one to change them."""

    def __init__(self, settings: Settings, store: Store, send: Send, score: Score | None = None) -> None:
        """`send` carries a message to a shard, which may be this one.

        It must not be delivered within the call.
        """
        self._urls, self._origins, self._sites, self._histories = (
            store.urls,
            store.origins,
            store.sites,
            store.histories,
        )
        self._log, self._meta, self._outside = store.log, store.meta, store.outside
        self._settings, self._shard, self._shards = settings, store.shard, store.shards
        self._admission = admission = Admission(settings)
        referrers = Referrers(store.sites)
        self._reaches = Reaches(settings.scope.mode, store.roots)
        self._intake = intake = Intake(settings, store, admission, self._reaches, referrers, score)
        restarted = store.meta.get("restarted", 0)
        self._hosts = hosts = Hosts(settings, store.sites, store.origins, self._reaches, referrers, restarted)
        self._robots = robots = RobotsFiles(settings, store.origins, store.urls, store.shards, send)
        self._site_files = site_files = SiteFiles(settings, store.origins, store.urls, intake, hosts, robots)
        models = Models(store.templates, store.urls)
        sorter = Sorter(settings.scope, store.urls, models, intake)
        learner = Learner(settings.scope, store.urls, store.templates, models)
        heads = Heads(
            store.urls, store.histories, admission, intake, hosts, robots, site_files, sorter, learner
        )
        self._schedule = Schedule(settings, store.origins, store.urls, hosts, heads, robots)
        self._leases = Leases(settings, store, intake, hosts, referrers, site_files)
        self._results = Results(
            store, intake, site_files, learner, hosts, renders=settings.render.mode != "off"
        )
        self._subresources = SubresourceServer(store, intake, send)
        self._upkeep = Upkeep(settings, store, intake, self._reaches)
        self._recrawl = Recrawl(*stated) if (stated := store.meta.get("recrawl")) else None
        self.had_revisits = store.histories.exist  # When this run began.
        self.needs_commit = False  # A host has asked for a wait that a crash must not make us forget.

    # The verbs.

    def add(self, links: Outlinks, now: float) -> None:
        """Queue those of some URLs that are new and in scope, in whichever shard owns each."""
        self._intake.add(links, now)

    def add_seeds(self, seeds: Iterable[NewSeed]) -> None:
        """They must be this shard's."""
        self._intake.add_roots(
            NewRoot(
                url,
                info,
                Outlinks("", purposes.BARE_SEED if is_bare else purposes.SEED, seed=url),
                line / 1e6,
            )
            for url, info, is_bare, line in seeds
        )

    def acquire(self, now: float) -> Lease | None:
        """The next request that may be made. With None, `next_due` says when to ask again."""
        turn = self._schedule.take(now)
        return turn and self._leases.make(turn)

    def complete(self, lease: Lease, fetch: Fetch, result: Result, now: float) -> None:
        """Write all that a fetch has changed, and end its lease."""
        host, origin, visit = lease.turn
        self._hosts.note_addresses(host, fetch)
        if result.cookie_loop:
            self._sites.add_cookie_domain(host.info.domain, host.info.slot)
        gave_page = False
        if result.robots is not None:
            self._complete_robots(lease, fetch, result)
        elif origin is not None and result.step is Step.HOLD_ORIGIN:
            origin.state, origin.detail = result.outcome, result.detail
        elif origin is not None:
            was_page = result.outcome in (Outcome.FETCHED, Outcome.NOINDEX)
            self._hosts.note_request(
                host, fetch, result.host, gave_page=was_page, is_file=visit.purpose.takes_file_delay
            )
            self._hosts.note_service(host, origin, result.host, fetch.ended)
            gave_page = self._results.write(lease, origin, fetch, result, now)
        self.needs_commit |= bool(result.host.is_strained or result.host.retry_after)
        self._schedule.release(lease.turn, now, gave_page=gave_page)
        if not self._subresources.is_idle:
            self._subresources.poll(visit.origin, is_full=self._schedule.is_full)

    def _complete_robots(self, lease: Lease, fetch: Fetch, result: Result) -> None:
        host = lease.turn.host
        if fetch.failure is None or not fetch.failure.unreached:
            self._hosts.note_request(host, fetch, result.host)
        elif fetch.address is not None:  # A closed port says nothing of the host's other origins.
            self._hosts.note_attempt(host, fetch.ended)
        if fetch.address is not None:
            self._log.record(lease.visit, fetch, result, host.info.slot)
        assert result.robots is not None
        self._robots.pass_on(result.robots)

    def abandon(self, lease: Lease, fetch: Fetch, now: float) -> None:
        """End a lease whose fetch has an excuse. Its URL keeps its tries, and its position in the queue."""
        host, origin, visit = lease.turn
        self._hosts.note_addresses(host, fetch)
        retry_at, failure = fetch.retry_at, fetch.failure
        if fetch.excuse is Excuse.INTERRUPTED and fetch.address is not None:
            report = host_report(visit, fetch)
            if fetch.response is not None:
                self._hosts.note_request(host, fetch, report._replace(is_strained=None))
            self._hosts.note_attempt(host, fetch.ended)
            self._log.record(visit, fetch, Result(Outcome.INTERRUPTED, host=report), host.info.slot)
        elif failure is not None:
            self._hosts.note_attempt(host, fetch.ended)
            if fetch.excuse is Excuse.UNEXPLAINED and origin is not None:
                self._hosts.note_service(host, origin, HostReport(Service.FAILED, trouble=failure.detail), now)
                gap = self._hosts.base_gap(host)
                retry_at = now + health.unexplained_pause(origin.health, gap, failure, now)
                if fetch.address is not None:
                    self._log.record(visit, fetch, Result(failure.outcome, failure.detail), host.info.slot)
        if origin is not None:
            origin.due, origin.awaits_robots = retry_at, False
        elif visit.robots_hop is not None:
            host.robots_hops.insert(0, visit.robots_hop)
            self._hosts.hold_until(host, retry_at)
        self._schedule.release(lease.turn, now)

    def apply(self, change: Change, now: float) -> int:
        """Take up something that has happened elsewhere. A retry or a repair counts the URLs that it queues."""
        match change:
            case changes.NewExclusions():
                self._apply_exclusions(change, now)
            case changes.NewQuota():
                self._apply_quota(change, now)
            case RobotsHop():
                host = self._hosts.get(urls.host_of(change.url), now)
                host.robots_hops.append(change)
                self._schedule.plan(host, now)
            case RobotsAnswer():
                self._apply_robots(change, now)
            case changes.SubresourceRequest():
                self._subresources.take(change, now, is_full=self._schedule.is_full)
                self._schedule.look_again()
                self._schedule.make_way_for_file(urls.host_of(change.url), now)
            case changes.ShardRestarted():
                self._forget_robots_hops(now)
            case changes.TdmrepRead():
                self._apply_tdmrep(change, now)
            case changes.Reread(visit, was_away):
                self._urls.finish_rereading(visit, was_away=was_away)
            case changes.Rendered():
                self._apply_rendering(change, now)
            case changes.NewRun():
                self._upkeep.begin_run(change, now)
                self._recrawl = change.recrawl
            case Amendment():
                self._amend(change, now)
            case changes.Retry():
                return self._upkeep.retry(change)
            case changes.LostRecords():
                return self._upkeep.give_up(change)
            case _:
                assert_never(change)
        return 0

    def tick(self, now: float) -> None:
        """Do what the mere passing of time calls for. It is to be called many times a second."""
        if self._origins.unpark_due(now):
            self._schedule.look_again()
        if self._recrawl is not None:
            due_by = now if self._recrawl.follow else -inf
            if self._histories.queue_hinted() + self._histories.queue_due(due_by, _REVISITS):
                self._origins.lift_site_limit()
        self._intake.recall(now, steps=1 if self._hosts.active else 20)
        self._subresources.poll(is_full=self._schedule.is_full)

    def _apply_exclusions(self, change: changes.NewExclusions, now: float) -> None:
        """Whatever the last exclusions held back is judged again, with no request."""
        exclusions = self._hosts.exclusions = change.exclusions
        self._hosts.skew = change.skew
        if {*map(tuple, self._meta.get("exclusions", ()))} != {*exclusions.entries}:
            self._origins.release(Outcome.EXCLUDED)
            self._urls.requeue(Outcome.EXCLUDED)
            self._origins.reconsider_waits(now)
            self._hosts.forget_heads()
        self._meta.set("exclusions", exclusions.entries)
        for name in exclusions.pauses:  # It may end sooner than was first said.
            self._origins.reconsider_waits(now, name)
        self._schedule.plan_all(now)

    def _amend(self, amendment: Amendment, now: float) -> None:
        self._settings = settings = live.changed(self._settings, amendment.live)
        if "scope.mode" in amendment.live:
            self._reaches.forget(settings.scope.mode)
        if "limits.max_pages" in amendment.live:
            self._schedule.page_quota = 0  # The supervisor shares out the new limit.
        self._admission.configure(settings)
        self._intake.configure(settings)
        self._schedule.configure(settings)
        if amendment.remove:
            self._upkeep.remove(amendment.remove)
        if amendment.add:
            self._upkeep.restore([seed.url for seed in amendment.add])
            self.add_seeds(shares_of(enumerate(amendment.add), self._shards)[self._shard])
        self._upkeep.amend(
            settings, amendment.live, now, has_new_seeds=bool(amendment.add) and amendment.is_last
        )
        self._hosts.configure(settings)
        self._schedule.look_again()
        if amendment.live or amendment.remove:
            self._leases.configure(settings)
            if amendment.remove or any(key.startswith(("scope.", "limits.")) for key in amendment.live):
                self._hosts.forget_heads()
            self._schedule.plan_all(now)
        self._meta.set("amended", amendment.number)

    def _apply_quota(self, quota: changes.NewQuota, now: float) -> None:
        schedule = self._schedule
        if quota.is_full != schedule.is_full:
            schedule.is_full = quota.is_full
            schedule.plan_all(now)
        schedule.page_quota = max(schedule.page_quota, quota.spare - schedule.pages_in_flight)
        if quota.gives_back and schedule.next_due() > now:
            schedule.page_quota //= 2

    def _apply_robots(self, answer: RobotsAnswer, now: float) -> None:
        host = self._hosts.get(urls.host_of(answer.origin), now)
        self._intake.origin_id(answer.origin, now)
        origin = host.origin(answer.origin) or self._origins.load(answer.origin)
        assert origin is not None
        self._robots.take(origin, answer, now)
        self._origins.save(origin, active=origin in host.origins)
        self._hosts.note_crawl_delay(host)
        self.needs_commit |= origin.robots.delay is not None
        self._schedule.look_again()
        self._schedule.plan(host, now)

    def _forget_robots_hops(self, now: float) -> None:
        """Any that the other shard had are lost, so each origin that waits asks again."""
        for host in list(self._hosts.active.values()):
            if any(origin.awaits_robots for origin in host.origins):
                for origin in host.origins:
                    origin.awaits_robots = False
                self._schedule.plan(host, now)

    def _apply_tdmrep(self, read: changes.TdmrepRead, now: float) -> None:
        origin_id = self._intake.origin_id(read.origin, now)
        self._origins.set_tdmrep_redirect(origin_id, None)
        if read.file is not None:
            file = read.file if reservations.tdmrep_rules(read.file) else b""
            self._origins.keep_tdmrep(origin_id, file)
            if (host := self._hosts.active.get(urls.host_of(read.origin))) and (
                origin := host.origin(read.origin)
            ):
                origin.tdmrep = file

    def _apply_rendering(self, rendered: changes.Rendered, now: float) -> None:
        visit = rendered.visit
        if rendered.is_noindex and not rendered.was_noindex:
            self._urls.set_outcome(visit.id, Outcome.NOINDEX)
            self._histories.mark(visit.id, "gone", now)
            host = self._hosts.get(urls.host_of(visit.origin), now)
            self._sites.uncount_page(host.site.name)
            self._schedule.plan(host, now)
        elif rendered.was_noindex and not rendered.is_noindex:
            # Only a visit can make a page, since that is where the limits are.
            self._urls.requeue_one(visit.id)
        elif rendered.changed_since is not None and not rendered.is_noindex:
            self._histories.note_change(visit.id, rendered.changed_since, rendered.replaced, now)

    # Questions, which change nothing.

    def context(self, lease: Lease, fetch: Fetch) -> Context:
        """The lease's context, with what is known by now of wherever the answer redirects to."""
        response = fetch.response
        if response is None or response.status not in answers.REDIRECTS or lease.visit.robots_hop:
            return lease.context
        target = answers.location(response, lease.visit.url)
        return lease.context._replace(onward=self._leases.onward_hops(lease.visit, target) if target else {})

    def still_allows(self, lease: Lease, addresses: Sequence[str], now: float) -> bool:
        """May the request go out now, to the first of these addresses?

        The rules may have changed since its lease.
        """
        host, exclusions = lease.turn.host, self._hosts.exclusions
        if lease.version != self._leases.version and not self._schedule.would_give(lease.turn):
            return False
        if exclusions.entries:
            is_page_excluded = lease.visit.robots_hop is None and exclusions.excludes_page(lease.visit.url)
            if is_page_excluded or any(exclusions.excludes(host.name, address) for address in addresses):
                return False
        return self._hosts.ready_at(host, addresses[0], for_file=lease.visit.purpose.takes_file_delay) <= now

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def minds_depth(self) -> bool:
        return self._intake.minds_depth

    def is_own_site(self, info: HostInfo) -> bool:
        return self._reaches.reach(info).own

    def next_due(self) -> float:
        """When `acquire` may next give a lease. Without any quota that is never, until some is applied."""
        return self._schedule.next_due() if self._schedule.may_lease else inf

    def is_idle(self) -> bool:
        """Nothing is left but what is parked or held."""
        is_recrawling = self._recrawl is not None and (self._recrawl.follow or self._histories.has_hints())
        return self._schedule.is_idle() and not is_recrawling and not self._outside.is_recalling()

    def queued_past_site_limit(self, tally: Mapping[str, int]) -> int:
        """About how many queued URLs `limits.max_pages_per_site` is going to hold."""
        return round(tally.get(Outcome.QUEUED, 0) * self._schedule.share_past_site_limit())

    def outlook(self, now: float) -> Outlook:
        schedule = self._schedule
        wait = schedule.upcoming()
        if wait is None and self._recrawl and self._recrawl.follow and (revisit := self._histories.next_due()):
            wait = Wait(*revisit, 0, "the next revisit", 0)
        return Outlook(
            len(self._hosts.active),
            wait,
            schedule.longest_queue(now),
            schedule.page_quota + schedule.pages_in_flight,
            schedule.page_quota <= 0 and schedule.next_due() <= now + 1,
            self._histories.exist or self._intake.has_files or bool(self._site_files.late_tdmreps),
            self._hosts.paused(),
        )
