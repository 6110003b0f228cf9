"""`crawl report`."""

import sys

import click

from crawler.cli import options
from crawler.cli.text import tell
from crawler.store.folder import Folder
from crawler.store.reading.view import opened


@click.command()
@options.folder
@click.option("-o", "--output", metavar="FILE|-", default="report.html", show_default=True, help="Write here.")
def report(folder: Folder, output: str) -> None:
    """Describe a crawl in one self-contained web page."""
    from crawler.report import page  # Slow to import.

    with opened(folder) as view:
        page.write(view, sys.stdout.buffer if output == "-" else output)
    if output != "-":
        tell(f"Wrote {output}. Open it in a browser.")
