"""The way in. Each URL goes to one of three places: its origin's queue, another shard, or the links outside."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import filterfalse
from math import inf
from typing import NamedTuple

from crawler.cache import BUSY_HOSTS, Cache
from crawler.config.settings import DEFAULTS, Settings
from crawler.frontier.reaches import HostInfo, Reaches, family_of
from crawler.frontier.referrers import Referrers
from crawler.model import Band, Outcome, Outlinks, Parser, Purpose, ScopeRule, Source, Visit
from crawler.policy import domains, media, news, purposes, scope, scores, urls
from crawler.policy.admission import Admission
from crawler.policy.scores import Score
from crawler.store.roots import Arrival
from crawler.store.store import Store

_RECALL_STEP = 2000
_MOST_OPEN = 2 * BUSY_HOSTS


class NewRoot(NamedTuple):
    """A seed of this shard, or a URL that a seed has led to."""

    url: str
    info: HostInfo
    links: Outlinks  # Says what led to it. Its own `urls` do not count.
    due: float = 0.0


@dataclass(slots=True)
class _Destination:
    """What is cached of an origin that links lead to."""

    info: HostInfo
    shard: int
    id: int | None = None


class Intake:
    """Owns the caches of origins that links lead to, and is the only one to create origins and roots."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        admission: Admission,
        reaches: Reaches,
        referrers: Referrers,
        score: Score | None,
    ) -> None:
        self._score, self._focus = score, settings.scope.focus
        self._with_repeats = store.urls.origins_with_links_from_repeats()
        self._admission, self._reaches, self._referrers = admission, reaches, referrers
        self._urls, self._origins, self._roots = store.urls, store.origins, store.roots
        self._outside, self._outbox, self._meta = store.outside, store.outbox, store.meta
        self._histories, self._wants_requisites = store.histories, settings.scope.requisites
        self._shard, self._shards = store.shard, store.shards
        self._types = settings.fetch.types
        self.has_files: bool = self._meta.get("has_subresources", False)  # Any that are stored and not read.
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self._is_web = settings.scope.mode == "web"
        self._most_ports = settings.limits.max_ports_per_host
        # Finding a known URL by a shorter path costs a look at its row, and matters only near a limit.
        self.minds_depth = settings.limits.max_depth < DEFAULTS.limits.max_depth
        self._destinations: Cache[str, _Destination] = Cache(BUSY_HOSTS)
        self._open_origins: dict[str, int] = {}  # Those that take any ordinary link as it is, with their ids.

    def add(self, links: Outlinks, now: float) -> None:
        found = links.urls.split("\n")
        is_plain = self._takes_plain_links and links.purpose is purposes.LINK and links.source is Source.PAGE
        if is_plain and links.band is None and not (links.dates or links.anchors):
            found = self._add_plain(found, links)
        if found:
            self._add_any(found, links, now)

    def _add_plain(self, found: list[str], links: Outlinks) -> list[str]:
        """Take the ordinary links whose origin is known to be wholly in or out of scope. Return the rest."""
        open_origins, may_cover, is_alone = self._open_origins, self._reaches.may_cover, self._shards == 1
        origins, targets, outside, rest = [], [], [], []
        for url in found:
            slash = url.index("/", 8)
            if origin := open_origins.get(url[:slash]):
                origins.append(origin)
                targets.append(url[slash:])
            elif is_alone and not may_cover(family := family_of(urls.host_of(url))):
                outside.append((family, url))
            else:
                rest.append(url)
        if targets:
            self._urls.add(origins, targets, links)
        if outside:
            self._outside.add(outside, self._urls.source_of(links), links)
        return rest

    def _add_any(self, found: list[str], links: Outlinks, now: float) -> None:
        dates = dict(zip(found, links.dates.split("\n"), strict=True)) if links.dates else {}
        anchors: defaultdict[str, list[str]] = defaultdict(list)
        for url, anchor in zip(found, links.anchors.split("\n"), strict=True) if links.anchors else ():
            anchors[url].append(anchor)
        by_origin: defaultdict[str, list[str]] = defaultdict(list)
        for url in found:
            slash = url.index("/", 8)
            by_origin[url[:slash]].append(url[slash:])
        is_link = links.purpose.scope_rule is ScopeRule.IN_SCOPE
        outside: list[tuple[int, str]] = []
        elsewhere: defaultdict[int, list[str]] = defaultdict(list)
        for origin, targets in by_origin.items():
            if (destination := self._destinations.get(origin)) is None:
                family = family_of(urls.host_of(origin))
                if is_link and self._shards == 1 and not self._reaches.may_cover(family):
                    outside += [(family, origin + target) for target in targets]
                    continue
                destination = self._destination(origin)
            if destination.shard != self._shard:
                elsewhere[destination.shard] += [origin + target for target in targets]
            elif purposes.is_seed(links.purpose):
                self.add_roots(NewRoot(origin + target, destination.info, links) for target in targets)
            elif refused := self._add_here(origin, destination, targets, links, dates, anchors, now):
                family = family_of(destination.info.host)
                outside += [(family, origin + target) for target in refused]
        if outside and links.purpose.may_be_page:
            self._outside.add(outside, self._urls.source_of(links), links)
        for shard, theirs in elsewhere.items():
            their_dates = "\n".join([dates[url] for url in theirs]) if dates else ""
            their_anchors = "\n".join([anchors[url].pop() for url in theirs]) if anchors else ""
            self._outbox.add(
                shard, links._replace(urls="\n".join(theirs), dates=their_dates, anchors=their_anchors)
            )

    @property
    def _takes_plain_links(self) -> bool:
        """Is there nothing to do for an ordinary link in scope but to queue it?"""
        return not (self.has_files or self.minds_depth or self._is_web or self._score or self._focus)

    def _destination(self, origin: str) -> _Destination:
        if (destination := self._destinations.get(origin)) is None:
            info = HostInfo.of(urls.endpoint(origin)[0])
            destination = _Destination(info, domains.slot_owner(info.slot, self._shards))
            self._destinations.put(origin, destination)
        return destination

    def _add_here(
        self,
        origin: str,
        destination: _Destination,
        targets: list[str],
        links: Outlinks,
        dates: Mapping[str, str],
        anchors: Mapping[str, list[str]],
        now: float,
    ) -> list[str]:
        """Queue those of an origin's targets that are in scope, and return the rest."""
        reach, refused = self._reaches.reach(destination.info), []
        is_all_in_scope = "" in reach.prefixes and not self._admission.has_patterns
        if not is_all_in_scope:
            objection = self._admission.scope_objection
            refused = [each for each in targets if objection(origin + each, links.purpose, links.via, reach)]
            targets = list(filterfalse(set(refused).__contains__, targets))
        if targets:
            origin_id = destination.id or self._create(origin, destination, now)
            its_dates = [dates[origin + target] for target in targets] if dates else []
            self._queue(origin_id, targets, links, its_dates, now)
            self._note_open(origin, origin_id, is_open=is_all_in_scope and origin_id not in self._with_repeats)
            if (
                (self._score or self._focus)
                and links.purpose in (purposes.LINK, purposes.MEDIA)
                and not links.hops
            ):
                found = [(origin + each, anchors[origin + each].pop() if anchors else "") for each in targets]
                its_scores = scores.of_links(found, links, self._focus, self._score)
                self._urls.set_scores(origin_id, zip(targets, its_scores, strict=True), links.purpose)
            if self._is_web and links.via and links.purpose is purposes.LINK:
                self._referrers.add(
                    destination.info, domains.registered(urls.host_of(links.via), only_icann=True)
                )
        return refused

    def _note_open(self, origin: str, origin_id: int, *, is_open: bool) -> None:
        if len(self._open_origins) >= _MOST_OPEN:
            self._open_origins.clear()
        if is_open:
            self._open_origins[origin] = origin_id
        else:
            self._open_origins.pop(origin, None)

    def _queue(self, origin: int, targets: list[str], links: Outlinks, dates: list[str], now: float) -> None:
        purpose = links.purpose
        if purpose is purposes.LINK and not self.has_files:  # Then there is nothing to take over.
            self._urls.add([origin] * len(targets), targets, links)
        elif purpose is purposes.REQUISITE:
            self._urls.add_requisites(origin, targets, links)
            self._histories.queue_requisites(origin, targets, now)
        else:
            self._urls.add_or_take_over(origin, targets, links, self._types)
            if purpose is purposes.LINK and self._wants_requisites:
                self._urls.mark_linked(origin, targets)
        if purpose.parser in (Parser.FILE, Parser.REQUISITE) and not self.has_files:
            self.has_files = True
            self._meta.set("has_subresources", True)
        if not purpose.may_be_page:
            self._origins.lift_site_limit(origin)
        if links.source is Source.REPEAT:
            self._with_repeats.add(origin)
        elif purpose is purposes.LINK and (links.source is Source.SITEMAP or origin in self._with_repeats):
            self._urls.upgrade_source(origin, targets, links.source)
        if links.band is Band.NEWS:  # A date of publication is no promise about the last change.
            published = dates or [""] * len(targets)
            priorities = [news.priority(date, now) for date in published]
            self._urls.hasten(origin, links.band, zip(targets, priorities, strict=True))
        elif dates:
            self._urls.set_lastmods(origin, [each for each in zip(targets, dates, strict=True) if each[1]])
        if links.band is Band.FEED or links.band is Band.WANTED:  # The latter is where a wanted link redirects.
            priority = 0 if links.band is Band.FEED else -inf
            self._urls.hasten(origin, links.band, ((target, priority) for target in targets))
        if self.minds_depth and purpose.may_be_page:
            self._urls.shorten(origin, targets, links)

    def note_finished(self, visit: Visit, outcome: Outcome, media_type: str = "") -> None:
        """A URL that is both a requisite and a link has had its visit as one. It may need one as the other."""
        if not self._wants_requisites:
            return
        if visit.purpose is not purposes.REQUISITE:
            self._urls.reconcile(visit, outcome)
        elif outcome in (Outcome.REDIRECTED, Outcome.REQUISITE_LIMIT) or (
            outcome == Outcome.RESOURCE and media.wanted(media_type, self._types)
        ):
            self._urls.requeue_if_linked(visit.id)

    def origin_id(self, origin: str, now: float) -> int:
        """Of an origin of this shard, which is created if need be."""
        destination = self._destination(origin)
        return destination.id or self._create(origin, destination, now)

    def _create(self, origin: str, destination: _Destination, now: float) -> int:
        info = destination.info
        if (origin_id := self._origins.id_of(origin)) is None:
            # Following links to every port of a host would be a port scan.
            is_odd = urls.endpoint(origin)[1] not in (80, 443)
            is_over = is_odd and len(self._origins.ids_of_host(info.host, self._most_ports)) == self._most_ports
            state = Outcome.PORT_LIMIT if is_over else Outcome.QUEUED
            site = self._reaches.reach(info).site
            origin_id = self._origins.create(origin, info.host, info.slot, site, state, now)
        destination.id = origin_id
        return origin_id

    def is_removed(self, seed: str) -> bool:
        return self._roots.is_removed(seed)

    def will_queue(self, url: str, purpose: Purpose, via: str | None) -> bool:
        """Would this URL be queued in this shard?"""
        destination = self._destination(urls.split(url)[0])
        if destination.shard != self._shard:
            return False
        return not self._admission.scope_objection(url, purpose, via, self._reaches.reach(destination.info))

    def add_roots(self, roots: Iterable[NewRoot]) -> None:
        """Queue each, and widen the scope to it. Links that were outside until now are then recalled."""
        families: set[int] = set()
        self._roots.add(self._arrival(root, families) for root in roots)
        self._outside.recall(families)

    def _arrival(self, new: NewRoot, families: set[int]) -> Arrival:
        url, info, links, due = new
        root = scope.root_of(url, info.host, info.domain, links.seed if links.hops else None)
        if self._reaches.note_root(root._replace(is_removed=self._roots.is_removed(links.seed)), info.slot):
            families.add(family_of(info.host))
        is_abroad = links.hops > 0 and domains.registered(urls.host_of(links.seed)) != info.domain
        origin, target = urls.split(url)
        where = (origin, target, urls.url_key(target), urls.endpoint(origin)[1], info.slot)
        return (*root[:5], links.seed, links.via, links.purpose.code, links.hops, is_abroad, *where, due)

    def forward(self, visit: Visit, target: str, purpose: Purpose, hops: int, now: float) -> None:
        """Send on to `target` every seed that had ended at this visit. It joins the scope."""
        info = self._destination(visit.origin).info
        for seed in self._roots.move(domains.site_of(info.host, info.domain), visit.url):
            self.add(Outlinks(target, purpose, visit.url, seed, 0, hops), now)

    def recall(self, now: float, steps: int) -> None:
        """Go on reading through the links outside, for those that the scope has since taken in."""

        def is_wanted(url: str, purpose: Purpose) -> bool:
            may_be = purpose.scope_rule is ScopeRule.ANY_HOST or self._reaches.may_cover(
                family_of(urls.host_of(url))
            )
            return may_be and self.will_queue(url, purpose, None)

        for links in self._outside.take(is_wanted, steps * _RECALL_STEP):
            self.add(links, now)
