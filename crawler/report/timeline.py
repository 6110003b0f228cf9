"""Pages over time, as the shapes of a chart that is 100 wide and 100 high."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import accumulate
from math import inf
from typing import NamedTuple

from crawler.clock import DAY, HOUR
from crawler.model import FAILURES, Outcome
from crawler.report.sample import Request

_STEPS = 72
_TICKS = 4
_SPELLINGS = {HOUR: "%H:%M:%S", DAY: "%H:%M", 7 * DAY: "%a %H:%M", inf: "%d %b"}


class Bar(NamedTuple):
    """The heights of one step's requests, by what came of them."""

    pages: float
    others: float
    failures: float


class Timeline(NamedTuple):
    began: float
    ended: float
    line: list[tuple[float, float]]  # Pages so far, with y downwards.
    levels: list[int]  # Evenly up its axis.
    bars: list[Bar]
    peak: float  # Requests a second in the tallest bar.
    ticks: list[str]  # Evenly along both.


def timeline(requests: Sequence[Request], one_in: int, pages: int) -> Timeline | None:
    if not requests:
        return None
    began, ended = min(each.ended for each in requests), max(each.ended for each in requests)
    span = max(ended - began, 1.0)
    steps = [[0, 0, 0] for _ in range(_STEPS)]
    for request in requests:
        kind = 0 if request.outcome == Outcome.FETCHED else 2 if request.outcome in FAILURES else 1
        steps[min(int((request.ended - began) / span * _STEPS), _STEPS - 1)][kind] += 1
    so_far = [0, *accumulate(step[0] for step in steps)]
    levels = _levels(pages)
    scale = 100 * pages / levels[-1] / max(so_far[-1], 1)  # However rough the sample, the total is exact.
    tallest = max(map(sum, steps))
    spelling = next(spelling for below, spelling in _SPELLINGS.items() if span < below)
    moments = (datetime.fromtimestamp(began + span * tick / (_TICKS - 1), UTC) for tick in range(_TICKS))
    return Timeline(
        began,
        ended,
        [(round(100 * step / _STEPS, 2), round(100 - count * scale, 2)) for step, count in enumerate(so_far)],
        levels,
        [Bar(*(round(100 * count / tallest, 1) for count in step)) for step in steps],
        tallest * one_in * _STEPS / span,
        [moment.strftime(spelling) for moment in moments],
    )


def _levels(highest: int) -> list[int]:
    """Round numbers, from nothing to the first that is high enough."""
    step = next(s for power in range(20) for unit in (1, 2, 5) if 5 * (s := unit * 10**power) >= highest)
    return list(range(0, max(highest, 1) + step, step))
