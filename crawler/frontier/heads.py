"""Finding the head of an origin's queue: its next URL that may be fetched.

Those that may not get their outcomes.
"""

from functools import partial

from crawler.frontier.hosts import Host, Hosts
from crawler.frontier.intake import Intake
from crawler.frontier.learner import Learner
from crawler.frontier.robots import RobotsFiles
from crawler.frontier.site_files import SiteFiles
from crawler.frontier.sorter import Sorter
from crawler.model import Band, Outcome, Visit
from crawler.policy import order, purposes
from crawler.policy.admission import Admission, Facts, Refusal, varied_path
from crawler.policy.robots import Rules
from crawler.store.histories import Histories
from crawler.store.origins import AFTER_A_PAGE, Origin
from crawler.store.urls import Urls

_EFFORT = 10_000  # One call may refuse 100 URLs, or fewer if the rules of robots.txt are costly to match.


class Heads:
    """Owns each origin's `head`."""

    def __init__(
        self,
        queue: Urls,
        histories: Histories,
        admission: Admission,
        intake: Intake,
        hosts: Hosts,
        robots: RobotsFiles,
        site_files: SiteFiles,
        sorter: Sorter,
        learner: Learner,
    ) -> None:
        self._sorter, self._learner = sorter, learner
        self._urls, self._histories, self._admission, self._intake = queue, histories, admission, intake
        self._hosts, self._robots, self._site_files = hosts, robots, site_files

    def advance(self, host: Host, origin: Origin, now: float, *, is_full: bool, is_hurried: bool) -> bool:
        """Look for the origin's next head. False if its queue has nothing more.

        With True and no head, a long run of URLs is being refused, and other hosts are served meanwhile.
        With `is_full`, there is no room for another page.
        """
        if origin.due > now and origin.awaits_twin:
            return True
        origin.awaits_twin = False
        if is_full and origin.head is not None and origin.head.needs_quota:
            origin.head = None
        first_from = partial(self._first_unlimited if is_full else self._urls.first_from, origin.id)
        rules = self._robots.rules(origin) if now < origin.robots.expires else None
        effort = 0
        self._learner.check_mirror(origin)
        while origin.head is None and effort < _EFFORT:
            first = order.next_visit(first_from, host.rotation, has_revisits=self._histories.exist)
            if first is None:
                return False
            if (visit := self._sorter.choose(origin, first, host.site.visits, is_hurried=is_hurried)) is None:
                effort += 50
                continue
            visit, held = self._sorter.reason_to_hold(origin, visit, now)
            effort += 100 if rules is None else 100 + rules.cost
            refusal = self.refusal(host, origin, visit, rules, held)
            if visit.previous and (refusal or self._may_wait(visit, now, is_full)):
                self._histories.postpone(visit, now)  # What was fetched under the rules of its day is kept.
            elif refusal:
                self._refuse(host, origin, visit, refusal, now)
            else:
                is_time = rules is not None and origin.tdmrep_asked != AFTER_A_PAGE
                if not (is_time and self._site_files.queue_tdmrep(origin, visit, now)):
                    origin.head, origin.sorted = visit, 0
        return True

    def refusal(
        self, host: Host, origin: Origin, visit: Visit, rules: Rules | None = None, held: str | None = None
    ) -> Refusal | None:
        path = varied_path(visit)
        facts = Facts(
            self._hosts.reach(host),
            self._hosts.exclusions,
            rules,
            origin.robots.failure if origin.robots.digest is None else None,
            self._urls.variants(origin.id, path) if path else 0,
            held,
            host.site.requisites,
            self._intake.is_removed(visit.seed),
        )
        return self._admission.refusal(visit, facts)

    def _first_unlimited(self, origin: int, band: Band) -> Visit | None:
        for each in Band:
            if each >= band and each.is_unlimited:
                visit = self._urls.first_from(origin, each)
                if visit is None or visit.band.is_unlimited:
                    return visit
        return None

    def _may_wait(self, revisit: Visit, now: float, is_full: bool) -> bool:
        if revisit.purpose is purposes.REQUISITE:  # It may change under a page that does not.
            return False
        if not revisit.purpose.may_be_page:  # Any other file is fetched again only when something needs it.
            return revisit.band is not Band.NEEDED
        return (is_full and revisit.needs_quota) or self._histories.rests_on_lies(revisit, now)

    def _refuse(self, host: Host, origin: Origin, visit: Visit, refusal: Refusal, now: float) -> None:
        self._urls.finish(visit, refusal.outcome, refusal.detail)
        self._intake.note_finished(visit, refusal.outcome)
        if refusal.outcome == Outcome.LOW_YIELD:
            return
        self._learner.note_loss(origin, visit)
        if visit.purpose is purposes.TDMREP:
            self._site_files.late_tdmreps.discard(origin.id)
        self._site_files.queue_sitemaps(host, origin, visit, now, may_guess=True)
        if refusal.outcome == Outcome.NO_HTTPS:
            self._intake.forward(
                visit, "http" + visit.url.removeprefix("https"), purposes.SEED, visit.hops, now
            )
        elif refusal.outcome == Outcome.WWW_ONLY:
            self._intake.forward(
                visit, visit.url.replace("://", "://www.", 1), purposes.BARE_SEED, visit.hops, now
            )
