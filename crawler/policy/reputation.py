"""What other domains' links earn a domain, after IRLbot: a farm can forge pages, but not referrers."""

from math import log10

MOST_REFERRERS = 999  # Beyond this a domain earns no more, so no more are recorded.


def factor(referrers: int) -> int:
    """By how much a domain's budget is multiplied: 1 to 1,000."""
    return 1 + min(referrers, MOST_REFERRERS)


def popularity(referrers: int, pages: int) -> float:
    """From 0 to 1. A site must be both much linked and large: 1,000 referrers and 1,000 pages give 1."""
    return log10(min(factor(referrers), 1 + pages)) / 3
