"""An origin's queue: finding the next URL that may be fetched, and closing the account of each."""

from crawler.config.settings import Settings
from crawler.frontier.hosts import Host, Hosts
from crawler.frontier.intake import Intake
from crawler.frontier.robots import RobotsCache
from crawler.model import Kind, Links, Outcome, Visit
from crawler.policy import news, reservations, robots, screening, urls
from crawler.policy.reservations import TDMREP
from crawler.store.origins import AFTER_A_PAGE, Origin
from crawler.store.state import State

SITEMAP_EVERY = 5
_GUESSED_SITEMAP = "/sitemap.xml"
_EFFORT = 10_000  # One step may set aside 100 URLs, or fewer if the rules are costly to match.
_NO_ANSWER = frozenset(
    {
        Outcome.CONNECTION_FAILED,
        Outcome.TLS_FAILED,
        Outcome.TIMED_OUT,
        Outcome.CONNECTION_LOST,
        Outcome.BAD_RESPONSE,
    }
)


class Queues:
    def __init__(
        self, settings: Settings, state: State, intake: Intake, hosts: Hosts, cache: RobotsCache
    ) -> None:
        self._settings = settings
        self._first_match = settings.robots.first
        self._state = state
        self._intake = intake
        self._hosts = hosts
        self._cache = cache
        self._reads_tdmrep = settings.reads_tdmrep
        self.late_tdmreps: set[int] = set()  # Origins that have given a page, and have yet to give that file.

    def advance(self, host: Host, origin: Origin, now: float, *, full: bool = False) -> bool:
        """Look for the origin's next `head`. False if its queue is empty.

        With True and no head, a long run of URLs is being set aside, and others get a turn meanwhile.
        With `full`, there is no room for another page.
        """
        effort, histories = 0, self._state.histories
        if full and origin.head is not None and not origin.head.needs_no_room:
            origin.head = None
        while origin.head is None and effort < _EFFORT:
            visit = self._next(host, origin, full)
            if visit is None:
                return False
            effort += 100
            if visit.was and self._may_wait(visit, now, full):
                histories.put_off(visit, now)
                continue
            outcome, detail = self._screen(host, origin, visit), None
            if outcome is None and origin.robots.digest and now < origin.robots.expires:
                rules = self._cache.rules(origin.robots.digest)
                effort += rules.cost
                allowed, line = rules.check(visit.target, first_match=self._first_match)
                if not allowed:
                    outcome, detail = Outcome.ROBOTS_DISALLOWED, f"robots.txt, line {line}"
                elif origin.tdmrep_asked != AFTER_A_PAGE and self._ask_for_tdmrep(origin, visit, now):
                    continue
            if outcome is None:
                origin.head = visit
                continue
            if visit.was:  # What was fetched under the rules of its day is kept.
                histories.put_off(visit, now)
                continue
            self.settle(host, origin, visit, outcome, now, detail)
            if outcome == Outcome.NO_HTTPS:
                self._intake.forward(visit, "http" + visit.url.removeprefix("https"), now, hop=False)
            elif outcome == Outcome.WWW_ONLY:
                www = visit.url.replace("://", "://www.", 1)
                self._intake.forward(visit, www, now, hop=False, kind=Kind.BARE_SEED)
        return True

    def _may_wait(self, revisit: Visit, now: float, full: bool) -> bool:
        if revisit.kind == Kind.RESOURCE:  # It is checked when a page asks for it. None may ever again.
            return revisit.rank > 0
        return (full and not revisit.needs_no_room) or self._state.histories.rests_on_lies(revisit, now)

    def _next(self, host: Host, origin: Origin, full: bool) -> Visit | None:
        """Revisits and first visits take turns, so that neither starves the other, once the urgent are done."""
        first = self._state.urls.first_resource(origin.id, origin.url) if full else self._next_new(host, origin)
        if not self._state.histories.any:
            return first
        # One sitemap comes at the very start, since it says what has changed.
        sitemaps_turn = not host.has_visited or host.since_sitemap >= SITEMAP_EVERY - 1
        again = self._state.histories.head(origin.id, origin.url, sitemaps_turn=sitemaps_turn)
        if first is None or again is None:
            return first or again
        if min(first.rank, again.rank) < 1:
            return min(first, again, key=lambda visit: visit.rank)
        return first if host.turns % 2 else again

    def _next_new(self, host: Host, origin: Origin) -> Visit | None:
        head = self._state.urls.head
        visit = head(origin.id, origin.url)
        if visit and visit.kind == Kind.LINK and host.since_sitemap >= SITEMAP_EVERY - 1:
            if sitemap := head(origin.id, origin.url, sitemaps_only=True):
                return sitemap
            host.since_sitemap = 0  # None waits. Look again at the next one's turn.
        return visit

    def _screen(self, host: Host, origin: Origin, visit: Visit) -> Outcome | None:
        if visit.kind == Kind.BARE_SEED and not origin.robots.digest and origin.robots.failure in _NO_ANSWER:
            return Outcome.NO_HTTPS
        if (
            visit.kind == Kind.BARE_SEED
            and not origin.robots.digest
            and origin.robots.failure == Outcome.WWW_ONLY
        ):
            return Outcome.WWW_ONLY
        if self._hosts.exclusions.excludes_page(visit.url):
            return Outcome.EXCLUDED
        if not self._intake.in_scope(visit, self._hosts.reach(host)):
            return Outcome.OUT_OF_SCOPE
        if outcome := screening.screen(visit, self._settings):
            return outcome
        path = _varied_path(visit)
        if path and self._state.urls.variants(origin.id, path) >= self._settings.limits.max_query_variants:
            return Outcome.QUERY_LIMIT
        return None

    def settle(
        self,
        host: Host,
        origin: Origin,
        visit: Visit,
        outcome: Outcome,
        now: float,
        detail: str | None = None,
        request: int | None = None,
    ) -> None:
        state = self._state
        state.urls.settle(visit, outcome, detail, request)
        if visit.kind == Kind.RESOURCE:
            state.resources.after_visit(visit.id)
            self.late_tdmreps.discard(origin.id)
        elif outcome == Outcome.FETCHED and self._ask_for_tdmrep(origin, visit, now):
            self.late_tdmreps.add(origin.id)
        if request is not None:
            host.site.visits += visit.was is None
            host.site.pages += (outcome == Outcome.FETCHED) - (visit.was == Outcome.FETCHED)
            if outcome == Outcome.FETCHED and host.fruitful != visit.seed:
                host.fruitful = visit.seed
                state.roots.bore_fruit(visit.seed, host.place.slot)
            state.sites.save(host.site)
            if path := _varied_path(visit):
                state.urls.count_variant(origin.id, path)
            if state.histories.any and visit.was is None:
                state.histories.enrol(visit.id)
        if outcome not in (Outcome.REDIRECTED, Outcome.CHALLENGED):
            self.probe(host, origin, visit, now, guess=outcome != Outcome.SITEMAP)

    def reserved(self, origin: Origin, target: str) -> set[str]:
        """What the site as a whole reserves of a page, against mining and training."""
        stated = self._cache.rules(origin.robots.digest).signals if origin.robots.digest else ()
        found = reservations.by_robots(stated, target) if stated else set()
        file = self._state.origins.tdmrep(origin) if self._reads_tdmrep else None
        return found | {reservations.TDM} if file and reservations.in_tdmrep(file, target) else found

    def is_guess(self, origin: Origin, visit: Visit) -> bool:
        """Is this the sitemap that we try on our own, where robots.txt names none?"""
        if visit.kind != Kind.SITEMAP or visit.hops or visit.target != _GUESSED_SITEMAP:
            return False
        return not (origin.robots.digest and self._cache.rules(origin.robots.digest).sitemaps)

    def _ask_for_tdmrep(self, origin: Origin, visit: Visit, now: float) -> bool:
        """Queue the origin's TDMRep file, once for each reading of robots.txt under which a page is fetched."""
        if not self._reads_tdmrep or origin.tdmrep_asked == origin.robots.read or origin.robots.digest is None:
            return False
        if visit.kind in (Kind.SITEMAP, Kind.RESOURCE):
            return False
        origin.tdmrep_asked = origin.robots.read
        self._state.origins.save(origin, active=True)
        if not self._cache.rules(origin.robots.digest).check(TDMREP, first_match=self._first_match).allowed:
            return False
        self._intake.admit(Links([origin.url + TDMREP], visit.url, visit.seed, 0, Kind.RESOURCE), now)
        self._state.urls.ask_again(origin.id, TDMREP)
        return True

    def probe(self, host: Host, origin: Origin, visit: Visit, now: float, *, guess: bool = True) -> None:
        """Queue an origin's sitemaps, once we know that it does more than redirect."""
        if origin.probed or origin.robots.digest is None or visit.kind in (Kind.SITEMAP, Kind.RESOURCE):
            return
        reach = self._hosts.reach(host)
        if reach.guest:
            return
        origin.probed = True
        self._state.origins.save(origin, active=True)
        source = origin.url + robots.PATH
        named = [
            url
            for href in self._cache.rules(origin.robots.digest).sitemaps
            if (url := urls.resolve(href, source))
        ]
        early = self._settings.scope.news
        if named:
            self._intake.admit(Links(named, source, visit.seed, 1, Kind.SITEMAP), now)
            if early:
                self._intake.admit(
                    Links(news.promising(named), source, visit.seed, 1, Kind.SITEMAP, early=True), now
                )
        elif guess:
            self._intake.admit(
                Links([origin.url + _GUESSED_SITEMAP], visit.url, visit.seed, 1, Kind.SITEMAP, early=early), now
            )


def _varied_path(visit: Visit) -> str | None:
    """The path of a link that counts as one of that path's variants."""
    if visit.kind != Kind.LINK or visit.was or ("?" not in visit.target and ";" not in visit.target):
        return None
    return visit.target.partition("?")[0].partition(";")[0]
