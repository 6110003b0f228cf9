"""Changing a crawl that may be running: adding and removing seeds, changing settings, and stopping it.

A change is checked, and written to the crawl folder as amendments. A running crawl hands those to its shards
with the exclusions. If none is running, they are taken up here.
"""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from enum import StrEnum
from functools import cache
from itertools import batched, chain, pairwise
from typing import Any, NamedTuple

from crawler.config import layers, live, sites
from crawler.config.layers import Given
from crawler.config.settings import Settings, without_password
from crawler.errors import CrawlError, InUse, UsageError
from crawler.extract.seeds import Seed
from crawler.run import choices, delays, prepare
from crawler.run.seed_list import SeedList
from crawler.run.shards import opened
from crawler.run.sites import loaded
from crawler.store import amendments, upgrade
from crawler.store.amendments import Amendment
from crawler.store.folder import Folder, Manifest

_STEP = 5000  # Seeds in one amendment.
_POLL = 0.05
_PATIENCE = 10.0  # For a running crawl to take up one more amendment.
_STOP_PATIENCE = 120.0


class Effect(StrEnum):
    """When a change comes into force. It is on disk in any case."""

    NOW = "now"
    SOON = "soon"  # The crawl is running, but has yet to say that all of its workers have the change.
    NEXT_RUN = "next_run"


class Receipt(NamedTuple):
    effect: Effect
    seeds: int = 0  # That were given to `add`, or that were removed.
    settings: Mapping[str, Any] = {}  # Those that were given, as they are stored.
    deferred: Sequence[str] = ()  # Those of them that cannot change in a running crawl.
    still_covered: Sequence[str] = ()  # Removed seeds that another seed keeps in scope.
    replaced: Mapping[str, Any] = {}  # What the settings were before.
    still_faster: Sequence[str] = ()  # Hosts whose own delay is shorter than the one that was given for all.


def add(folder: Folder, seeds: Iterable[Seed], given: Sequence[Given]) -> Receipt:
    """`given` may repeat or lengthen the crawl's delays, so that they suit the new sites."""
    added = 0
    with _amending(folder) as (manifest, known):
        settings, first = _new_settings(folder, manifest, given)
        if shortened := delays.shortened(manifest.in_force(), settings):
            raise UsageError(
                f"that would shorten {shortened[0]} for every site of the crawl. If that is meant, use "
                "`crawl set`. For one host alone, use `crawl set sites.HOST.delay=SECONDS`."
            )
        inherited = delays.inherited(settings, {each.key for each in given})

        def steps() -> Iterator[Amendment]:
            nonlocal added
            for batch, is_last in _batches(seeds):
                if inherited and (stranger := known().stranger(batch)):
                    raise delays.ask_again(settings, inherited, f"{stranger} is not a site of this crawl")
                yield (Amendment() if added else first)._replace(add=batch, is_last=is_last)
                added += len(batch)

        last = amendments.write(folder, manifest.amended, steps())
    if not added:
        raise UsageError("no seeds to add: give URLs, or --seeds FILE")
    return _receipt(folder, last, manifest, first)._replace(seeds=added)


def remove(folder: Folder, seeds: Iterable[Seed]) -> Receipt:
    with _amending(folder) as (manifest, known):
        meant = [known().meant_by(seed) for seed in seeds]
        if not meant:
            raise UsageError("no seeds to remove: give URLs, or --seeds FILE")
        found = list(dict.fromkeys(chain.from_iterable(meant)))
        still_covered = known().remove(found)
        steps = (Amendment(remove=batch, is_last=is_last) for batch, is_last in _batches(found))
        last = amendments.write(folder, manifest.amended, steps)
    return _receipt(folder, last, manifest, Amendment())._replace(seeds=len(found), still_covered=still_covered)


def set_settings(folder: Folder, given: Sequence[Given]) -> Receipt:
    if not given:
        raise UsageError("nothing to set: give KEY=VALUE, such as limits.max_pages=5000")
    with _amending(folder) as (manifest, _):
        _, amendment = _new_settings(folder, manifest, given)
        last = amendments.write(folder, manifest.amended, [amendment])
    return _receipt(folder, last, manifest, amendment)


def stop(folder: Folder) -> bool:
    """End the run as Ctrl-C would. False if there is none."""
    with folder.errors():
        if not folder.in_use():
            folder.require()
            return False
        deadline = time.monotonic() + _STOP_PATIENCE
        folder.stop_request.touch()
        if not _may_wait():
            return True
        while folder.in_use():
            if time.monotonic() > deadline:
                raise CrawlError("the crawl has been asked to stop, but is still running: see `crawl status`")
            folder.stop_request.touch()  # A run that was only starting has deleted it, as one left over.
            time.sleep(_POLL)
        folder.stop_request.unlink(missing_ok=True)
    return True


@contextmanager
def _amending(folder: Folder) -> Iterator[tuple[Manifest, Callable[[], SeedList]]]:
    """The crawl as it will be once what is pending is in force.

    Its shards are opened only if they are needed.
    """
    with folder.errors(), ExitStack() as stack:
        upgrade.current(folder)
        stack.enter_context(amendments.locked(folder))
        manifest = amendments.foreseen(folder)
        assert manifest is not None

        @cache
        def known() -> SeedList:
            # These are read before the shards, which may be ahead of them.
            pending = list(amendments.pending(folder, folder.require()))
            return SeedList(stack.enter_context(opened(folder)), pending)

        yield manifest, known


def _new_settings(folder: Folder, manifest: Manifest, given: Sequence[Given]) -> tuple[Settings, Amendment]:
    for key, value, _ in given:
        if sites.is_secret(key):
            raise UsageError(
                "a login and headers are never stored: give them to each run, under `sites` in --config"
            )
        if key == "network.proxy" and without_password(str(value)) != value:
            raise UsageError("a proxy's password is never stored: give it to each run, as CRAWL_NETWORK_PROXY")
    before, settings = manifest.in_force(), layers.resolve(manifest.settings, given)
    stated = choices.values_of(given)
    choices.check(folder, manifest, settings, delays.inherited(settings, stated.keys()))
    if any(key.endswith(".ca_file") for key in stated):
        loaded(settings)  # To refuse now a file that the next run could not use.
    # What a new profile brings makes sense only as a whole, so all of it waits for the next run.
    now = {key: value for key, value in stated.items() if live.is_live(key, value)}
    return settings, Amendment(settings=stated | settings.differences(before), live=now)


def _batches[T](items: Iterable[T]) -> Iterator[tuple[list[T], bool]]:
    """Each with whether it is the last."""
    batches = chain(map(list, batched(items, _STEP)), [[]])
    return ((batch, not following) for batch, following in pairwise(batches))


def _receipt(folder: Folder, last: int, before: Manifest, first: Amendment) -> Receipt:
    old = before.in_force()
    new, values = live.changed(old, first.live), old.flat()
    usual = new.politeness.default_delay if "politeness.default_delay" in first.live else 0
    return Receipt(
        _see_through(folder, last),
        settings=first.settings,
        deferred=[key for key in first.settings if key not in first.live],
        replaced={key: values.get(key) for key, value in first.settings.items() if values.get(key) != value},
        still_faster=[
            host for host, site in new.sites.items() if site.delay is not None and site.delay < usual
        ],
    )


def _see_through(folder: Folder, last: int) -> Effect:
    """Wait until a running crawl has the amendments up to `last`, or else take them up."""
    reached, deadline = -1, 0.0
    with folder.errors():
        while (manifest := folder.require()).amended < last:
            if not folder.in_use():
                if manifest.nodes:  # Its cluster need not be up.
                    return Effect.NEXT_RUN
                with suppress(InUse), folder.locked():
                    prepare.take_up_amendments(folder)
                    return Effect.NEXT_RUN
            if manifest.amended > reached:
                reached, deadline = manifest.amended, time.monotonic() + _PATIENCE
            if time.monotonic() > deadline or not _may_wait():
                return Effect.SOON
            time.sleep(_POLL)
        return Effect.NOW if reached >= 0 or folder.in_use() else Effect.NEXT_RUN


def _may_wait() -> bool:
    """Not on an event loop, which may be the one that runs the crawl."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return True
    return False
