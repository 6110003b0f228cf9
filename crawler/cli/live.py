"""The live view. A slow crawl must never look stuck."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from crawler import clock
from crawler.cli.text import clip, counted, log, safe
from crawler.config.settings import DEFAULTS, Settings
from crawler.config.units import show_duration
from crawler.model import FAILURES, Outcome
from crawler.policy import estimate
from crawler.policy.politeness import STRANGERS_GAP
from crawler.run.supervisor import Progress

_Outlets = tuple[Callable[[Progress], None], Callable[[str], None]]

_SCOPES = {
    "prefix": "what lies under each seed's folder",
    "host": "each seed's own host",
    "site": "each seed's host, with or without www., and its subdomains",
    "web": "every site that links lead to",
}
_MOST_SITES = 5
_REDRAW = 0.5
_RATE_WINDOW = 60.0


def introduction(settings: Settings) -> Iterator[str]:
    yield f"Scope: {settings.scope.mode} ({_SCOPES[settings.scope.mode]})."
    rules = settings.politeness
    gap = max(rules.default_delay, rules.min_delay)
    if rules.min_delay >= rules.default_delay:
        strangers = (
            f" ({show_duration(STRANGERS_GAP)} beyond the seeds' own sites)" if gap < STRANGERS_GAP else ""
        )
        yield f"Pace: {show_duration(gap)} between requests to a host{strangers}, unless it asks for longer."
    else:
        yield f"Pace: {show_duration(gap)} between pages on a host, or the Crawl-delay that it states."
    if rules.file_delay is not None and (files := max(rules.file_delay, rules.min_delay)) < gap:
        yield f"A page's files go in between, {show_duration(files)} apart, unless there is a Crawl-delay."
    if own := [(host, site.delay) for host, site in settings.sites.items() if site.delay is not None]:
        listed = ", ".join(f"{show_duration(delay)} at {host}" for host, delay in own[:_MOST_SITES])
        yield f"Under `sites`: {listed}{' and more' if own[_MOST_SITES:] else ''}, unless it asks for longer."
    elif gap >= DEFAULTS.politeness.default_delay:
        yield "That spares other people's servers. For sites of your own, there is --delay."


class _Narrator:
    """Owns the recent counts of requests, from which the rate is worked out."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._history: deque[tuple[float, int]] = deque()

    def lines(self, progress: Progress) -> list[str]:
        tally = progress.tally
        self._history.append((progress.elapsed, progress.requests))
        while len(self._history) > 2 and progress.elapsed - self._history[1][0] > _RATE_WINDOW:
            self._history.popleft()
        since, before = self._history[0]
        rate = (progress.requests - before) / max(progress.elapsed - since, 1)
        counts = [counted(tally[Outcome.FETCHED], "page"), f"{tally[Outcome.QUEUED]:,} queued"]
        if failed := sum(tally[outcome] for outcome in FAILURES):
            counts.append(f"{failed:,} failed")
        if tally[Outcome.PARKED]:
            counts.append(f"{tally[Outcome.PARKED]:,} parked")
        counts.append(counted(progress.hosts, "active host"))
        if progress.away:  # The counts may lack theirs.
            counts.append(f"{counted(progress.away, 'worker')} yet to report")
        if rate >= 2:
            counts.append(f"{rate:,.0f} requests/s")
        seconds = int(progress.elapsed)
        head = f"[{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}] {', '.join(counts)}."
        return [head + self._estimate(progress, rate), _activity(progress)]

    def _estimate(self, progress: Progress, rate: float) -> str:
        tally, past, most = progress.tally, progress.past_site_limit, progress.max_pages
        seconds = estimate.seconds_left(tally, past, most, rate if rate >= 0.5 else 0, progress.longest)
        if not seconds or tally[Outcome.FETCHED] < estimate.FEWEST_PAGES:
            return ""
        return f" About {show_duration(max(seconds, 1))} for the queue so far."


def _activity(progress: Progress) -> str:
    if progress.network_down:
        return "No host answers: our own network or DNS seems down. Waiting for it; no URL loses a try."
    doing = list(_rendering(progress))
    if progress.in_flight:
        doing.append(f"{counted(progress.in_flight, 'request')} in flight.")
    if progress.queuing:
        doing.append(f"{counted(progress.queuing, 'host')} in line for a shared address or a domain's budget.")
    elif (wait := progress.wait) and (seconds := wait.due - clock.now()) > 0.5:
        gap = f", {show_duration(wait.gap)}" if wait.gap else ""
        when = show_duration(round(seconds))
        which = "Another" if progress.in_flight else "Next"  # A busy host's next may come sooner.
        doing.append(f"{which} request in {when}, to {clip(wait.host, 60)} ({clip(wait.why)}{gap}).")
    return " ".join(doing) or "Fetching."


def _rendering(progress: Progress) -> Iterator[str]:
    waiting = progress.awaiting_files
    if active := progress.rendering - waiting:
        yield f"{counted(active, 'page')} being rendered."
    if waiting:
        subject = "1 page has waited" if waiting == 1 else f"{waiting:,} pages have waited up to"
        yield f"{subject} {show_duration(round(progress.longest_file_wait))} for files to render with."


def view(settings: Settings) -> AbstractContextManager[_Outlets]:
    """What to call with each progress report, and with a message."""
    narrator = _Narrator(settings)
    return _on_terminal(narrator) if sys.stderr and sys.stderr.isatty() else nullcontext(_plain(narrator))


def _plain(narrator: _Narrator) -> _Outlets:
    due = 0.0
    paged = False

    def show(progress: Progress) -> None:
        nonlocal due, paged
        first_page = not paged and progress.tally[Outcome.FETCHED] > 0 and not progress.in_flight
        if progress.elapsed >= max(due, 2) or (first_page and progress.elapsed > 0.5):
            paged = progress.tally[Outcome.FETCHED] > 0
            due = progress.elapsed + min(max(progress.elapsed / 10, 5), 60)  # Weeks of these must stay small.
            log(" ".join(narrator.lines(progress)))

    return show, log


@contextmanager
def _on_terminal(narrator: _Narrator) -> Iterator[_Outlets]:
    from rich.console import Console  # Slow to import.
    from rich.live import Live
    from rich.text import Text

    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    due = 0.0

    def redraw(progress: Progress) -> None:
        nonlocal due
        if progress.elapsed >= due:
            due = progress.elapsed + _REDRAW
            head, activity = map(safe, narrator.lines(progress))
            with suppress(OSError):
                live.update(Text.assemble("\n", (head, "bold"), "\n", activity), refresh=True)

    if not console.is_interactive:
        yield _plain(narrator)
        return
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield redraw, lambda message: console.print(safe(message))
