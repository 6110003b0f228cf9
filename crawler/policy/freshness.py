"""When to come back to a page.

A page is taken to change at random, at a rate of its own, and a visit shows only whether it has changed. Each
possible rate is weighed by how well it explains the visits so far, and the interval is the one that buys the
most freshness for its cost. So a page that changes faster than we could follow is visited less, not more
(Cho and Garcia-Molina, 2003).
"""

from math import exp, expm1, log
from operator import mul
from typing import NamedTuple

from crawler.clock import DAY, HOUR
from crawler.policy.dates import moment

FIRST_GUESS = DAY
SHORTEST, LONGEST = 3 * HOUR, 32 * DAY
LONGEST_FOR_HUBS = DAY  # Seeds and sitemaps are where new pages show, so they are never given up on.
_STEP = 2.1  # By how much one visit may stretch or shrink an interval.
_MEMORY = 0.95  # What is left of the evidence after each visit, since a page's habits change.
# In days of freshness.
_REQUEST_COST, _DOWNLOAD_COST = 0.1, 0.5
_USUAL_SIZE = 25_000  # On the wire. A download costs in proportion, within a factor of four.

_RATES = [1 / HOUR / 2**step for step in range(14)]  # From once an hour to once a year.
_INTERVALS = [SHORTEST * 2 ** (step / 2) for step in range(17)] + [LONGEST]

_LIES_BORNE, _MOST_LIES = 4, 8


# For each interval and rate: the chance of a change in it, and the share of it for which our copy is current.
_CHANGED = {each: [-expm1(-rate * each) for rate in _RATES] for each in _INTERVALS}
_FRESH = {each: [-expm1(-rate * each) / (rate * each) for rate in _RATES] for each in _INTERVALS}


class Habit(NamedTuple):
    """What a page's visits have shown."""

    interval: float = FIRST_GUESS
    quiet: float = 0.0  # The time between visits that found no change.
    busy: float = 0.0  # And between those that found one.
    changes: float = 0.0


def learn(habit: Habit, elapsed: float, size: int, *, changed: bool, hub: bool = False) -> Habit:
    """`elapsed` is the time since the last visit, whether or not this one was due."""
    elapsed = max(elapsed, 1.0)
    quiet = _MEMORY * habit.quiet + (0 if changed else elapsed)
    busy = _MEMORY * habit.busy + (elapsed if changed else 0)
    changes = _MEMORY * habit.changes + (1 if changed else 0)
    fits = [
        changes * log(-expm1(-rate * busy / changes)) - rate * quiet if changes else -rate * quiet
        for rate in _RATES
    ]
    best = max(fits)
    weights = [exp(fit - best) for fit in fits]
    download = _DOWNLOAD_COST * min(max(size / _USUAL_SIZE, 1 / 4), 4)

    def worth(interval: float) -> float:
        cost = _REQUEST_COST * sum(weights) + download * sum(map(mul, weights, _CHANGED[interval], strict=True))
        return float(sum(map(mul, weights, _FRESH[interval], strict=True)) - cost * DAY / interval)

    # A visit made early earns no longer wait than the one that it cut short.
    longest = min(max(habit.interval, _STEP * elapsed), LONGEST_FOR_HUBS if hub else LONGEST)
    choices = [each for each in _INTERVALS if min(habit.interval, longest) / _STEP <= each <= longest * 1.001]
    return Habit(max(choices, key=worth), quiet, busy, changes)


def after_all_changed(habit: Habit, elapsed: float) -> Habit:
    """The latest visit was taken to show no change, but what the page's scripts load had changed."""
    before = habit._replace(
        quiet=max(habit.quiet - elapsed, 0.0), interval=max(habit.interval / _STEP, SHORTEST)
    )
    return learn(before, elapsed, _USUAL_SIZE, changed=True)


def is_news(lastmod: str | None, before: str | None, checked: float) -> bool:
    """Does a sitemap say that a page has changed since we `checked` it, when it said `before`?"""
    # Two of the site's own dates compare rightly whatever its clock, and even if they name only the day.
    return (now_says := moment(lastmod)) is not None and now_says > (moment(before) or checked)


def was_seen(lastmod: str, checked: float) -> bool:
    """Did our last visit come between the change and the sitemap's word of it? Then that word is no lie."""
    return checked - LONGEST < (moment(lastmod) or 0) <= checked


def after_claim(lies: int, *, changed: bool) -> int:
    """A site's record, once a page whose `lastmod` had moved has been visited."""
    return max(lies - 1, 0) if changed else min(lies + 1, _MOST_LIES)


def is_trusted(lies: int) -> bool:
    return lies < _LIES_BORNE
