"""`crawl cat`."""

import sys

import click

from crawler.api import stored
from crawler.cli import options
from crawler.cli.text import safe
from crawler.errors import UsageError
from crawler.run.shards import opened
from crawler.store.folder import Folder


@click.command()
@click.argument("url")
@click.option("--text", is_flag=True, help="Its main text.")
@click.option("--markdown", is_flag=True, help="Its main text, with headings, lists, tables and links.")
@click.option("--at", metavar="TIME", help="The latest version at this time, or this day's end, in UTC.")
@options.folder
def cat(url: str, text: bool, markdown: bool, at: str | None, folder: Folder) -> None:
    """Print a stored page."""
    if text and markdown:
        raise UsageError("give either --text or --markdown")
    with opened(folder) as view:
        data = stored.content(view, url, text=text, markdown=markdown, at=at)
    if not sys.stdout.isatty():
        click.echo(data, nl=False)
    elif b"\0" in data:
        raise UsageError(f"{url} is not for a terminal: send it to a file or a pipe")
    else:
        click.echo(safe(data.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n")))
