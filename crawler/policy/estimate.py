"""How long the present queue will last. More URLs will be found, so it is a lower bound."""

from collections.abc import Mapping

from crawler.model import Outcome


def seconds_left(tally: Mapping[str, int], max_pages: int | None, rate: float, longest: float) -> float:
    """Hosts are crawled side by side, so it is as long as the `longest` host's queue, if the `rate` allows."""
    left = queued = tally.get(Outcome.QUEUED, 0)
    if max_pages is not None:
        left = max(min(left, max_pages - tally.get(Outcome.FETCHED, 0)), 0)
    return max(longest * left / max(queued, 1), left / rate if rate else 0.0)
