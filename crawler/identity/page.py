"""The page that tells site owners about us. Its figures come from the policy that the crawl obeys."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from crawler.clock import DAY, HOUR, MINUTE
from crawler.config.settings import BOT, Settings
from crawler.identity.ranges import Network
from crawler.policy import politeness, robots
from crawler.policy.politeness import WARM_UP, Pace


def render(settings: Settings, domain: str | None, networks: Sequence[Network], ranges_file: str) -> str:
    def gaps(pace: Pace, popularity: float = 0.0) -> list[float]:
        """For a stranger's site, and for one that the operator named."""
        rules = settings.politeness
        return [politeness.base_gap(pace, rules, own=own, popularity=popularity) for own in (False, True)]

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["duration"] = _duration
    usual = gaps(Pace(requests=WARM_UP))
    files = [
        politeness.file_gap(Pace(), settings.politeness, base, own=own)
        for base, own in zip(usual, (False, True), strict=True)
    ]
    return environment.from_string(Path(__file__).with_name("page.html.j2").read_text("utf-8")).render(
        dict(settings),
        BOT=BOT,
        reads_tdmrep=settings.reads_tdmrep,
        WARM_UP=WARM_UP,
        name=settings.agent.names[0],
        usual=usual,
        files=files,
        least=gaps(Pace()),
        popular=gaps(Pace(requests=WARM_UP), 1.0),
        slower=max(120, ceil(3 * usual[0])),
        longest_wait=politeness.LONGEST_WAIT,
        shortest_life=robots.SHORTEST_LIFE,
        longest_life=robots.LONGEST_LIFE,
        domain=domain,
        networks=networks,
        ranges_file=ranges_file,
    )


def _duration(seconds: float) -> str:
    """Exact, since it is a promise."""
    units = (("day", DAY), ("hour", HOUR), ("minute", MINUTE))
    unit, size = next(((unit, size) for unit, size in units if seconds and not seconds % size), ("second", 1))
    return f"{seconds / size:.15g} {unit}{'' if seconds == size else 's'}"
