"""A short delay is the operator's word about the sites of its day. It must never pass to others unasked."""

from collections.abc import Set

from crawler.config import layers
from crawler.config.settings import DEFAULTS, Settings, assignment
from crawler.errors import UsageError

_LONG, _SHORT = DEFAULTS.politeness.default_delay, DEFAULTS.politeness.min_delay
_USUAL = {
    "default_delay": _LONG,
    "popular_delay": _LONG,
    "file_delay": _LONG,
    "min_delay": _SHORT,
    "ip_delay": _SHORT,
}


def inherited(settings: Settings, stated: Set[str]) -> list[str]:
    """The delays below their defaults that come from an earlier call alone.

    This call has `stated` some keys.
    """
    values = settings.flat()
    # A profile's delays are made for strangers.
    of_profile = {key for key, value in layers.of_profile(settings.run.profile).items() if values[key] == value}
    return [key for key in shortened(DEFAULTS, settings) if key not in of_profile and key not in stated]


def shortened(before: Settings, after: Settings) -> list[str]:
    def delay(settings: Settings, name: str) -> float:
        value: float | None = getattr(settings.politeness, name)
        return _USUAL[name] if value is None else value

    return [f"politeness.{name}" for name in _USUAL if delay(after, name) < delay(before, name)]


def ask_again(settings: Settings, keys: list[str], why: str) -> UsageError:
    how = "--delay" if {*keys} <= {*layers.SHORTHANDS["delay"]} else "--set"
    stored = ", ".join(assignment(key, settings.flat()[key]) for key in keys)
    return UsageError(
        f"{why}, and this crawl has a short delay stored ({stored}). "
        f"Give it again with {how} if it suits the new sites too, or give a longer one."
    )
