"""All that shards say to each other, and to whoever runs them."""

from collections.abc import Callable
from typing import NamedTuple

from crawler.frontier.turns import Ask
from crawler.model import Errand, RobotsAnswer, Wait
from crawler.policy.exclusions import Exclusions


class Parcel(NamedTuple):
    """Links. It may safely arrive twice."""

    sender: int
    id: int
    links: str


class Receipt(NamedTuple):
    """The parcel's links are durable."""

    sender: int
    id: int


class Grant(NamedTuple):
    key: str
    ticket: int


class Held(NamedTuple):
    """To a shard that has restarted: this turn, which it granted, is still in use."""

    ask: Ask


class Done(NamedTuple):
    key: str
    shard: int
    ticket: int


class Want(NamedTuple):
    """A page that is being rendered needs this URL. It may safely arrive twice."""

    sender: int
    url: str
    since: float  # A copy from before this is to be checked first.
    via: str
    seed: str
    depth: int


class Supply(NamedTuple):
    url: str
    checked: float
    outcome: str
    detail: str | None = None
    address: str | None = None
    record: bytes | None = None


class Restarted(NamedTuple):
    """Whatever that shard held only in memory is gone."""

    shard: int


Message = Parcel | Receipt | Ask | Grant | Held | Done | Errand | RobotsAnswer | Want | Supply | Restarted
Send = Callable[[int, Message], None]


class Orders(NamedTuple):
    """What a shard is told each time that it is asked for a report."""

    quota: float  # It may raise its own to this.
    share: bool  # It is to give up half of the quota that it is not using.
    edition: int  # Of the exclusions.
    exclusions: Exclusions | None  # Left out once the shard has reported this edition.
    full: bool  # The crawl has reached its limit of pages.
    sent: float  # By the supervisor's clock, which pauses and a report's wait are in too.


class Report(NamedTuple):
    tally: dict[str, int]
    requests: int  # In this run.
    in_flight: int
    queuing: int  # For a turn at an address, or for a domain's budget.
    hosts: int
    wait: Wait | None
    network_down: bool
    idle: bool
    mail: int  # Messages taken so far. If no idle shard's count moves in a round, none are under way.
    quota: float  # The most pages that this shard may ever hold.
    starved: bool  # It has work, and no quota left.
    edition: int | None  # Of the exclusions that it goes by. Until it has some, it makes no request.
    lingering: bool = False  # It may have work that needs no quota.
    longest: float = 0.0  # The seconds that its slowest host's queue will take.
    rendering: int = 0  # Pages that are in a tab, or wait for one or for their files.
