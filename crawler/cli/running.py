"""`crawl` itself: run until done or told to stop, and sum up."""

import asyncio
import signal
from collections.abc import Iterable, Sequence
from types import FrameType

import uvloop

from crawler import memory
from crawler.cli import live, summary
from crawler.cli.text import log
from crawler.config.layers import Given
from crawler.config.settings import DEFAULTS, Settings, assignment
from crawler.extract.seeds import Seed
from crawler.insight.revisits import revisits
from crawler.insight.status import status
from crawler.model import Outcome, Recrawl
from crawler.run.crawl import crawl
from crawler.run.prepare import prepared
from crawler.run.scoring import Scoring, scoring_of
from crawler.run.shards import opened
from crawler.run.supervisor import Ending, Progress
from crawler.store.folder import Folder

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _exit(number: int, frame: FrameType | None) -> None:
    """Before and after the crawl proper, whatever is unfinished is simply rolled back."""
    raise SystemExit(128 + number)


def _on_signals(handler: signal._HANDLER) -> None:
    for number in _SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, handler)


def run(
    folder: Folder,
    given: Sequence[Given],
    seeds: Iterable[Seed],
    score: str | None,
    recrawl: Recrawl | None = None,
) -> int:
    """Returns the exit code."""
    _on_signals(_exit)
    scoring = scoring_of(score)
    memory.tune()
    with folder.errors():
        resuming = folder.read() is not None
    with prepared(folder, given, seeds, log, recrawl, scoring=scoring) as settings:
        doing = "Recrawling" if recrawl else "Resuming the crawl in" if resuming else "Crawling into"
        log(f"{doing} {folder.path}")
        if resuming:
            for key, value in settings.differences(DEFAULTS).items():
                log(f"  {assignment(key, value)}")
        for line in live.introduction(settings):
            log(line)
        ending, worked, received = uvloop.run(_watch(folder, settings, scoring))
    _on_signals(_exit)
    with opened(folder) as view:
        reached, settings = status(view), view.settings  # They may have been changed meanwhile.
        revisited = revisits(view) if recrawl else None
    log("\n" + summary.headline(ending, reached, settings, worked=worked or bool(recrawl)))
    if ending == Ending.MAX_TIME and settings.limits.max_time:
        log(summary.time_limit(settings.limits.max_time))
    if revisited:
        log(summary.revisits(revisited))
    for line in summary.details(reached, settings, folder):
        log(line)
    if received and ending == Ending.STOPPED:
        return 128 + received[0]
    fetched = reached.outcomes[Outcome.FETCHED] + reached.outcomes[Outcome.NOINDEX]
    return 1 if ending == Ending.FINISHED and not fetched else 0


async def _watch(folder: Folder, settings: Settings, scoring: Scoring | None) -> tuple[Ending, bool, list[int]]:
    stop = asyncio.Event()
    received: list[int] = []
    worked = False

    def on_signal(number: int, frame: FrameType | None) -> None:
        received.append(number)
        stop.set()  # The supervisor polls it, so the loop needs no waking.

    _on_signals(on_signal)
    with live.view(settings) as (show, say):

        def watch(progress: Progress) -> None:
            nonlocal worked
            worked |= bool(progress.requests or progress.tally[Outcome.QUEUED])
            show(progress)

        return await crawl(folder, settings, stop, watch, say, scoring, say), worked, received
