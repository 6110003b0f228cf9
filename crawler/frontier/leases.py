"""Making out a lease: the request itself, and all that its judgement will need to know."""

from functools import partial
from typing import NamedTuple

from crawler.clock import MINUTE
from crawler.config.settings import Settings
from crawler.frontier import schedule
from crawler.frontier.hosts import Host, Hosts
from crawler.frontier.intake import Intake
from crawler.frontier.referrers import Referrers
from crawler.frontier.schedule import Turn
from crawler.frontier.site_files import SiteFiles
from crawler.model import Outcome, Request, ScopeRule, Visit
from crawler.policy import answers, domains, politeness, purposes, reading, reputation, urls
from crawler.policy.context import Context, KnownHop
from crawler.policy.judge import revisits
from crawler.store.store import Store

_KEEP_ALIVE_GAP = 2.5  # With a longer gap, the connection would be closed before its next use.


class Lease(NamedTuple):
    """The right to make one request to a host. It must end in `Frontier.complete` or `Frontier.abandon`."""

    visit: Visit
    request: Request
    context: Context
    turn: Turn  # For the frontier alone, as is the next.
    version: int  # Of the settings and the seeds under which it was given.


class Leases:
    """Owns the version of the rules that leases are given under. Of the store it only reads."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        intake: Intake,
        hosts: Hosts,
        referrers: Referrers,
        site_files: SiteFiles,
    ) -> None:
        self._settings, self._secret_hosts = settings, frozenset(settings.secrets)
        self._urls, self._histories, self._roots, self._sites = (
            store.urls,
            store.histories,
            store.roots,
            store.sites,
        )
        self._intake, self._hosts, self._referrers, self._site_files = intake, hosts, referrers, site_files
        self.version = 0

    def configure(self, settings: Settings) -> None:
        """The leases that have been given so far are to be checked again before they send."""
        self._settings = settings
        self.version += 1

    def make(self, turn: Turn) -> Lease:
        host, origin, visit = turn
        context = self._context(turn)
        is_promised = bool(self._hosts.exclusions.covering(host.name, host.address))
        head = origin.head if origin and visit.robots_hop else None
        request = Request(
            visit.url,
            host.name,
            host.info.domain,
            host.site.name,
            visit.seed,
            revisits.conditions(context.history, self._settings) if context.history else {},
            partial(reading.size_cap, visit, context, self._settings),
            keeps_alive=host.keeps_alive and self._hosts.base_gap(host) < _KEEP_ALIVE_GAP,
            keeps_cookies=context.keeps_cookies,
            is_own_site=host.is_own,
            may_be_private=self._is_spelt_out(host, visit),
            has_seeded_port=host.name in self._secret_hosts and self._is_port_named(host, visit),
            is_bare_seed=head is not None and head.purpose is purposes.BARE_SEED,
            has_answered=origin is not None and origin.robots.digest is not None,
            may_be_canary=not is_promised and (host.pace.stated or 0) < MINUTE,
            is_urgent=host.is_warming_up,
            may_queue=len(self._hosts.active) <= schedule.MOST_ACTIVE // 2,
            budget_factor=self._budget_factor(host) if self._settings.scope.mode == "web" else None,
        )
        return Lease(visit, request, context, turn, self.version)

    def _context(self, turn: Turn) -> Context:
        host, origin, visit = turn
        keeps_cookies = host.info.domain in self._sites.cookie_domains
        if origin is None or visit.robots_hop is not None:
            return Context(keeps_cookies=keeps_cookies)
        is_page = visit.purpose.scope_rule in (ScopeRule.IN_SCOPE, ScopeRule.JOINS_SCOPE)
        return Context(
            self._histories.load(visit) if visit.previous else None,
            is_page or self._intake.will_queue(visit.url, purposes.LINK, None),
            keeps_cookies,
            self._site_files.reservations(origin, visit.target),
        )

    def _is_spelt_out(self, host: Host, visit: Visit) -> bool:
        is_literal = domains.is_address(host.name) or host.name == "localhost"
        return is_literal and self._roots.is_seeded(host.name, urls.endpoint(visit.origin)[1])

    def _is_port_named(self, host: Host, visit: Visit) -> bool:
        site = domains.site_of(host.name, host.info.domain)
        return self._roots.is_port_named(site, host.name, urls.endpoint(visit.origin)[1])

    def _budget_factor(self, host: Host) -> int | None:
        if host.pace.requests < politeness.WARM_UP and self._hosts.reach(host).rooted:
            return None  # A seed's first page is not kept waiting for its domain's budget.
        return reputation.factor(self._referrers.count(host.info.domain))

    def onward_hops(self, visit: Visit, target: str) -> dict[str, KnownHop]:
        """What is known of the URLs that a redirect leads through, as far as their end or back to the visit."""
        hops: dict[str, KnownHop] = {}
        while target != visit.url and target not in hops and len(hops) < answers.MAX_HOPS:
            if (found := self._urls.find(target)) is None:
                if self._intake.will_queue(target, visit.purpose, visit.url):
                    hops[target] = KnownHop(None)
                break
            hops[target] = KnownHop(found.outcome, found.detail, bool(found.sets_cookie))
            if found.outcome != Outcome.REDIRECTED or found.detail is None:
                break
            target = found.detail
        return hops
