"""The part of getting ready that is done at each shard, on the machine that holds it."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from math import inf

from crawler import clock
from crawler.config.settings import DEFAULTS, Settings
from crawler.config.units import parse_size
from crawler.frontier.intake import Intake, Place
from crawler.model import LIMITS, RETRIED, Kind, Links, Outcome, Recrawl
from crawler.policy.reservations import TDMREP
from crawler.store.folder import Folder, Manifest
from crawler.store.shards import own_database
from crawler.store.state import State

Planting = tuple[str, Place, bool, int]  # A seed, its host's place, whether it was bare, and its line.

_TOKENS = ("agent.token", "agent.variant")
# When a setting changes, the URLs that it had turned away are judged again.
_JUDGED_BY = {outcome: (key,) for outcome, key in LIMITS.items() if outcome != Outcome.PORT_LIMIT} | {
    Outcome.OUT_OF_SCOPE: ("scope.mode", "scope.include", "scope.exclude", "scope.media"),
    Outcome.SKIPPED_ACTION: ("scope.skip_actions",),
    Outcome.SKIPPED_TYPE: ("fetch.types", "scope.news"),
    Outcome.NOINDEX: ("store.noindex", *_TOKENS),
    Outcome.ROBOTS_DISALLOWED: ("robots.matching", *_TOKENS),
    Outcome.ADDRESS_REFUSED: ("network.allow",),
    Outcome.HOST_NOT_FOUND: ("network.dns",),
}
_REDISCOVER = {*_JUDGED_BY[Outcome.OUT_OF_SCOPE], *_JUDGED_BY[Outcome.SKIPPED_TYPE], *_TOKENS}
# With another of these, the same URL may give another answer, or the same answer mean something else.
_ASKS_OTHERWISE = {"agent.device", "fetch.language", "store.noindex", "fetch.types", *_TOKENS}
_RENDERS_OTHERWISE = {"agent.device", "render.viewport", "render.mobile", *_TOKENS}


class Setup:
    """Nothing that it does counts until `finish` or `retry`."""

    def __init__(self, folder: Folder, manifest: Manifest, shard: int, *, create: bool = False) -> None:
        self._settings = manifest.in_force()
        if create:
            folder.clear_false_start(shard, manifest.shards)
        else:
            own_database(folder, manifest, shard)
        with ExitStack() as stack:
            self._state = state = stack.enter_context(State.open(folder, shard, manifest.shards))
            state.set("crawl", manifest.id)
            self._intake = Intake(self._settings, state)
            self._roots = state.roots.count()
            self._stack = stack.pop_all()

    def stranger(self, seeds: Sequence[Planting]) -> str | None:
        """The first host that is of none of the crawl's own sites."""
        return next((place.host for _, place, _, _ in seeds if not self._intake.reach(place).own), None)

    def add_seeds(self, seeds: Sequence[Planting]) -> None:
        # Long overdue, and in the order of the list: its first sites may be its most wanted.
        self._intake.add_roots(
            (url, place, Links((), None, url, 0, Kind.BARE_SEED if bare else Kind.SEED), line / 1e6)
            for url, place, bare, line in seeds
        )

    def has_new_seeds(self) -> bool:
        return self._state.roots.count() > self._roots

    def has_revisits(self) -> bool:
        return self._state.histories.any_queued()

    def finish(self, recrawl: Recrawl | None, *, seeded: bool, resumes: bool) -> None:
        """If it `resumes` a recrawl that was stopped, the changes that they find count as one run's."""
        if not resumes:
            self._state.set("changes_since", clock.now())
        self._state.begin_run(self._settings, clock.now())
        _reconsider(self._state, self._settings, seeded=seeded)
        self._queue_tdmreps()
        _queue_revisits(self._state, recrawl)
        self._state.commit()

    def _queue_tdmreps(self) -> None:
        """For the origins whose pages were stored while that file was not being read."""
        state, wanted = self._state, self._settings.reads_tdmrep
        if wanted and not state.get("reads_tdmrep"):
            for origin, page, seed in state.origins.without_tdmrep():
                self._intake.admit(Links([origin + TDMREP], page, seed, 0, Kind.RESOURCE), 0)
        state.set("reads_tdmrep", wanted)

    def retry(self, outcomes: Sequence[str], host: str | None) -> int:
        state, requeued = self._state, 0
        for origin in [None] if host is None else state.origins.ids_of_host(host):
            requeued += 0 if outcomes else _render_again(state, self._settings, origin)
            if not outcomes or Outcome.ROBOTS_DISALLOWED in outcomes:
                state.origins.expire_forbidding_robots(origin)
            for outcome in outcomes or RETRIED:
                requeued += state.origins.release(outcome, origin=origin) + state.urls.requeue(outcome, origin)
        state.commit()
        return requeued

    def forget_records(self, lost: Mapping[str, Sequence[int]]) -> int:
        requeued = 0
        for name, offsets in lost.items():
            requeued += self._state.archive.forget(name, offsets)
            self._state.archive.drop_if_missing(name)
        self._state.commit()
        return requeued

    def close(self) -> None:
        self._stack.close()


def _reconsider(state: State, settings: Settings, *, seeded: bool) -> None:
    """Free what the settings that a shard last ran with had held back."""
    current = settings.flat()
    default = DEFAULTS.flat()
    before = state.get("settings", current)
    changed = {key for key, value in current.items() if before.get(key, default[key]) != value}
    state.set("settings", current)
    for outcome, keys in _JUDGED_BY.items():
        if changed.intersection(keys):
            state.urls.requeue(outcome)
            state.origins.release(outcome)
    if seeded:  # A new seed may be on a host that was refused or left over.
        state.origins.release(Outcome.ADDRESS_REFUSED)
        state.origins.release(Outcome.SITE_HOST_LIMIT)
        state.origins.release(Outcome.SITE_PAGE_LIMIT)
    if LIMITS[Outcome.PORT_LIMIT] in changed or seeded:
        state.origins.release_ports(settings.limits.max_ports_per_host)
    if changed & _REDISCOVER or (seeded and settings.scope.mode != "web"):
        state.urls.reread_all()
    _reconsider_copies(state, settings, changed)
    if settings.fetch.max_size > parse_size(before.get("fetch.max_size", default["fetch.max_size"])):
        state.histories.queue_cut()
        state.histories.lift_site_limits()
    if changed & {*_TOKENS}:
        state.origins.expire_robots()
    state.urls.reread_those_that_were_away()
    if any(key.startswith("politeness.") for key in changed):
        state.origins.reconsider_waits(clock.now())
    state.origins.release(Outcome.PARKED, unreached=True)  # Trying these again costs their owners nothing.


def _reconsider_copies(state: State, settings: Settings, changed: set[str]) -> None:
    """What we hold was fetched and rendered under the old settings."""
    needs_bodies = changed & {"render.mode", "scope.media", "scope.news"}
    if changed & _ASKS_OTHERWISE or (needs_bodies and not settings.store.bodies):
        state.histories.doubt_validators(clock.now())
    if changed & _RENDERS_OTHERWISE:
        state.renderings.forget_files()
    if "render.mode" in changed:
        (state.renderings.unmark_all if settings.render.mode == "off" else state.renderings.mark_unrendered)()
    elif settings.render.mode != "off":
        state.renderings.mark_shells()
    if changed & {"render.max_files", "render.timeout", "fetch.max_size"}:
        _render_again(state, settings)


def _render_again(state: State, settings: Settings, origin: int | None = None) -> int:
    return 0 if settings.render.mode == "off" else state.renderings.mark_incomplete(origin)


def _queue_revisits(state: State, recrawl: Recrawl | None) -> None:
    state.set("recrawl", recrawl)
    if recrawl is not None:
        state.histories.enrol()
        if recrawl.all or not recrawl.follow:  # One that follows takes each as it falls due.
            state.histories.queue_nearly_due(inf if recrawl.all else clock.now())
        state.histories.queue_sitemaps()
        state.histories.lift_site_limits()
