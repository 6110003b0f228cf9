"""The lines in which hosts wait for an address, or for a domain's budget, that they share."""

from crawler.clock import MINUTE
from crawler.config.units import show_duration
from crawler.model import Line
from crawler.store.reading.view import View, meta

_LONG = MINUTE


def long_lines(view: View) -> list[Line]:
    """The longest first. Only a running crawl has any."""
    if not view.folder.in_use():
        return []
    found: dict[str, Line] = {}
    for shard in view.within_reach()[0].shards:
        for key, hosts, gap in meta(shard, "lines", ()):
            found[key] = Line(key, hosts + (found[key].hosts if key in found else 0), gap)
    return sorted((line for line in found.values() if line.seconds >= _LONG), key=lambda line: -line.seconds)


def describe(line: Line) -> str:
    shared = f"the {line.key}" if line.is_budget else f"the address {line.key}"
    every = show_duration(line.seconds)
    return f"{line.hosts:,} hosts are in line for {shared}, so each has a turn about every {every}"
