"""Changes to whole queues: for new settings and seeds, recrawls, retries and repairs."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

from crawler.config.settings import DEFAULTS, Settings
from crawler.config.units import parse_size
from crawler.frontier.changes import LostRecords, NewRun, Retry
from crawler.frontier.intake import Intake
from crawler.frontier.reaches import HostInfo, Reaches, family_of
from crawler.frontier.reopening import reopen
from crawler.model import LIMITS, RETRIED, Outcome, Outlinks, Recrawl
from crawler.policy import purposes
from crawler.policy.reservations import TDMREP
from crawler.store.store import Store

_TOKENS = ("agent.token", "agent.variant")
_SCOPE = ("scope.mode", "scope.include", "scope.exclude")
# When a setting changes, the URLs that it had turned away are judged again.
_JUDGED_BY = {outcome: (key,) for outcome, key in LIMITS.items() if outcome != Outcome.PORT_LIMIT} | {
    Outcome.OUT_OF_SCOPE: (*_SCOPE, "scope.media", "scope.requisites"),
    Outcome.REQUISITE_LIMIT: ("limits.max_pages", "limits.max_pages_per_site"),
    Outcome.SKIPPED_ACTION: ("scope.skip_actions",),
    Outcome.LOW_YIELD: ("scope.skip_low_yield",),
    Outcome.SKIPPED_TYPE: ("fetch.types", "scope.news"),
    Outcome.NOINDEX: ("store.noindex", *_TOKENS),
    Outcome.ROBOTS_DISALLOWED: ("robots.matching", *_TOKENS),
    Outcome.ADDRESS_REFUSED: ("network.allow",),
    Outcome.HOST_NOT_FOUND: ("network.dns",),
}
# With another of these, a parser would find other links in the same page.
_READS_OTHERWISE = {"scope.media", "scope.requisites", "scope.news", "fetch.types", *_TOKENS}
# With another of these, the same URL may give another answer, or the same answer mean something else.
_ASKS_OTHERWISE = {"agent.device", "fetch.language", "store.noindex", "fetch.types", *_TOKENS}
_RENDERS_OTHERWISE = {"agent.device", "render.viewport", *_TOKENS}


class Upkeep:
    """It holds nothing of its own, and changes only what is on disk."""

    def __init__(self, settings: Settings, store: Store, intake: Intake, reaches: Reaches) -> None:
        self._roots, self._reaches = store.roots, reaches
        self._settings, self._intake, self._templates = settings, intake, store.templates
        self._urls, self._origins, self._histories, self._meta = (
            store.urls,
            store.origins,
            store.histories,
            store.meta,
        )
        self._store = store
        self._outside, self._renderings, self._losses = store.outside, store.renderings, store.losses

    def begin_run(self, run: NewRun, now: float) -> None:
        current, default = self._settings.flat(), DEFAULTS.flat()
        before = default | self._meta.get("settings", current)
        changed = self._take_up(before, current, now, has_new_seeds=run.has_new_seeds)
        self._meta.set("adjusted", {})
        reopen(self._store, run.login_hosts, changed, now)
        self._origins.release(Outcome.PARKED, unreached=True)  # Trying these again costs their owners nothing.
        self._urls.reread_those_that_were_away()
        self._reorder(changed, run.score)
        self._doubt_copies(changed, now)
        if self._settings.fetch.max_size > parse_size(before["fetch.max_size"]):
            self._histories.queue_cut()
        self._queue_tdmreps()
        self._queue_revisits(run.recrawl, now)
        self._origins.lift_site_limit()

    def amend(self, settings: Settings, live: Mapping[str, Any], now: float, *, has_new_seeds: bool) -> None:
        """Any setting that is not among the `live` ones waits for `begin_run`."""
        self._settings = settings
        before = DEFAULTS.flat() | self._meta.get("settings", {})
        self._take_up(before, before | dict(live), now, has_new_seeds=has_new_seeds)
        self._meta.set("adjusted", self._meta.get("adjusted", {}) | dict(live))

    def _take_up(
        self, before: dict[str, Any], current: dict[str, Any], now: float, *, has_new_seeds: bool
    ) -> set[str]:
        """Judge again what the old settings and seeds had turned away. Returns the keys that have changed."""
        changed = {key for key in current.keys() | before.keys() if before.get(key) != current.get(key)}
        self._meta.set("settings", current)
        self._free(changed, now, has_new_seeds=has_new_seeds)
        self._find_links_again(changed, has_new_seeds=has_new_seeds)
        if "limits.max_depth" in changed and before["limits.max_depth"] >= DEFAULTS.limits.max_depth:
            self._shorten_paths()
        return changed

    def _free(self, changed: set[str], now: float, *, has_new_seeds: bool) -> None:
        origins = self._origins
        for outcome, keys in _JUDGED_BY.items():
            if changed.intersection(keys):
                self._urls.requeue(outcome)
                origins.release(outcome)
        if has_new_seeds:  # A new seed may be on a host that was refused or left over.
            for outcome in (Outcome.ADDRESS_REFUSED, Outcome.SITE_HOST_LIMIT, Outcome.SITE_PAGE_LIMIT):
                origins.release(outcome)
            self._urls.requeue(Outcome.OUT_OF_SCOPE)
        if has_new_seeds or "scope.mode" in changed:
            self._free_removed()
        if LIMITS[Outcome.PORT_LIMIT] in changed or has_new_seeds:
            origins.release_ports(self._settings.limits.max_ports_per_host)
        if changed.intersection(_TOKENS):
            origins.expire_robots()
        if any(key.startswith(("politeness.", "sites.")) for key in changed):
            origins.reconsider_waits(now)

    def _free_removed(self) -> None:
        """A seed that is still there may now cover what went with one that was removed."""
        self._urls.requeue(Outcome.REMOVED)
        self._origins.release_removed(lambda host: not self._is_removed(host))

    def _is_removed(self, host: str) -> bool:
        return self._reaches.reach(HostInfo.of(host)).is_removed

    def remove(self, seeds: Sequence[str]) -> None:
        sites = self._roots.remove(seeds)
        self._reaches.forget(self._settings.scope.mode)
        self._origins.hold_removed(sites, self._is_removed)

    def restore(self, seeds: Sequence[str]) -> None:
        if sites := self._roots.restore(seeds):
            self._reaches.forget(self._settings.scope.mode)
            self._outside.recall(map(family_of, sites))

    def _find_links_again(self, changed: set[str], *, has_new_seeds: bool) -> None:
        if changed.intersection(_SCOPE):
            self._outside.recall()
        may_be_wider = changed.intersection(_SCOPE) or (has_new_seeds and self._settings.scope.mode != "web")
        if changed & _READS_OTHERWISE or (may_be_wider and self._meta.get("outside_is_incomplete")):
            self._urls.reread_all()
            self._meta.set("outside_is_incomplete", False)

    def _reorder(self, changed: set[str], score: str | None) -> None:
        if score != self._meta.get("score") or "scope.focus" in changed:
            self._meta.set("score", score)
            self._urls.forget_scores(until_scored=score is not None)
            if score is not None or self._settings.scope.focus:
                self._urls.reread_all()
        elif changed & {"scope.order", "scope.skip_low_yield"}:
            self._urls.unsort()

    def _shorten_paths(self) -> None:
        """With no limit near, a URL kept the depth of the first path to it, which may not be the shortest."""
        if self._intake.minds_depth:
            self._urls.reread_all()

    def _doubt_copies(self, changed: set[str], now: float) -> None:
        """What we hold was fetched and rendered under the old settings."""
        renderings, renders = self._renderings, self._settings.render.mode != "off"
        needs_bodies = changed & {"render.mode", "scope.media", "scope.news"}
        if changed & _ASKS_OTHERWISE or (needs_bodies and not self._settings.store.bodies):
            self._histories.doubt_validators(now)
        if changed & _RENDERS_OTHERWISE:
            renderings.forget_files()
        if not renders:
            renderings.unmark_all()
        elif "render.mode" in changed:
            renderings.mark_unrendered()
        else:
            renderings.mark_shells()
        if renders and changed & {"render.max_files", "render.timeout", "fetch.max_size"}:
            renderings.mark_incomplete(None)

    def _queue_tdmreps(self) -> None:
        """For the origins whose pages were stored while that file was not being read."""
        if self._settings.reads_tdmrep and not self._meta.get("reads_tdmrep"):
            for origin, page, seed in self._origins.without_tdmrep():
                self._intake.add(Outlinks(origin + TDMREP, purposes.TDMREP, page, seed), 0)
        self._meta.set("reads_tdmrep", self._settings.reads_tdmrep)

    def _queue_revisits(self, recrawl: Recrawl | None, now: float) -> None:
        self._meta.set("recrawl", recrawl)
        if recrawl is not None:
            self._histories.enrol()
            if recrawl.all or not recrawl.follow:  # One that follows takes each as it falls due.
                self._histories.queue_nearly_due(inf if recrawl.all else now)
            self._histories.queue_sitemaps()
            for template in self._templates.holding():
                self._urls.sample(*template)

    def retry(self, retry: Retry) -> int:
        """Count the URLs that are queued again."""
        requeued = 0
        for origin in [None] if retry.host is None else self._origins.ids_of_host(retry.host):
            if not retry.outcomes and self._settings.render.mode != "off":
                requeued += self._renderings.mark_incomplete(origin)
            if not retry.outcomes or Outcome.ROBOTS_DISALLOWED in retry.outcomes:
                self._origins.expire_forbidding_robots(origin)
            for outcome in retry.outcomes or RETRIED:
                requeued += self._origins.release(outcome, origin=origin) + self._urls.requeue(outcome, origin)
        return requeued

    def give_up(self, lost: LostRecords) -> int:
        return sum(self._losses.give_up(name, offsets) for name, offsets in lost.offsets.items())
