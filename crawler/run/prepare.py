"""Getting a crawl folder ready to run: its settings, its shards and its seeds."""

import pickle
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice

from crawler.config import layers
from crawler.config.layers import Given
from crawler.config.settings import DEFAULTS, Settings
from crawler.errors import UsageError
from crawler.extract.seeds import Seed
from crawler.frontier.changes import NewRun, Retry
from crawler.frontier.frontier import NewSeed
from crawler.frontier.reaches import HostInfo
from crawler.model import Recrawl
from crawler.policy import domains
from crawler.render import browser
from crawler.run import purge
from crawler.run.ray import nodes
from crawler.run.scoring import Scoring, name_in_force
from crawler.run.setup import Setup
from crawler.run.shards import at_each
from crawler.store import database, exclusions, reshard, upgrade
from crawler.store.folder import Folder, Manifest

_BATCH = 100_000
_LONG, _SHORT = DEFAULTS.politeness.default_delay, DEFAULTS.politeness.min_delay
_USUAL_DELAYS = {
    "default_delay": _LONG,
    "popular_delay": _LONG,
    "file_delay": _LONG,
    "min_delay": _SHORT,
    "ip_delay": _SHORT,
}


def settings_for(folder: Folder, given: Sequence[Given]) -> Settings:
    with folder.errors():
        manifest = folder.read()
    return layers.resolve(manifest.settings if manifest else {}, given)


@contextmanager
def prepared(
    folder: Folder,
    given: Sequence[Given],
    seeds: Iterable[Seed],
    log: Callable[[str], None],
    recrawl: Recrawl | None = None,
    stopped: Callable[[], bool] = lambda: False,
    scoring: Scoring | None = None,
) -> Iterator[Settings]:
    """Lock the folder, and bring it up to date with this call. If the call is refused, nothing changes.

    `stopped` ends a wait for a node, for a caller that no signal can interrupt.
    """
    database.require_sqlite()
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
    with folder.errors():
        if folder.read() is not None:
            upgrade.current(folder)
    with folder.locked(), folder.errors():
        settings = settings_for(folder, given)
        stored = folder.read()
        exclusions.safeguard(folder)
        score = name_in_force(scoring, stored and stored.score)
        if settings.run.workers > 1 or settings.run.cluster:
            pickle.dumps(scoring)  # To refuse it now, if the workers cannot be given it.
        manifest = _manifest(stored, settings, log, stopped)._replace(score=score)
        purge.finish_interrupted(folder, log)
        _update(
            folder,
            stored,
            manifest,
            _inherited_haste(settings, given),
            chain([first] if first else [], seeds),
            recrawl,
        )
        if manifest.shards != settings.run.workers:
            log(f"Moving the state from {manifest.shards} to {settings.run.workers} workers.")
            manifest = reshard.reshard(folder, manifest, settings.run.workers)
        reshard.discard_unused(folder, manifest)
        yield settings


def _manifest(
    stored: Manifest | None, settings: Settings, log: Callable[[str], None], stopped: Callable[[], bool]
) -> Manifest:
    cluster, workers = settings.run.cluster, settings.run.workers
    if stored is None:
        homes = nodes.place(nodes.connect(cluster), workers, log) if cluster else []
        return Manifest(workers, settings.differences(DEFAULTS), id=secrets.token_hex(8), nodes=homes)
    if bool(cluster) != bool(stored.nodes):
        where = "on a cluster" if stored.nodes else "on this machine alone"
        raise UsageError(f"this crawl was begun {where}, and its state cannot be moved: use another --dir")
    if cluster and workers != stored.shards:
        raise UsageError(f"a cluster crawl keeps its number of workers, which for this one is {stored.shards}")
    if cluster:
        nodes.wait_for(nodes.connect(cluster), stored.nodes, log, stopped)
    return stored._replace(settings=settings.differences(DEFAULTS))


def _update(
    folder: Folder,
    stored: Manifest | None,
    manifest: Manifest,
    inherited: list[str],
    seeds: Iterable[Seed],
    recrawl: Recrawl | None,
) -> None:
    is_web = manifest.settings.get("scope.mode") == "web"
    if stored and inherited and is_web and stored.settings.get("scope.mode") != "web":
        raise UsageError(_ask_again(inherited, "scope web adds new sites"))
    with at_each(folder, manifest, partial(Setup, create=stored is None)) as setups:
        _add_seeds(seeds, setups, inherited)
        seeded = stored is not None and sum(setup.has_new_seeds() for setup in setups) > 0
        resumes = any(setup.has_revisits() for setup in setups)
        if stored:
            folder.write(manifest)  # First: new seeds must never meet the old delay.
        for setup in setups:
            setup.begin_run(NewRun(recrawl, seeded, manifest.score), resumes=resumes)
    folder.write(manifest)


def _add_seeds(seeds: Iterable[Seed], setups: Sequence[Setup], inherited: list[str]) -> None:
    numbered = enumerate(seeds)
    # Sorted by host, so that each index is written in a sweep rather than all over.
    while batch := sorted(islice(numbered, _BATCH), key=lambda entry: entry[1].host):
        shares: list[list[NewSeed]] = [[] for _ in setups]
        for line, (url, host, bare) in batch:
            info = HostInfo.of(host)
            shares[domains.slot_owner(info.slot, len(setups))].append(NewSeed(url, info, bare, line))
        for setup, share in zip(setups, shares, strict=True):
            if inherited and (stranger := setup.stranger(share)):
                raise UsageError(_ask_again(inherited, f"{stranger} is a new site"))
            setup.add_seeds(share)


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


def retry(folder: Folder, outcomes: Sequence[str] = (), host: str | None = None) -> int:
    """Queue failed and parked URLs again, and count them. A wait that a host asked for still holds."""
    with folder.errors():
        upgrade.current(folder)
        with folder.locked(), at_each(folder, folder.require(), Setup) as setups:
            return sum(setup.apply(Retry(outcomes, host)) for setup in setups)
