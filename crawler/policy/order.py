"""Which band of an origin's queue is served next.

The bands before WANTED go strictly in order. After them, first visits and revisits alternate, so that neither
starves the other, and sitemaps take one request in five.
"""

from collections.abc import Callable
from typing import NamedTuple

from crawler.model import Band, Visit

_SITEMAP_EVERY = 5

# Gives the first URL in a band or, if that is empty, in the next band that has any.
FirstFrom = Callable[[Band], Visit | None]


class Rotation(NamedTuple):
    """How far a host has come in its round, since it came into memory."""

    visits: int = 0
    since_sitemap: int = 0

    def after(self, visit: Visit) -> Rotation:
        if visit.band <= Band.REQUISITE:
            return self
        return Rotation(self.visits + 1, 0 if visit.band >= Band.SITEMAP_REVISIT else self.since_sitemap + 1)

    def favours(self, band: Band) -> bool:
        """Is it the turn of a band that comes after PAGE?"""
        if band is Band.REVISIT:
            return self.visits % 2 == 0
        if band is Band.SITEMAP_REVISIT and self.visits == 0:
            return True  # A recrawl starts with a sitemap, since that says what has changed.
        return self.since_sitemap % _SITEMAP_EVERY == _SITEMAP_EVERY - 1


def next_visit(first_from: FirstFrom, rotation: Rotation, *, has_revisits: bool) -> Visit | None:
    first = first_from(Band.NEEDED)
    if first is None or not Band.WANTED <= first.band <= Band.REVISIT:
        return first
    for band in (Band.SITEMAP_REVISIT, Band.REVISIT) if has_revisits else (Band.SITEMAP,):
        if first.band < band and rotation.favours(band):
            other = first_from(band)
            if other is not None and rotation.favours(other.band):
                return other
    return first


def rank(visit: Visit, rotation: Rotation) -> tuple[float, float]:
    """Where the head of one origin's queue stands among those of its host's other origins.

    The lowest is next.
    """
    if visit.band in (Band.SORTED, Band.REVISIT):
        return Band.PAGE, visit.depth
    if visit.band > Band.REVISIT and rotation.favours(visit.band):
        return Band.PAGE, -1
    return visit.band, visit.priority
