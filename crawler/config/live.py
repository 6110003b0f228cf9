"""Which settings can change in a running crawl. The others are built into its connections and its parsers."""

from collections.abc import Mapping

from crawler.config import layers, sites
from crawler.config.settings import Settings, Site

_SECTIONS = ("politeness", "limits", "scope")
_OF_SCOPE = ("scope.include", "scope.exclude", "scope.skip_actions")


def is_live(key: str, value: object) -> bool:
    if key == "scope.mode":
        return value != "web"  # That needs a contact, which the running crawl may not be sending.
    if sites.covers(key):
        return sites.parse(key).field == "delay"
    return key.startswith(("politeness.", "limits.")) or key in _OF_SCOPE


def changed(settings: Settings, values: Mapping[str, object]) -> Settings:
    """The settings with some live ones replaced. What is never stored, such as a password, stays."""
    if not values:
        return settings
    new = layers.combine(layers.from_stored(settings.flat() | dict(values)))
    by_host = {
        host: settings.sites.get(host, Site()).model_copy(update={"delay": new.sites.get(host, Site()).delay})
        for host in {**settings.sites, **new.sites}
    }
    return settings.model_copy(update={name: getattr(new, name) for name in _SECTIONS} | {"sites": by_host})
