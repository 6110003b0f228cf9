"""The way in: every seed and link is judged against the scope, and recorded once by its own shard."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat, starmap

from crawler.config.settings import DEFAULTS, Settings
from crawler.memo import Memo
from crawler.model import Kind, Links, Outcome, Visit
from crawler.policy import domains, news, reputation, scope, urls
from crawler.policy.scope import Reach, Root
from crawler.store.roots import Arrival
from crawler.store.state import State


@dataclass(slots=True)
class Place:
    """Where a host stands: worked out once, since that takes the suffix list and the scope's roots."""

    host: str
    domain: str
    slot: int
    id: int | None = None  # Of the origin that it is cached for.
    reach: Reach | None = None
    epoch: int = 0

    @classmethod
    def of(cls, host: str) -> "Place":
        domain = domains.registered(host)
        return cls(host, domain, domains.slot_of(domain))


class Intake:
    def __init__(self, settings: Settings, state: State) -> None:
        self._state = state
        self._mode = settings.scope.mode
        self._filter = scope.Filter(settings.scope)
        self._types = settings.fetch.types
        self._most_ports = settings.limits.max_ports_per_host
        # Finding a known URL by a shorter path costs a look at its row, and matters only near a limit.
        self.minds_depth = settings.limits.max_depth < DEFAULTS.limits.max_depth
        self._places: Memo[str, Place] = Memo(25_000)
        self._roots: Memo[str, dict[Root, None]] = Memo(10_000)
        self._referrers: Memo[str, int] = Memo(50_000)
        self._epochs = [0] * domains.SLOTS  # A new root outdates the reaches in its slot.
        self.arrivals = 0  # Goes up whenever a queue may have gained work.

    def admit(self, links: Links, now: float) -> None:
        groups: defaultdict[str, list[tuple[str, str | None]]] = defaultdict(list)
        for url, lastmod in zip(links.urls, links.lastmods or repeat(None), strict=False):
            if (
                self._filter.empty
                or links.kind >= Kind.SEED
                or self._filter.passes(url, way_in=links.kind != Kind.LINK)
            ):
                slash = url.index("/", 8)
                groups[url[:slash]].append((url[slash:], lastmod))
        state = self._state
        elsewhere: defaultdict[int, list[tuple[str, str | None]]] = defaultdict(list)
        referrer = None
        if self._mode == "web" and links.via and links.kind == Kind.LINK:
            referrer = domains.registered(urls.host_of(links.via), only_icann=True)
        for origin, found in groups.items():
            place = self._place(origin)
            if (shard := domains.slot_owner(place.slot, state.shards)) != state.shard:
                elsewhere[shard] += [(origin + target, lastmod) for target, lastmod in found]
            elif links.kind >= Kind.SEED:
                self.add_roots((origin + target, place, links, 0) for target, _ in found)
            else:
                self._add(origin, found, place, links, now)
                if referrer:
                    self._add_referrer(place, referrer)
        for shard, found in elsewhere.items():
            theirs, lastmods = zip(*found, strict=True)
            state.outbox.add(shard, links._replace(urls=theirs, lastmods=lastmods if links.lastmods else ()))

    def _place(self, origin: str) -> Place:
        return self._places.get(origin) or self._places.put(origin, Place.of(urls.endpoint(origin)[0]))

    def _origin_id(self, origin: str, place: Place, site: str, due: float) -> int:
        origins = self._state.origins
        place.id = place.id or origins.id_of(origin)
        if place.id is None:
            # Following links to every port of a host would be a port scan.
            limited = urls.endpoint(origin)[1] not in (80, 443)
            over = limited and len(origins.ids_of_host(place.host, self._most_ports)) == self._most_ports
            state = Outcome.PORT_LIMIT if over else Outcome.QUEUED
            place.id = origins.create(origin, place.host, place.slot, site, state, due)
        return place.id

    def ensure_origin(self, origin: str, now: float) -> None:
        place = self._place(origin)
        self._origin_id(origin, place, self.reach(place).site, now)

    def _add(
        self, origin: str, found: list[tuple[str, str | None]], place: Place, links: Links, now: float
    ) -> None:
        reach = self.reach(place)
        # A site may keep its sitemaps and media anywhere. What sitemaps list is judged like any link.
        if links.kind == Kind.LINK and "" not in reach.prefixes:
            found = [entry for entry in found if reach.covers(entry[0])]
            if not found:
                return
        origin_id = self._origin_id(origin, place, reach.site, now)
        targets, lastmods = zip(*found, strict=True)
        # A date of publication is no promise about the last change.
        added = self._state.urls.add(
            origin_id, targets, [None] * len(found) if links.early else lastmods, links
        )
        if links.early:
            self._state.urls.promote(
                origin_id, ((target, news.rank(links.kind, date, now)) for target, date in found)
            )
        if self.minds_depth and added < len(targets):
            self._state.urls.shorten(origin_id, targets, links)
        if self._state.resources.any and added < len(targets) and links.kind == Kind.LINK:
            self._state.resources.link(origin_id, targets, links.depth, self._types)
        self.arrivals += 1

    def add_roots(self, found: Iterable[tuple[str, Place, Links, float]]) -> None:
        """Queue seeds of this shard, or URLs that seeds have led to. With each comes the time it is due."""
        self._state.roots.add(starmap(self._arrival, found))

    def _arrival(self, url: str, place: Place, links: Links, due: float) -> Arrival:
        _, via, seed, _, kind, hops = links[:6]
        root = scope.root_of(url, place.host, place.domain, seed if hops else None)
        known = self._roots.get(root.site)
        if known is None or root.under(self._mode) not in known:
            self._epochs[place.slot] += 1
        if known is not None:
            known[root.under(self._mode)] = None
        self.arrivals += 1
        abroad = hops > 0 and domains.registered(urls.host_of(seed)) != place.domain
        origin, target = urls.split(url)
        where = (origin, target, urls.fingerprint(target), urls.endpoint(origin)[1], place.slot)
        return (*root, seed, via, int(kind), hops, abroad, *where, due)

    def forward(
        self, visit: Visit, target: str, now: float, *, hop: bool = True, kind: Kind = Kind.SEED
    ) -> None:
        """Send on to `target` every seed that had ended at this visit. It joins the scope."""
        place = self._place(visit.origin)
        for seed in self._state.roots.move(domains.site_of(place.host, place.domain), visit.url):
            self.admit(Links([target], visit.url, seed, 0, kind, visit.hops + hop), now)

    def reach(self, place: Place) -> Reach:
        if place.reach is None or place.epoch != self._epochs[place.slot]:
            roots = (
                root for site in domains.lineage(place.host, place.domain) for root in self._roots_of(site)
            )
            place.reach = scope.reach_of(place.host, place.domain, roots, self._mode)
            place.epoch = self._epochs[place.slot]
        return place.reach

    def _roots_of(self, site: str) -> dict[Root, None]:
        if (known := self._roots.get(site)) is not None:
            return known
        return self._roots.put(site, {root.under(self._mode): None for root in self._state.roots.of_site(site)})

    def in_scope(self, visit: Visit, reach: Reach, *, as_page: bool = False) -> bool:
        """Asked again just before a fetch, since the scope may have narrowed while the URL waited."""
        is_link = as_page or visit.kind == Kind.LINK
        return (not is_link or reach.covers(visit.target)) and self._filter.passes(
            visit.url, way_in=not is_link
        )

    def covers(self, visit: Visit) -> bool:
        return self.in_scope(visit, self.reach(self._place(visit.origin)), as_page=True)

    def referrers(self, domain: str) -> int:
        count = self._referrers.get(domain)
        return self._referrers.put(domain, self._state.sites.referrers(domain)) if count is None else count

    def _add_referrer(self, place: Place, referrer: str) -> None:
        # Addresses, like free subdomains, come too cheaply to count.
        if domains.is_address(referrer) or domains.is_within(place.domain, referrer):
            return
        if (count := self.referrers(place.domain)) < reputation.MOST_REFERRERS:
            self._referrers.put(
                place.domain, count + self._state.sites.add_referrer(place.domain, referrer, place.slot)
            )
