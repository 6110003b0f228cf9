"""What a crawl that holds its folder is doing: a long wait is not a hang, and an outage is neither."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from crawler.store.pulse import STUCK_AFTER, Pulse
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
    pulse: Pulse | None  # Since then.

    @classmethod
    def of(cls, shard: Shard) -> "Signs":
        opened, pulse = meta(shard, "opened", 0), meta(shard, "pulse")
        ahead = skew(shard)
        return cls(
            opened - ahead, Pulse(pulse[0] - ahead, *pulse[1:]) if pulse and pulse[0] >= opened else None
        )

    @property
    def latest(self) -> float:
        return self.pulse.at if self.pulse else self.opened


def judge(shards: Sequence[Signs], now: float, *, nothing_due: bool) -> Activity:
    pulses = [signs.pulse for signs in shards if signs.pulse]
    if not pulses:  # Loading seeds or moving the state gives no sign, and may take long.
        return Activity.STARTING
    if any(now - signs.latest > STUCK_AFTER for signs in shards):
        return Activity.STUCK
    if any(pulse.network_down for pulse in pulses):
        return Activity.NETWORK_DOWN
    return Activity.WAITING if nothing_due and not any(pulse.busy for pulse in pulses) else Activity.FETCHING
