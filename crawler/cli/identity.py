"""`crawl identity` and `crawl verify`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import uvloop

from crawler.cli import options
from crawler.cli.text import clip, counted, log
from crawler.config import layers
from crawler.errors import UsageError
from crawler.identity import ranges
from crawler.run import choices
from crawler.store.folder import Folder

if TYPE_CHECKING:
    from crawler.identity.logs import Log
    from crawler.identity.verify import Finding


@click.command()
@click.option("-o", "--output", metavar="DIR", default=".", help="Write the files here.  [default: .]")
@click.option("--check", metavar="IP", multiple=True, help="Check this address, not all of agent.addresses.")
@options.settings
@options.as_json
def identity(output: str, check: tuple[str, ...], folder: Folder, as_json: bool, **chosen: Any) -> int:
    """Write our page for site owners, and check our reverse DNS."""
    from crawler.identity import own

    settings = choices.settings_for(folder, layers.of_call(**chosen))
    agent = settings.agent
    done = uvloop.run(own.publish(Path(output).expanduser(), settings, _addresses(check)))
    rows = [_row(finding) for finding in done.findings]
    data = {
        "page": str(done.page),
        "ranges": done.ranges and str(done.ranges),
        "confirmed": done.confirmed,
        "results": rows,
        "unchecked": list(map(str, done.unchecked)),
    }
    options.answer(as_json, data, _table(rows))
    log(f"Wrote {done.page}" + (f" and {done.ranges}. Publish them side by side." if done.ranges else "."))
    for unset, loss in (
        (not agent.about, "agent.about is not set, so the page does not say who you are."),
        (not agent.contact, "agent.contact is not set, so the page gives no way to reach you."),
        (not agent.addresses, "agent.addresses is not set, so no list of ranges was written."),
        (not agent.domain, "agent.domain is not set, so reverse DNS was not checked."),
    ):
        if unset:
            log(loss)
    if not agent.domain:
        return 0
    if done.unchecked or not rows:
        where = f" for {', '.join(map(str, done.unchecked))} (too large)" if done.unchecked else ""
        log(f"Reverse DNS was not checked{where}: name each address that you crawl from with --check IP.")
    if rows:
        log(f"Reverse DNS under {agent.domain}: {_tally(rows)}.")
    if done.refuted:
        log("So the page leaves reverse DNS out. Fix the records, or name the addresses in use with --check.")
    return 0 if done.confirmed else 1


@click.command()
@click.argument("arguments", metavar="[IP]...", nargs=-1)
@click.option("--log", "files", metavar="FILE|-", multiple=True, help="Check the claims in an access log.")
@click.option("--bot", "name", metavar="NAME", help="The crawler claimed. In a log, check only this one.")
@click.option("--ranges", "lists", metavar="FILE|URL", multiple=True, help="Judge by these ranges, not DNS.")
@click.option("--bots", "extra", metavar="FILE", multiple=True, help="More crawlers, in YAML.")
@options.settings
@options.as_json
def verify(
    arguments: tuple[str, ...],
    files: tuple[str, ...],
    name: str | None,
    lists: tuple[str, ...],
    extra: tuple[str, ...],
    folder: Folder,
    as_json: bool,
    **chosen: Any,
) -> int:
    """Check that a visitor is the crawler that it claims to be."""
    from crawler.identity import bots, logs
    from crawler.identity.verify import Verdict, identify, verify

    addresses = _addresses(arguments)
    if bool(addresses) == bool(files):
        raise UsageError("give either addresses or --log FILE")
    if files and lists and name is None:
        raise UsageError("--ranges with --log needs --bot NAME, to say whose ranges they are")
    settings = choices.settings_for(folder, layers.of_call(**chosen))
    known = bots.known(settings.agent, extra)
    bot = bots.select(known, name or ", ".join(lists), lists) if name is not None or lists else None
    access_log = logs.read(files, [bot] if bot else known) if files else None
    if access_log:
        found = uvloop.run(verify((claim for claim, _ in access_log.claims.most_common()), settings))
    elif bot:
        found = uvloop.run(verify(((address, bot) for address in addresses), settings))
    else:
        found = uvloop.run(identify(addresses, known, settings))
    rows = [_row(finding, access_log) for finding in found]
    counts = access_log and {
        "lines": access_log.lines,
        "unreadable": access_log.unreadable,
        "without_agent": access_log.without_agent,
    }
    options.answer(as_json, {"results": rows, "log": counts}, _table(rows))
    if access_log:
        _summarise(access_log, rows, bot.name if bot else "a known crawler")
    verified = all(finding.verdict == Verdict.VERIFIED for finding in found)
    return 0 if verified and (access_log is None or access_log.complete) else 1


def _addresses(arguments: Sequence[str]) -> list[ranges.Address]:
    found = []
    for argument in arguments:
        try:
            found.append(ranges.address(argument))
        except ValueError:
            is_file = len(argument) < 255 and Path(argument).is_file()
            hint = "; put --log before each log file" if is_file else ""
            raise UsageError(f"{clip(argument)!r} is not an IP address{hint}") from None
    return found


def _row(finding: Finding, access_log: Log | None = None) -> dict[str, Any]:
    address, verdict, bot, reason = finding
    requests = {"requests": access_log.claims[address, bot]} if access_log and bot else {}
    return {"address": str(address), "verdict": verdict, "bot": bot and bot.name, **requests, "reason": reason}


def _table(rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    cells = [
        [counted(value, "request") if key == "requests" else value or "-" for key, value in row.items()]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        yield "  ".join(map(str.ljust, line, widths, strict=True)).rstrip()


def _tally(rows: Sequence[Mapping[str, Any]]) -> str:
    verdicts = Counter(row["verdict"] for row in rows)
    return ", ".join(f"{number:,} {verdict}" for verdict, number in verdicts.most_common())


def _summarise(access_log: Log, rows: Sequence[Mapping[str, Any]], who: str) -> None:
    claimed = f"{counted(access_log.claims.total(), 'request')} claimed to be {who}"
    log(
        f"Of {counted(access_log.lines, 'line')}, {claimed}."
        + (f" By address: {_tally(rows)}." if rows else "")
    )
    if access_log.without_agent:
        log(
            f"Not checked: {counted(access_log.without_agent, 'line')} with no User-Agent field. "
            "Have the server log in the combined format."
        )
    if access_log.unreadable:
        log(
            f"Not checked: {counted(access_log.unreadable, 'unreadable line')} "
            f"({'; '.join(access_log.examples)}"
            f"{'; …' if access_log.unreadable > len(access_log.examples) else ''}). "
            "Expected the combined or vhost_combined format, with the visitor's IP address."
        )
