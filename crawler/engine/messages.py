"""All that shards say to each other, and to whoever runs them."""

from collections.abc import Callable
from typing import NamedTuple

from crawler.engine.rate_limiter import PermitRequest
from crawler.frontier import changes
from crawler.model import Wait
from crawler.policy.exclusions import Exclusions
from crawler.store.amendments import Amendment


class LinkBatch(NamedTuple):
    """It may safely arrive twice."""

    sender: int
    id: int
    links: str


class Ack(NamedTuple):
    """The batch's links are durable."""

    sender: int
    id: int


class PermitGranted(NamedTuple):
    key: str
    ticket: int


class PermitHeld(NamedTuple):
    """To a shard that has restarted: this permit, which it granted, is still in use."""

    request: PermitRequest


class PermitReturned(NamedTuple):
    key: str
    shard: int
    ticket: int
    gap: float = 0.0  # To be kept after it, if that is longer than what was asked for.


PermitMessage = PermitRequest | PermitGranted | PermitHeld | PermitReturned
Message = LinkBatch | Ack | PermitMessage | changes.Message | changes.ShardRestarted
Send = Callable[[int, Message], None]


class Control(NamedTuple):
    """What a shard is told each time that it is asked for a report."""

    quota: float  # It may raise its own to this.
    share: bool  # It is to give up half of the quota that it is not using.
    version: int  # Of the exclusions.
    exclusions: Exclusions | None  # Left out once the shard has reported this version.
    full: bool  # The crawl has reached its limit of pages.
    sent: float  # By the supervisor's clock, which pauses and a report's wait are in too.
    amendment: Amendment | None = None  # The next that it has not reported as committed.


class Report(NamedTuple):
    tally: dict[str, int]
    requests: int  # In this run.
    in_flight: int
    queuing: int  # For a permit: at an address, or under a domain's budget.
    hosts: int
    wait: Wait | None
    network_down: bool
    idle: bool
    messages: int  # Taken so far. If no idle shard's count moves in a round, none are under way.
    quota: float  # The most pages that this shard may ever hold.
    starved: bool  # It has work, and no quota left.
    version: int | None  # Of the exclusions that it goes by. Until it has some, it makes no request.
    has_unlimited_work: bool = False  # It may have some that needs no quota.
    longest: float = 0.0  # The seconds that its slowest host's queue will take.
    past_site_limit: int = 0  # About how many of its queued URLs their sites have no room for.
    rendering: int = 0  # Pages that are in a tab, or wait for one or for their files.
    awaiting_files: int = 0  # Those of them that wait for files.
    longest_file_wait: float = 0.0  # In seconds, so far.
    amended: int = 0  # The number of the last amendment that it has committed.
