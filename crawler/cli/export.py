"""`crawl export`."""

import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import click

from crawler import Crawl, memory
from crawler.cli import options
from crawler.cli.text import counted, log
from crawler.errors import UsageError
from crawler.export.account import Account, pdf_advice
from crawler.export.registry import EXPORTS
from crawler.store.folder import Folder

_HELP = "Get the data out of a crawl, running or finished. WHAT is one of:\n\n\b\n" + "\n".join(
    f"{name:<8} {each.summary}" for name, each in EXPORTS.items()
)
_REMARKS = {
    "duplicates": "Left out, as duplicates: {}.",
    "not_content": "Left out, as listings or other pages that are not content: {}.",
    "other_language": "Left out, for being in another language or in none that is known: {}.",
    "textless": "Left out, for having no main text: {}.",
    "streamed": "Read without the removal of boilerplate, for being too costly to parse: {}.",
    "unreadable": "Incomplete: {} could not be read, being damaged or too costly to parse.",
    "moved_away": "Incomplete: {} could not be read, for archives have been moved out of the crawl folder.",
    "bodiless": "Incomplete: no body was kept for {}, since store.bodies was false.",
}


def _fields(typed: Iterable[str]) -> dict[str, str]:
    fields: dict[str, str] = {}
    for each in typed:
        name, equals, selector = each.partition("=")
        if not equals:
            raise UsageError(f"--field {each}: expected NAME=SELECTOR or NAME=SELECTOR@attribute")
        if name in fields:
            raise UsageError(f"--field {name} is given twice")
        fields[name] = selector
    return fields


@click.command(help=_HELP, short_help="Write out pages, text, links, the log and more.")
@click.argument("what", metavar="WHAT", required=False, type=click.Choice(EXPORTS))
@options.folder
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="-",
    help="Write here, not to standard output. With --markdown, it may be a FOLDER/.",
)
@click.option(
    "--format",
    type=click.Choice(["jsonl", "csv", "parquet", "graphml"], case_sensitive=False),
    help="[default: by the suffix of FILE, or jsonl]",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format jsonl.")
@click.option("--host", "hosts", metavar="H", multiple=True, help="Only this host and its subdomains.")
@click.option("--status", "statuses", metavar="N", multiple=True, help="Only this status, such as 200 or 4xx.")
@click.option(
    "--type", "types", metavar="T", multiple=True, help="Only this type, such as text/html or text/*."
)
@click.option("--since", metavar="DATE", help="Only what was fetched from this date or time on, in UTC.")
@click.option("--until", metavar="DATE", help="Only what was fetched up to this time, or this day's end.")
@click.option("--unreserved", is_flag=True, help="Leave out pages reserved against mining or AI training.")
@click.option("--unique", is_flag=True, help="For text: drop exact duplicates.")
@click.option("--distinct", is_flag=True, help="For text: drop near-duplicates too.")
@click.option("--markdown", is_flag=True, help="For text: keep headings, lists, tables and links.")
@click.option("--content", is_flag=True, help="For text: leave out listings and the like.")
@click.option(
    "--language", "languages", metavar="CODE", multiple=True, help="For text: only this language, as detected."
)
@click.option(
    "--field",
    "fields",
    metavar="NAME=SELECTOR",
    multiple=True,
    callback=lambda context, parameter, values: _fields(values),
    help="For text: a column from a CSS selector, or from SELECTOR@attribute.",
)
@click.option(
    "--level", type=click.Choice(["host", "domain"]), default="host", help="For graph: what a node is."
)
def export(
    what: str | None,
    folder: Folder,
    output: str,
    format: str | None,
    as_json: bool,
    **typed: Any,
) -> None:
    if what is None:
        raise UsageError(f"say what to export: {', '.join(EXPORTS)}")
    if as_json and format not in (None, "jsonl"):
        raise UsageError(f"give either --json or --format {format}")
    on_screen = output == "-" and sys.stdout.isatty()
    if on_screen and (format == "parquet" or what == "wacz"):
        raise UsageError(
            f"{'WACZ' if what == 'wacz' else 'Parquet'} is not for a terminal: name a file with -o"
        )
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # So that no draft is left.
    memory.tune()
    account = Account()
    with _progress(account) if sys.stderr.isatty() and not on_screen else nullcontext():
        target = sys.stdout.buffer if output == "-" else output
        Crawl(folder.path).export(what, target, format="jsonl" if as_json else format, account=account, **typed)
    if output != "-":
        log(f"Wrote {counted(account.rows, 'page' if what == 'wacz' else 'row')} to {output}.")
    for name, remark in _REMARKS.items():
        if pages := getattr(account, name):
            log(remark.format(counted(pages, "page")))
    if account.unread_pdfs:
        log(f"Incomplete: {counted(account.unread_pdfs, 'page')} could not be read. {pdf_advice()}.")
    if account.unchecked_origins:
        log(
            f"Reservations in tdmrep.json are unknown for {counted(account.unchecked_origins, 'origin')}, "
            "where it has not been read: robots.tdmrep is off, robots.txt forbids it, it failed, "
            "or `crawl` is yet to ask."
        )
    if not account.complete:
        sys.exit(1)


@contextmanager
def _progress(account: Account) -> Iterator[None]:
    from rich.console import Console
    from rich.live import Live
    from rich.progress import Progress

    console = Console(stderr=True)
    bar = Progress(console=console)
    task = bar.add_task("", total=None)

    def draw() -> Progress:
        doing = counted(account.rows, "row") if account.rows or not account.stage else account.stage
        if account.done < bar.tasks[0].completed:  # A new stage, whose time is estimated afresh.
            bar.reset(task)
        bar.update(task, description=doing, completed=account.done, total=account.total or None)
        return bar

    with Live(get_renderable=draw, console=console, transient=True, redirect_stdout=False):
        yield
