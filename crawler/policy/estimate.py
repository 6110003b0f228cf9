"""How long the present queue will last. More URLs will be found, so it is a lower bound."""

from collections.abc import Mapping

from crawler.model import Outcome
from crawler.policy import politeness
from crawler.policy.politeness import Pace

FEWEST_PAGES = 10  # Fewer say nothing of a crawl's pace, of what its pages cost or of how far it leads.


def seconds_left(
    tally: Mapping[str, int], past_site_limit: int, max_pages: int | None, rate: float, longest: float
) -> float:
    """Hosts are crawled side by side, so it is as long as the `longest` host's queue, if the `rate` allows."""
    left = queued = max(tally.get(Outcome.QUEUED, 0) - past_site_limit, 0)
    if max_pages is not None:
        left = max(min(left, max_pages - tally.get(Outcome.FETCHED, 0)), 0)
    return max(longest * left / max(queued, 1), left / rate if rate else 0.0)


def last_turn(pace: Pace, base: float, file_base: float, *, files: int, pages: int, earliest: float) -> float:
    """When a host is asked for the last of some files and pages. The files go first, at their own gap."""
    first, file_gap = max(politeness.ready_at(pace, file_base), earliest), politeness.gap(pace, file_base)
    if not pages:
        return first + file_gap * max(files - 1, 0)
    first_page = max(first + file_gap * files, politeness.page_ready_at(pace, base))
    return first_page + politeness.gap(pace, base) * (pages - 1)
