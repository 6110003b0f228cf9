"""What a crawl that holds its folder is doing: a long wait is not a hang, and an outage is neither."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from crawler.store.heartbeat import STUCK_AFTER, Heartbeat
from crawler.store.reading.view import Shard, meta, skew


class Activity(StrEnum):
    STARTING = "starting"
    FETCHING = "fetching"
    WAITING = "waiting"
    NETWORK_DOWN = "network_down"
    STUCK = "stuck"


class Signs(NamedTuple):
    """One shard's signs of life."""

    opened: float
    heartbeat: Heartbeat | None  # Since then.

    @classmethod
    def of(cls, shard: Shard) -> Signs:
        opened, heartbeat = meta(shard, "opened", 0), meta(shard, "heartbeat")
        ahead = skew(shard)
        return cls(
            opened - ahead,
            Heartbeat(heartbeat[0] - ahead, *heartbeat[1:]) if heartbeat and heartbeat[0] >= opened else None,
        )

    @property
    def latest(self) -> float:
        return self.heartbeat.at if self.heartbeat else self.opened


def judge(shards: Sequence[Signs], now: float, *, nothing_due: bool) -> Activity:
    heartbeats = [signs.heartbeat for signs in shards if signs.heartbeat]
    if not heartbeats:  # Loading seeds or moving the state gives no sign, and may take long.
        return Activity.STARTING
    if any(now - signs.latest > STUCK_AFTER for signs in shards):
        return Activity.STUCK
    if any(heartbeat.network_down for heartbeat in heartbeats):
        return Activity.NETWORK_DOWN
    return (
        Activity.WAITING
        if nothing_due and not any(heartbeat.busy for heartbeat in heartbeats)
        else Activity.FETCHING
    )
