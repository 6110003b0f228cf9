"""A shard's sign of life, kept in its state so that anyone who can read the crawl can see it."""

from typing import NamedTuple

INTERVAL = 10.0  # The longest between two. Each one costs an idle crawl a write to the disk.
STUCK_AFTER = 3 * INTERVAL


class Heartbeat(NamedTuple):
    at: float  # When its supervisor last spoke to it, by the wall clock, which a reader shares.
    busy: bool
    network_down: bool
