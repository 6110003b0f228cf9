"""The settings that a call chooses for a crawl folder, and whether the crawl can run with them."""

from collections.abc import Sequence
from typing import Any

from crawler.config import layers, sites
from crawler.config.layers import Given
from crawler.config.settings import Settings
from crawler.errors import UsageError
from crawler.render import browser
from crawler.run import delays
from crawler.store import amendments, exclusions
from crawler.store.folder import Folder, Manifest


def settings_for(folder: Folder, given: Sequence[Given]) -> Settings:
    with folder.errors():
        manifest = amendments.foreseen(folder)
    return settings_under(manifest, given)


def settings_under(manifest: Manifest | None, given: Sequence[Given]) -> Settings:
    if manifest is None:
        return layers.resolve({}, given)
    overruled = overruled_by_set(manifest, given)
    return layers.resolve(manifest.settings, [each for each in given if each.key not in overruled])


def values_of(given: Sequence[Given]) -> dict[str, Any]:
    """Spelt as stored settings are. What is never stored is left out."""
    values = layers.combine(given).flat()
    return {key: values.get(key) for key, _, _ in given if not sites.is_secret(key)}


def overruled_by_set(manifest: Manifest, given: Sequence[Given]) -> dict[str, Any]:
    """The settings that `crawl set` has changed since a run was given the very same, as they are stored.

    A service that restarts with its old command must not undo that change.
    """
    stored = manifest.in_force().flat()
    return {
        key: stored.get(key)
        for key, value in values_of(given).items()
        if key in manifest.stated and manifest.stated[key] == value != stored.get(key)
    }


def stated(stored: Manifest | None, settings: Settings, given: Sequence[Given]) -> dict[str, Any]:
    """What an earlier run was given is forgotten once this one changes it, as a new profile may."""
    if stored is None:
        return values_of(given)
    changed = settings.differences(stored.in_force())
    return {key: value for key, value in stored.stated.items() if key not in changed} | values_of(given)


def check(folder: Folder, stored: Manifest | None, settings: Settings, inherited: list[str]) -> None:
    """Refuse settings with which this crawl could not run, or should not."""
    is_web, cluster = settings.scope.mode == "web", settings.run.cluster
    if is_web and settings.agent.contact is None:
        raise UsageError("scope web needs --contact: a URL or e-mail address where site owners can reach you")
    if settings.render.mode != "off":
        browser.find(settings.render)
    exclusions.check(exclusions.paths_of(folder, settings))
    if stored is None:
        return
    if inherited and is_web and stored.settings.get("scope.mode") != "web":
        raise delays.ask_again(settings, inherited, "scope web adds new sites")
    if bool(cluster) != bool(stored.nodes):
        where = "on a cluster" if stored.nodes else "on this machine alone"
        raise UsageError(f"this crawl was begun {where}, and its state cannot be moved: use another --dir")
    if cluster and settings.run.workers != stored.shards:
        raise UsageError(f"a cluster crawl keeps its number of workers, which for this one is {stored.shards}")
