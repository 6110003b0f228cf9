"""Answering a site's owner: `crawl audit`, `crawl exclude` and `crawl slow`."""

from collections.abc import Iterator
from pathlib import Path

import click
from click.core import ParameterSource

from crawler import Crawl
from crawler.cli import options
from crawler.cli.text import clip, counted, log, when
from crawler.config.units import show_size, spell_duration
from crawler.errors import UsageError
from crawler.insight.audit import Audit
from crawler.store.folder import Folder
from crawler.store.warc import timestamp

_MOST_HOSTS = 10
_file = click.option(
    "--file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A shared exclusion file, not the crawl's own.",
)
_remove = click.option("--remove", is_flag=True, help="Lift it again.")


@click.command()
@click.argument("host")
@options.folder
@options.as_json
def audit(host: str, folder: Folder, as_json: bool) -> None:
    """Sum up our requests to a site, for a reply to its owner."""
    result = Crawl(folder.path).audit(host)
    options.answer(as_json, result.as_json(), _reply(result))


def _reply(audit: Audit) -> Iterator[str]:
    if audit.first is None or audit.last is None:
        yield f"This crawl has made no request to {audit.site}."
    else:
        yield f"Our requests to {audit.site}, from {when(audit.first)} to {when(audit.last)}:\n"
        statuses = ", ".join(f"{status}: {count:,}" for status, count in audit.statuses.most_common())
        yield f"  Requests:      {audit.requests:,} ({statuses})"
        yield f"  Downloaded:    {show_size(audit.bytes)}"
        if list(audit.hosts) != [audit.site]:
            hosts = ", ".join(f"{host}: {count:,}" for host, count in audit.hosts.most_common(_MOST_HOSTS))
            rest = ", ..." if len(audit.hosts) > _MOST_HOSTS else ""
            yield f"  Hosts:         {len(audit.hosts):,} ({hosts}{rest})"
        if audit.shortest_gap is not None:
            yield f"  Shortest gap:  {audit.shortest_gap:.3f} s, from the end of an answer to the next request"
            yield f"  Median gap:    {audit.median_gap:.3f} s"
        for agent in audit.user_agents:
            yield f"  User-Agent:    {agent}"
        yield from _robots(audit)
        yield from _verdict(audit)
    if audit.excluded:
        yield f"\n{audit.site} is now excluded, and will get no more requests from this crawl."
    elif audit.slowed_to:
        yield f"\nThis crawl now waits at least {audit.slowed_to:g} s between requests to {audit.site}."


def _robots(audit: Audit) -> Iterator[str]:
    yield "\nrobots.txt, as we read it:" if audit.robots else "\nWe hold no copy of its robots.txt."
    for version in audit.robots:
        delay = "" if version.crawl_delay is None else f", Crawl-delay {version.crawl_delay:g}"
        content = f"{show_size(version.size)}, {counted(version.rules, 'rule')} for us{delay}"
        again = f" (the same {version.times_read} times, last on {when(version.last_read)})"
        yield (
            f"  {when(version.first_read)}  {version.url}: {content if version.size else 'absent or empty'}"
            + (again if version.times_read > 1 else "")
        )


def _verdict(audit: Audit) -> Iterator[str]:
    rules = "the rules then in force (robots.txt, delays, Retry-After and exclusions)"
    yield (
        f"\n{counted(audit.breach_count, 'request')} broke {rules}:"
        if audit.breaches
        else f"\nNo request broke {rules}."
    )
    for at, url, why in audit.breaches:
        yield f"  {when(at)}  {clip(url, 200)}: {why}"
    if more := audit.breach_count - len(audit.breaches):
        yield f"  and {more:,} more."
    if audit.unjudged:
        yield f"That leaves out the first {counted(audit.unjudged, 'request')}, whose rules are not on record."


def _crawl(folder: Folder, file: Path | None) -> Crawl:
    """A promise filed in the wrong folder would not be kept."""
    if file is None and folder.read() is None:
        if click.get_current_context().get_parameter_source("folder") == ParameterSource.DEFAULT:
            folder.require()
        log(f"There is no crawl in {folder.path} yet. This holds only for one that is started there.")
    return Crawl(folder.path)


@click.command()
@click.argument("hosts", metavar="HOST|URL...", nargs=-1)
@click.option("--list", "listing", is_flag=True, help="Print what is excluded or slowed.")
@_remove
@_file
@options.folder
@options.as_json
def exclude(
    hosts: tuple[str, ...], listing: bool, remove: bool, file: Path | None, folder: Folder, as_json: bool
) -> None:
    """Stop requests to a domain, an address, a range or one page."""
    if listing and (hosts or remove):
        raise UsageError("--list goes alone")
    crawl = _crawl(folder, file)
    if listing:
        entries = crawl.exclusions(file=file)
        data = [
            entry._asdict() | {"since": timestamp(entry.since) if entry.since else None} for entry in entries
        ]
        lines = (name if gap is None else f"{name} {spell_duration(gap)}" for name, gap, _ in entries)
        options.answer(as_json, data, lines)
    elif not hosts:
        raise UsageError("name a domain, an address, a range or a page, or give --list")
    elif remove:
        for entry in crawl.unexclude(*hosts, file=file):
            log(f"{entry.name} is no longer excluded.")
    else:
        for entry in crawl.exclude(*hosts, file=file):
            extent = "that page alone" if entry.is_page else "with all that lies under it"
            log(f"{entry.name} is excluded, {extent}: it gets no more requests, and stays out of exports.")


@click.command()
@click.argument("host")
@click.argument("gap", metavar="S", required=False)
@_remove
@_file
@options.folder
def slow(host: str, gap: str | None, remove: bool, file: Path | None, folder: Folder) -> None:
    """Wait at least S seconds between requests to a site."""
    if (gap is None) != remove:
        raise UsageError("give a gap, as in `crawl slow example.org 120`, or else --remove")
    entry = _crawl(folder, file).slow(host, gap, file=file)
    gap_now = "its usual gap" if remove else f"at least {spell_duration(entry.gap or 0)} between requests"
    log(f"{entry.name} now gets {gap_now}.")
