"""Watching a crawl's shards: sharing out the page limit, and knowing when it is over."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from enum import StrEnum
from math import inf
from typing import NamedTuple, Protocol

from crawler import clock
from crawler.config.settings import Limits
from crawler.engine.messages import Control, Report
from crawler.model import Outcome, Wait
from crawler.policy.exclusions import Exclusions
from crawler.run.feed import Feed

_ROUND = 0.1
PATIENCE = 0.3  # For a report. A shard that is busy or away must not hold up the others' control messages.
STOP_PATIENCE = 20.0


class Handle(Protocol):
    """A shard, wherever it lives."""

    async def report(self, control: Control) -> Report | None:
        """None while the shard is away. Raises if it has failed for good."""


class Ending(StrEnum):
    FINISHED = "finished"
    MAX_PAGES = "max_pages"
    MAX_TIME = "max_time"
    STOPPED = "stopped"


class Progress(NamedTuple):
    elapsed: float
    tally: Counter[str]
    requests: int
    in_flight: int
    queuing: int
    hosts: int
    wait: Wait | None
    network_down: bool
    away: int  # Shards that did not answer in this round.
    rendering: int = 0
    longest: float = 0.0
    awaiting_files: int = 0
    longest_file_wait: float = 0.0
    past_site_limit: int = 0  # About how many queued URLs their sites have no room for.
    max_pages: int | None = None


class Quotas:
    """Owns each shard's share of `max_pages`.

    Their sum never exceeds it: one shrinks only once its shard agrees.
    """

    def __init__(self, limit: int | None, shards: int, set_by: int = 0) -> None:
        """`set_by`: the amendment that gave this limit. Until a shard has it, its quota is of the old one."""
        self._limit, self.set_by = limit, set_by
        self._known = [False] * shards
        self.quotas: list[float] = [inf if limit is None else 0] * shards
        self.share = False

    def update(self, reports: Sequence[Report | None]) -> None:
        if self._limit is None:
            return
        reports = [report if report and report.amended >= self.set_by else None for report in reports]
        for shard, report in enumerate(reports):
            if report is not None:
                self.quotas[shard], self._known[shard] = report.quota, True
        starved = [shard for shard, report in enumerate(reports) if report and report.starved]
        spare = int(self._limit - sum(self.quotas)) if all(self._known) else 0
        self.share = bool(starved) and spare < len(starved)
        for place, shard in enumerate(starved if spare > 0 else ()):
            self.quotas[shard] += (spare + place) // len(starved)


async def supervise(
    shards: Sequence[Handle],
    limits: Limits,
    watch: Callable[[], Exclusions],
    stop: asyncio.Event,
    show: Callable[[Progress], None],
    feed: Feed | None = None,
) -> Ending:
    began = clock.now()
    quotas = Quotas(limits.max_pages, len(shards))
    latest: dict[int, Report] = {}
    quiet: list[int] | None = None
    version, exclusions = 0, watch()
    full = False
    while True:
        if feed is not None:
            feed.poll()
            limits = feed.settings.limits
            if feed.page_limit_set_by != quotas.set_by:
                quotas = Quotas(limits.max_pages, len(shards), feed.page_limit_set_by)
        if (in_force := watch()) is not exclusions:
            version, exclusions = version + 1, in_force
        up_to_date = {shard for shard, report in latest.items() if report.version == version}
        asked = (
            shards[shard].report(
                Control(
                    quota,
                    quotas.share,
                    version,
                    None if shard in up_to_date else exclusions,
                    full,
                    clock.now(),
                    feed.after(latest[shard].amended) if feed and shard in latest else None,
                )
            )
            for shard, quota in enumerate(quotas.quotas)
        )
        reports = await asyncio.gather(*asked)
        quotas.update(reports)
        latest |= {shard: report for shard, report in enumerate(reports) if report}
        progress = _progress(clock.now() - began, list(latest.values()), reports.count(None))
        show(progress._replace(max_pages=limits.max_pages))
        amended = min(latest[shard].amended if shard in latest else 0 for shard in range(len(shards)))
        if feed is not None:
            feed.retire(amended)
        is_amending = feed is not None and amended < feed.latest
        was_full, full = full, progress.tally[Outcome.FETCHED] >= (limits.max_pages or inf)

        # Two rounds in which all are idle and no message was taken: then none is under way either.
        was_quiet, quiet = quiet, None
        has_room_again = was_full and not full  # Then the shards have yet to hear of it.
        if not (has_room_again or is_amending) and all(
            report and report.idle and report.version == version for report in reports
        ):
            quiet = [report.messages for report in reports if report]
            if quiet == was_quiet or len(shards) == 1:
                return Ending.MAX_PAGES if full and progress.tally[Outcome.QUEUED] else Ending.FINISHED
        # One that is silent may have died with pages that it had counted, but not committed.
        if full and not is_amending and all(report and not report.has_unlimited_work for report in reports):
            return Ending.MAX_PAGES
        is_settled = not is_amending or None in reports  # An amendment may itself be what ends the run.
        if is_settled and limits.max_time is not None and progress.elapsed >= limits.max_time:
            return Ending.MAX_TIME
        if stop.is_set():
            return Ending.STOPPED
        await asyncio.sleep(_ROUND)


def _progress(elapsed: float, reports: Sequence[Report], away: int) -> Progress:
    tally: Counter[str] = Counter()
    for report in reports:
        tally.update(report.tally)
    return Progress(
        elapsed,
        tally,
        sum(report.requests for report in reports),
        sum(report.in_flight for report in reports),
        sum(report.queuing for report in reports),
        sum(report.hosts for report in reports),
        min((report.wait for report in reports if report.wait), default=None),
        any(report.network_down for report in reports),
        away,
        sum(report.rendering for report in reports),
        max((report.longest for report in reports), default=0.0),
        sum(report.awaiting_files for report in reports),
        max((report.longest_file_wait for report in reports), default=0.0),
        sum(report.past_site_limit for report in reports),
    )
