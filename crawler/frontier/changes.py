"""What can happen to a frontier, other than a fetch. Each is given to `Frontier.apply`."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from crawler.model import Purpose, Recrawl, RobotsAnswer, RobotsHop, Visit
from crawler.policy.exclusions import Exclusions
from crawler.store.amendments import Amendment
from crawler.store.archive import Position


class NewExclusions(NamedTuple):
    exclusions: Exclusions
    skew: float = 0.0  # Of our clock, against the one by which its pauses end.


class NewQuota(NamedTuple):
    """This shard's share of the limit on pages."""

    spare: float  # It may raise the number of pages that it can still begin to this.
    is_full: bool = False  # The whole crawl has all the pages that it may have.
    gives_back: bool = False  # It is to give up half of what it is not using.


class SubresourceRequest(NamedTuple):
    """Something needs this URL's record. It may safely arrive twice."""

    sender: int
    url: str
    purpose: Purpose
    since: float  # A copy from before this is to be checked first.
    via: str
    seed: str
    depth: int


class SubresourceResponse(NamedTuple):
    url: str
    checked: float
    outcome: str
    detail: str | None = None
    address: str | None = None
    record: bytes | None = None


class ShardRestarted(NamedTuple):
    """Whatever that shard held only in memory is gone."""

    shard: int


class TdmrepRead(NamedTuple):
    """The redirects of an origin's TDMRep file have been followed."""

    origin: str
    file: bytes | None  # Empty if there is none, and None if there is no telling.


class Reread(NamedTuple):
    """A stored page's links have been added again, unless its archive was away."""

    visit: Visit
    was_away: bool = False


class Rendered(NamedTuple):
    """A page's rendering differs from its last."""

    visit: Visit
    is_noindex: bool
    was_noindex: bool
    changed_since: float | None  # When the last was made, if there was one and its content was another.
    replaced: Position | None = None  # Of that one.


class NewRun(NamedTuple):
    """A run begins, perhaps under other settings than the last."""

    recrawl: Recrawl | None = None
    has_new_seeds: bool = False
    score: str | None = None  # The name of the function that scores links.
    login_hosts: Sequence[str] = ()  # Those that have a login or headers.


class Retry(NamedTuple):
    outcomes: Sequence[str] = ()
    host: str | None = None


class LostRecords(NamedTuple):
    offsets: Mapping[str, Sequence[int]]  # By archive file.


# These pass between shards.
Message = RobotsHop | RobotsAnswer | SubresourceRequest | SubresourceResponse
Send = Callable[[int, Message], None]

Change = (
    NewExclusions
    | NewQuota
    | RobotsHop
    | RobotsAnswer
    | SubresourceRequest
    | ShardRestarted
    | TdmrepRead
    | Reread
    | Rendered
    | NewRun
    | Amendment
    | Retry
    | LostRecords
)
