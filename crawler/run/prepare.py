"""Getting a crawl folder ready to run: its settings, its shards and its seeds."""

import pickle
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import batched, chain

from crawler.config.layers import Given
from crawler.config.settings import DEFAULTS, Settings, assignment
from crawler.errors import UsageError
from crawler.extract.seeds import Seed
from crawler.frontier.changes import NewRun, Retry
from crawler.frontier.frontier import shares_of
from crawler.model import Recrawl
from crawler.run import choices, delays, purge, sites
from crawler.run.ray import nodes
from crawler.run.scoring import Scoring, name_in_force
from crawler.run.setup import Setup
from crawler.run.shards import at_each
from crawler.store import amendments, database, exclusions, reshard, upgrade
from crawler.store.folder import Folder, Manifest

_BATCH = 100_000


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
    choices.check(folder, None, sites.loaded(choices.settings_for(folder, given)), [])
    seeds = iter(seeds)
    first = next(seeds, None)
    if first is None and folder.read() is None:
        raise UsageError(f"no seeds, and no crawl to resume in {folder.path}: give URLs, or --seeds FILE")
    with folder.errors():
        if folder.read() is not None:
            upgrade.current(folder)
    with folder.locked(), folder.errors():
        folder.stop_request.unlink(missing_ok=True)
        with amendments.locked(folder):
            stored = amendments.foreseen(folder)
            settings = sites.loaded(choices.settings_under(stored, given))
            overruled = choices.overruled_by_set(stored, given) if stored else {}
            inherited = delays.inherited(settings, {each.key for each in given} - overruled.keys())
            choices.check(folder, stored, settings, inherited)
            sites.require_secrets(stored, settings, given)
            exclusions.safeguard(folder)
            score = name_in_force(scoring, stored and stored.score)
            if settings.run.workers > 1 or settings.run.cluster:
                pickle.dumps(scoring)  # To refuse it now, if the workers cannot be given it.
            manifest = _manifest(stored, settings, log, lambda: stopped() or folder.stop_request.exists())
            manifest = manifest._replace(
                score=score, stated=choices.stated(stored, settings, given), login_hosts=list(settings.secrets)
            )
            if stored:
                take_up_amendments(folder, settings.run.cluster)
            purge.finish_interrupted(folder, log)
            removed = _update(
                folder, stored, manifest, inherited, chain([first] if first else [], seeds), recrawl
            )
            if manifest.shards != settings.run.workers:
                log(f"Moving the state from {manifest.shards} to {settings.run.workers} workers.")
                manifest = reshard.reshard(folder, manifest, settings.run.workers)
            reshard.discard_unused(folder, manifest)
        for key, value in overruled.items():
            log(f"As it was last set, {assignment(key, value)}. Only `crawl set` brings the old value back.")
        if removed:
            log(f"Of the seeds given, {removed:,} had been removed. Only `crawl add` brings such a seed back.")
        yield settings


def _manifest(
    stored: Manifest | None, settings: Settings, log: Callable[[str], None], stopped: Callable[[], bool]
) -> Manifest:
    cluster, workers = settings.run.cluster, settings.run.workers
    if stored is None:
        homes = nodes.place(nodes.connect(cluster), workers, log) if cluster else []
        return Manifest(workers, settings.differences(DEFAULTS), id=secrets.token_hex(8), nodes=homes)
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
) -> int:
    with at_each(folder, manifest, partial(Setup, create=stored is None)) as setups:
        removed = _add_seeds(seeds, setups, manifest.in_force(), inherited)
        seeded = stored is not None and sum(setup.has_new_seeds() for setup in setups) > 0
        resumes = any(setup.has_revisits() for setup in setups)
        if stored:
            folder.write(manifest)  # First: new seeds must never meet the old delay.
        for setup in setups:
            setup.begin_run(NewRun(recrawl, seeded, manifest.score, manifest.login_hosts), resumes=resumes)
    folder.write(manifest)
    return removed


def _add_seeds(seeds: Iterable[Seed], setups: Sequence[Setup], settings: Settings, inherited: list[str]) -> int:
    """Count those that have been removed, and stay so."""
    removed = 0
    for batch in batched(enumerate(seeds), _BATCH):
        for setup, share in zip(setups, shares_of(batch, len(setups)), strict=True):
            if inherited and (stranger := setup.stranger(share)):
                raise delays.ask_again(settings, inherited, f"{stranger} is a new site")
            removed += setup.add_seeds(share)
    return removed


def take_up_amendments(folder: Folder, cluster: str | None = None) -> None:
    """Those that no running crawl has. The caller holds the folder's lock, and knows where its cluster is."""
    manifest = folder.require()
    manifest = manifest._replace(settings=manifest.settings | {"run.cluster": cluster})
    if amendments.has_pending(folder, manifest):
        with at_each(folder, manifest, Setup) as setups:
            for amendment in amendments.pending(folder, manifest):
                for setup in setups:
                    setup.amend(amendment)
                amendments.retire(folder, amendment)


def retry(folder: Folder, outcomes: Sequence[str] = (), host: str | None = None) -> int:
    """Queue failed and parked URLs again, and count them. A wait that a host asked for still holds."""
    with folder.errors():
        upgrade.current(folder)
        with folder.locked(), at_each(folder, folder.require(), Setup) as setups:
            return sum(setup.apply(Retry(outcomes, host)) for setup in setups)
