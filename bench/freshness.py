"""Ninety days of revisits on the real policy, against the fixed interval that keeps pages as fresh."""

import random
from bisect import bisect_right
from typing import NamedTuple

from crawler.clock import DAY, HOUR
from crawler.policy import freshness

SPAN = 90 * DAY
HEADERS = 600  # Bytes in any answer, a 304 included.


class Page(NamedTuple):
    size: int
    changes: list[float]


class Result(NamedTuple):
    freshness: float  # The share of the time for which our copy is the current one, over all pages.
    requests: int
    conditional_bytes: int
    whole_bytes: int  # If each visit downloaded the page.


def web(seed: int, pages: int, fastest: float = HOUR, slowest: float = 365 * DAY) -> list[Page]:
    """Mean times between changes are spread evenly over the control of magnitude."""
    chance = random.Random(seed)
    made = []
    for _ in range(pages):
        mean = fastest * (slowest / fastest) ** chance.random()
        changes = [chance.expovariate(1 / mean)]
        while changes[-1] < SPAN:
            changes.append(changes[-1] + chance.expovariate(1 / mean))
        made.append(Page(int(chance.lognormvariate(10, 0.8)), changes))
    return made


def simulate(pages: list[Page], fixed: float | None = None) -> Result:
    """The first fetch is the same for every policy, and is left out."""
    fresh, requests, conditional, whole = 0.0, 0, 0, 0
    for size, changes in pages:
        now, habit = 0.0, freshness.Habit()
        while now < SPAN:
            stale = changes[bisect_right(changes, now)]
            interval = fixed or habit.interval
            fresh += min(stale, now + interval, SPAN) - now
            if (now := now + interval) < SPAN:
                requests += 1
                conditional += HEADERS + size * (stale <= now)
                whole += HEADERS + size
                habit = habit if fixed else freshness.learn(habit, interval, size, changed=stale <= now)
    return Result(fresh / SPAN / len(pages), requests, conditional, whole)


def matching_interval(pages: list[Page], wanted: float) -> float:
    """The longest fixed interval that keeps pages as fresh as `wanted`."""
    low, high = 6 * HOUR, 30 * DAY
    while high / low > 1.005:
        middle = (low * high) ** 0.5
        low, high = (middle, high) if simulate(pages, middle).freshness >= wanted else (low, middle)
    return low


def main() -> None:
    print(
        "| Changes | Policy | Freshness | Requests | MB, conditional | MB, whole pages |\n" + "|---" * 6 + "|"
    )
    for name, fastest, slowest in [("hourly to yearly", HOUR, 365 * DAY), ("daily to yearly", DAY, 365 * DAY)]:
        pages = web(2027, 2000, fastest, slowest)
        learnt = simulate(pages)
        interval = matching_interval(pages, learnt.freshness)
        for policy, result in [
            ("learnt", learnt),
            (f"every {interval / DAY:.1f} days", simulate(pages, interval)),
        ]:
            sizes = f"{result.conditional_bytes / 1e6:,.0f} | {result.whole_bytes / 1e6:,.0f}"
            print(f"| {name} | {policy} | {result.freshness:.1%} | {result.requests:,} | {sizes} |")


if __name__ == "__main__":
    main()
