"""A crawl's status in words. An incomplete crawl must never look complete."""

from collections.abc import Iterator, Sequence
from math import inf

from crawler import clock
from crawler.cli.text import clip, counted
from crawler.config.settings import Settings
from crawler.config.units import show_duration, show_size
from crawler.insight.revisits import Revisits
from crawler.insight.status import HeldTemplate, Parked, Status
from crawler.model import FAILURES, LIMITS, Outcome, Shortfall
from crawler.run.supervisor import Ending
from crawler.store.folder import Folder

_TEMPLATES = 8
_REMEDIES = {
    Outcome.ADDRESS_REFUSED: "not public addresses; network.allow admits them",
    Outcome.EXCLUDED: "left alone; `crawl exclude --list` says which",
    Outcome.REMOVED: "their seeds were removed; `crawl add` frees them",
    Outcome.SKIPPED_TYPE: "of other types; fetch.types admits them",
    Outcome.SKIPPED_ACTION: "they log in, buy or delete; see scope.skip_actions",
    Outcome.FILTERED: "the score function refused them; --score none frees them",
    Outcome.LOW_YIELD: "their templates gave nothing new; scope.skip_low_yield=false frees them",
    Outcome.REQUISITE_LIMIT: "files past a page's 200, or a site's share, which a higher page limit raises",
    Outcome.NOINDEX: "bodies not kept; see store.noindex",
    Outcome.OUT_OF_SCOPE: "see scope.mode, scope.include and scope.exclude",
    Outcome.PARKED: "kept, and tried again when due",
} | dict.fromkeys(FAILURES, "`crawl retry` queues them again")
_REMEDIES[Outcome.CHALLENGED] = "a bot check or consent wall came instead; only the site's owner can lift it"
_REMEDIES[Outcome.ROBOTS_DISALLOWED] = "if robots.txt has been corrected, `crawl retry` reads it again"
# For each cause: what is counted, what is wrong with those, and the one thing that would change it.
_SHORTFALLS = {
    Shortfall.ARCHIVE_AWAY: (
        "page",
        "not read again under the new settings, since their archives are away: "
        "bring those back and run `crawl` again, or use `crawl check --repair`",
    ),
    Shortfall.NEEDS_RENDERING: ("page", "with next to no text until scripts have run: --render runs them"),
    Shortfall.NOFOLLOW: (
        "page",
        "with links that nofollow kept us from: `crawl export links` has them, and any can be given as a seed",
    ),
    Shortfall.SITEMAP_CUT: (
        "sitemap",
        "read only in part: raise fetch.max_size if that cut it, or give the sitemaps within it as seeds",
    ),
    Shortfall.LINKS_UNREAD: (
        "page",
        "whose links were not read, for being too costly to parse: give the pages that they lead to as seeds",
    ),
}


def headline(ending: Ending | None, status: Status, settings: Settings, *, worked: bool = True) -> str:
    outcomes = status.outcomes
    if status.running and ending is None:
        upcoming = status.next
        wait = (
            upcoming and f"in {show_duration(upcoming.due - clock.now())}, to {upcoming.host} ({upcoming.why})"
        )
        return f"Running. Next request {clip(wait, 200)}." if wait else "Running."
    if ending == Ending.STOPPED and status.finished:
        return "Stopped, with nothing left in the queue."
    if not status.finished:
        left = f"{counted(outcomes[Outcome.QUEUED], 'URL')} still queued"
        if status.unrendered["pending"]:
            left += f" and {counted(status.unrendered['pending'], 'page')} to render"
        if outcomes[Outcome.FETCHED] >= (settings.limits.max_pages or inf):
            return f"Stopped at --max-pages {settings.limits.max_pages}, with {left}. Raise it to go on."
        cause = " at --max-time" if ending == Ending.MAX_TIME else ""
        return f"Stopped{cause}, with {left}. Run `crawl` again on this folder to resume."
    if outcomes[Outcome.PARKED]:
        return "Ended, incomplete: only parked hosts remain. Resume when they are due, or use `crawl retry`."
    if not outcomes[Outcome.FETCHED]:
        return "Ended with no page fetched."
    if any(outcomes[outcome] for outcome in (*LIMITS, Outcome.REQUISITE_LIMIT)):
        return "Ended, incomplete: limits hold some URLs back."
    if status.shortfalls[Shortfall.ARCHIVE_AWAY]:
        return "Ended, incomplete: archives that hold links for the new settings are away."
    if not worked:
        return "This crawl is finished. To crawl again, use `crawl recrawl` or a new --dir."
    failed = sum(outcomes[outcome] for outcome in FAILURES)
    doubts = [f"{counted(failed, 'URL')} failed"] if failed else []
    if held := outcomes[Outcome.LOW_YIELD]:
        doubts.append(f"{counted(held, 'URL')} held for low yield")
    if removed := outcomes[Outcome.REMOVED]:
        doubts.append(f"{counted(removed, 'URL')} held for seeds that were removed")
    if status.shortfalls or status.advice:
        doubts.append("some pages may have been missed, as is said below")
    return f"Finished, but {', and '.join(doubts)}." if doubts else "Finished."


def time_limit(seconds: float) -> str:
    return f"Later runs on this folder stop after {show_duration(seconds)} too: `--max-time none` lifts that."


def revisits(found: Revisits) -> str:
    if not found.revisited and not found.new:
        if found.has_tried:
            return f"No page could be revisited, so each keeps its stored version{_next(found)}"
        return f"Nothing was due{_next(found)} `crawl recrawl --all` revisits everything."
    changes = f"{found.changed:,} changed, {found.gone:,} gone, {found.new:,} new"
    return f"{counted(found.revisited, 'URL')} revisited: {changes} (`crawl export changes`){_next(found)}"


def _next(found: Revisits) -> str:
    wait = found.next_due and found.next_due - clock.now()
    return f"; the next is due in {show_duration(wait)}." if wait and wait > 0 else "."


def details(status: Status, settings: Settings, folder: Folder) -> Iterator[str]:
    yield from totals(status, settings, folder)
    yield seeds(status)
    for seed, outcome, detail, _ in status.barren:
        if outcome != Outcome.PARKED:
            yield f"  {clip(seed)}: {cause(outcome, detail)}"
    yield from (f"  {parked(origin)}" for origin in status.parked)
    yield from advice(status)


def advice(status: Status) -> Iterator[str]:
    return (clip(line, 1000) for line in status.advice)


def totals(status: Status, settings: Settings, folder: Folder) -> Iterator[str]:
    if status.away:
        yield f"Incomplete: these figures leave out what is on {', '.join(status.away)}, which is away."
    if status.has_amendments:
        yield "A change by `crawl add`, `remove` or `set` is stored, and is not yet in these figures."
    values = settings.flat()
    archive = f"{show_size(status.archive_bytes)} in {counted(status.archives, 'WARC file')}"
    yield f"{counted(status.outcomes[Outcome.FETCHED], 'page')} fetched; {archive} under {folder.path / 'warc'}"
    for name, urls in status.outcomes.most_common():
        outcome = Outcome(name)
        remedy = _REMEDIES.get(outcome)
        if key := LIMITS.get(outcome):
            remedy = f"held by {key} = {values[key]}; raising it frees them"
        yield f"  {urls:>9,}  {name:<18} {remedy or ''}".rstrip()
    yield from _held_templates(status.held_templates)
    if status.archives_away:
        yield (
            f"Not in the crawl folder: {counted(status.archives_away, 'WARC file')}. "
            "If that is not on purpose, `crawl check --repair` has their pages fetched again."
        )
    if status.truncated:
        cap = values["fetch.max_size"]
        yield f"{counted(status.truncated, 'file')} stored only in part: see fetch.max_size = {cap}"
    for cause, (noun, trouble) in _SHORTFALLS.items():
        if urls := status.shortfalls[cause]:
            yield f"{counted(urls, noun)} {trouble}."
    if status.unrendered:
        counts = ", ".join(f"{pages:,} {how}" for how, pages in status.unrendered.most_common())
        yield f"Renderings: {counts}. `crawl export pages` says which, and why."


def _held_templates(held: Sequence[HeldTemplate]) -> Iterator[str]:
    if held:
        yield "Templates that are held" + (
            " (`crawl status --json` has more):" if len(held) > _TEMPLATES else ":"
        )
    for each in held[:_TEMPLATES]:
        yield f"  {each.urls:>9,}  {clip(each.template, 100)}: {each.why}"
        yield f"             such as {clip(each.example, 150)}"


def seeds(status: Status) -> str:
    counts = status.seeds
    troubles = {
        "gave nothing": counts.gave_nothing,
        "moved to another domain": counts.moved,
        "parked": counts.parked,
        "in progress" if status.running else "cut short": counts.cut_short,
        "removed": counts.removed,
    }
    notes = ", ".join(f"{count:,} {what}" for what, count in troubles.items() if count)
    basis = f" (estimated from {counts.sampled:,} of them)" if counts.sampled is not None else ""
    return f"{counted(counts.total, 'seed')}{': ' + notes if notes else ''}{basis}"


def cause(outcome: str, detail: str | None) -> str:
    return f"{outcome} ({clip(detail, 200)})" if detail else outcome


def parked(origin: Parked) -> str:
    wait = origin.due - clock.now()
    when = f"in {show_duration(wait)}" if wait > 0 else "now"
    return f"{clip(origin.origin)} is parked, and due {when}: {clip(origin.why, 200)}"
