"""Getting a crawl folder ready to run: its settings, its shards and its seeds."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from math import inf

from crawler import clock
from crawler.config import layers
from crawler.config.layers import Given
from crawler.config.settings import DEFAULTS, Settings
from crawler.errors import UsageError
from crawler.extract.seeds import Seed
from crawler.frontier.intake import Intake, Place
from crawler.model import FAILURES, LIMITS, Kind, Links, Outcome, Recrawl
from crawler.policy import domains
from crawler.render import browser
from crawler.store import exclusions, reshard, upgrade
from crawler.store.folder import Folder, Manifest
from crawler.store.state import State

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
_BATCH = 100_000
_LONG, _SHORT = DEFAULTS.politeness.default_delay, DEFAULTS.politeness.min_delay
_USUAL_DELAYS = {"default_delay": _LONG, "popular_delay": _LONG, "min_delay": _SHORT, "ip_delay": _SHORT}


def settings_for(folder: Folder, given: Sequence[Given]) -> Settings:
    with folder.errors():
        manifest = folder.read()
    return layers.resolve(manifest.settings if manifest else {}, given)


@contextmanager
def prepared(
    folder: Folder,
    given: Sequence[Given],
    seeds: Iterable[Seed],
    tell: Callable[[str], None],
    recrawl: Recrawl | None = None,
) -> Iterator[Settings]:
    """Lock the folder, and bring it up to date with this call. If the call is refused, nothing changes."""
    if recrawl is not None:
        folder.require()
    settings = settings_for(folder, given)
    if settings.scope.mode == "web" and settings.agent.contact is None:
        raise UsageError("scope web needs --contact: a URL or e-mail address where site owners can reach you")
    if settings.render.mode != "off":
        browser.find(settings.render)
    exclusions.check(exclusions.paths_of(folder, settings))
    seeds = iter(seeds)
    first = next(seeds, None)
    if first is None and folder.read() is None:
        raise UsageError(f"no seeds, and no crawl to resume in {folder.path}: give URLs, or --seeds FILE")
    with folder.locked(), folder.errors():
        settings = settings_for(folder, given)
        stored = folder.read()
        if stored is None and folder.state(1).parent.exists():
            _clear_false_start(folder)
        manifest = _update(folder, stored, settings, given, chain([first] if first else [], seeds), recrawl)
        if manifest.shards != settings.run.workers:
            tell(f"Moving the state from {manifest.shards} to {settings.run.workers} workers.")
            manifest = reshard.reshard(folder, manifest, settings.run.workers)
        reshard.discard_unused(folder, manifest)
        yield settings


def _clear_false_start(folder: Folder) -> None:
    """State with no manifest is what a first call leaves if it is cut off while it loads its seeds."""
    if (folder.path / "warc").exists():
        raise UsageError(
            f"{folder.path} holds a crawl whose crawl.json is missing: restore it, or use another --dir"
        )
    for path in folder.state(1).parent.glob("of-*"):
        shutil.rmtree(path)


def _update(
    folder: Folder,
    stored: Manifest | None,
    settings: Settings,
    given: Sequence[Given],
    seeds: Iterable[Seed],
    recrawl: Recrawl | None,
) -> Manifest:
    manifest = Manifest(stored.shards if stored else settings.run.workers, settings.differences(DEFAULTS))
    inherited = _inherited_haste(settings, given)
    if stored and inherited and settings.scope.mode == "web" != stored.settings.get("scope.mode"):
        raise UsageError(_ask_again(inherited, "scope web adds new sites"))
    with _states(folder, manifest, create=stored is None) as states:
        intakes = [Intake(settings, state) for state in states]
        roots = sum(state.roots.count() for state in states)
        _add_seeds(seeds, intakes, inherited)
        seeded = stored is not None and sum(state.roots.count() for state in states) > roots
        if stored:
            folder.write(manifest)  # First: new seeds must never meet the old delay.
        for state in states:
            _reconsider(state, settings, seeded=seeded)
            _queue_revisits(state, recrawl)
            state.commit()
    folder.write(manifest)
    return manifest


def _add_seeds(seeds: Iterable[Seed], intakes: Sequence[Intake], inherited: list[str]) -> None:
    numbered = enumerate(seeds)
    # Sorted by host, so that each index is written in a sweep rather than all over.
    while batch := sorted(islice(numbered, _BATCH), key=lambda entry: entry[1].host):
        shares: list[list[tuple[str, Place, Links, float]]] = [[] for _ in intakes]
        for line, (url, host, bare) in batch:
            place = Place.of(host)
            shard = domains.slot_owner(place.slot, len(intakes))
            if inherited and not intakes[shard].reach(place).own:
                raise UsageError(_ask_again(inherited, f"{host} is a new site"))
            # Long overdue, and in the order of the list: its first sites may be its most wanted.
            shares[shard].append(
                (url, place, Links((), None, url, 0, Kind.BARE_SEED if bare else Kind.SEED), line / 1e6)
            )
        for intake, share in zip(intakes, shares, strict=True):
            intake.add_roots(share)


def _inherited_haste(settings: Settings, given: Sequence[Given]) -> list[str]:
    """The delays below their defaults that come from an earlier call alone."""
    values = settings.flat()
    # A profile's delays are made for strangers.
    stated = {key for key, value in layers.of_profile(settings.run.profile).items() if values[key] == value}
    stated.update(entry.key for entry in given)
    return [
        f"politeness.{name}"
        for name, default in _USUAL_DELAYS.items()
        if (value := getattr(settings.politeness, name)) is not None
        and value < default
        and f"politeness.{name}" not in stated
    ]


def _ask_again(keys: list[str], why: str) -> str:
    how = "--delay" if {*keys} <= {*layers.SHORTHANDS["delay"]} else "--set"
    return (
        f"{why}, and this crawl has a short delay stored ({', '.join(keys)}). "
        f"Give it again with {how} if it suits the new sites too, or give a longer one."
    )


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
    if "render.mode" in changed:
        (state.renderings.unmark_all if settings.render.mode == "off" else state.renderings.mark_unrendered)()
    if changed & {"render.max_files", "render.timeout"}:
        _render_again(state, settings)
    if changed & {*_TOKENS, "robots.tdmrep"}:
        state.origins.expire_robots()
    if any(key.startswith("politeness.") for key in changed):
        state.origins.reconsider_waits(clock.now())
    state.origins.release(Outcome.PARKED, unreached=True)  # Trying these again costs their owners nothing.


def _render_again(state: State, settings: Settings, origin: int | None = None) -> int:
    return 0 if settings.render.mode == "off" else state.renderings.mark_incomplete(origin)


def _queue_revisits(state: State, recrawl: Recrawl | None) -> None:
    state.set("recrawl", recrawl)
    if recrawl is not None:
        state.histories.enrol()
        state.histories.queue_due(inf if recrawl.all else clock.now())
        state.histories.queue_sitemaps()
        state.histories.lift_site_limits()


@contextmanager
def _states(folder: Folder, manifest: Manifest, *, create: bool = False) -> Iterator[list[State]]:
    with ExitStack() as stack:
        for shard in range(0 if create else manifest.shards):
            folder.existing(shard, manifest.shards)
        yield [
            stack.enter_context(State.open(folder, shard, manifest.shards)) for shard in range(manifest.shards)
        ]


def retry(folder: Folder, outcomes: Sequence[str] = (), host: str | None = None) -> int:
    """Queue failed and parked URLs again, and count them. A wait that a host asked for still holds."""
    with folder.errors():
        upgrade.current(folder)
    requeued = 0
    with folder.locked(), folder.errors(), _states(folder, folder.require()) as states:
        for state in states:
            for origin in [None] if host is None else state.origins.ids_of_host(host):
                requeued += 0 if outcomes else _render_again(state, folder.require().in_force(), origin)
                for outcome in outcomes or (Outcome.PARKED, *FAILURES):
                    requeued += state.origins.release(outcome, origin=origin) + state.urls.requeue(
                        outcome, origin
                    )
            state.commit()
    return requeued
