"""`crawl status`."""

from collections import Counter
from collections.abc import Iterator, Sequence

import click

from crawler.cli import options, summary
from crawler.cli.text import clip, counted
from crawler.config.units import show_duration, show_rate, show_size
from crawler.insight.activity import Activity
from crawler.insight.lines import describe
from crawler.insight.overview import MOST_HOSTS, MOST_SEEDS, Overview, overview
from crawler.run.shards import opened
from crawler.store.folder import Folder
from crawler.store.reading.view import View

_HOSTS = 5
_SEEDS = 20


@click.command("status")
@options.folder
@options.as_json
def show_status(folder: Folder, as_json: bool) -> None:
    """Say where a crawl stands."""
    with opened(folder) as view:
        seen = overview(view)
    options.answer(as_json, seen.as_json(), lines(seen, view))


def lines(seen: Overview, view: View) -> Iterator[str]:
    yield _alarm(seen) or summary.headline(None, seen.status, view.settings)
    pace = seen.pages_per_second and f"Lately {show_rate(seen.pages_per_second, 'pages')}."
    left = seen.seconds_left and f"About {show_duration(seen.seconds_left)} for the queue so far."
    if pace or left:
        yield " ".join(words for words in (pace, left) if words)
    yield from (f"{describe(line)}." for line in seen.lines[:_HOSTS])
    yield ""
    yield from summary.totals(seen.status, view.settings, view.folder)
    yield ""
    yield from _seeds(seen)
    yield from summary.advice(seen.status)
    yield from _hosts("Parked", [summary.parked(origin) for origin in seen.status.parked])
    yield from _hosts(
        "Refusing us",
        [
            f"{clip(host)}: 401, 403 or a wall at its last {counted(times, 'request')}"
            for host, times in seen.refusing
        ],
    )
    yield from _hosts(
        "Slow",
        [
            f"{clip(host)}: {show_duration(gap)} gap ({why}), {urls:,} queued"
            for host, gap, why, urls in seen.slow
        ],
    )
    used, free, daily, lasts = seen.disk
    yield f"\nDisk: {show_size(used)} used, {show_size(free)} free."
    if daily is not None and lasts is not None:
        yield f"  At {show_size(daily)} a day, it is full in about {show_duration(lasts)}."


def _alarm(seen: Overview) -> str | None:
    silence = show_duration(seen.silent_for or 0)
    match seen.activity:
        case Activity.STUCK:
            return (
                f"Stuck: no sign of life for {silence}. A process is suspended or hung, or its disk is.\n"
                "Let it go on (fg, or kill -CONT), or kill it and run `crawl` again: no URL is lost."
            )
        case Activity.NETWORK_DOWN:
            return "Running, but no host answers: our own network or DNS seems down. No URL loses a try."
        case Activity.STARTING:
            return f"Starting, for {silence} so far: reading seeds, or bringing the state up to date."
    return None


def _seeds(seen: Overview) -> Iterator[str]:
    yield summary.seeds(seen.status)
    yield f"  {'pages':>9}  {'queued':>11}  {'state':<15}  seed"
    seeds_of = Counter(seed.site for seed in seen.coverage)
    for seed in seen.coverage[:_SEEDS]:
        note = f" -> {clip(seed.url, 60)}" if seed.url != seed.seed else ""
        if seed.gave_nothing and not seed.parked:
            note += f": {summary.cause(seed.outcome, seed.detail)}"
        elif seeds_of[seed.site] > 1:
            note += f" (counts for all of {clip(seed.site, 60)})"
        yield f"  {seed.pages:>9,}  {seed.queued:>11,}  {seed.state:<15}  {clip(seed.seed, 60)}{note}"
    if (more := seen.status.seeds.total - len(seen.coverage[:_SEEDS])) > 0:
        yield f"  and {more:,} more: --json has up to {MOST_SEEDS:,}, and `crawl export seeds` has all."


def _hosts(title: str, notes: Sequence[str]) -> Iterator[str]:
    if notes:
        count = counted(len(notes), "host") + (" or more" if len(notes) == MOST_HOSTS else "")
        yield f"\n{title}: {count}" + ("; --json lists more" if len(notes) > _HOSTS else "")
        yield from (f"  {note}" for note in notes[:_HOSTS])
