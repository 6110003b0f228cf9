"""`crawl report`."""

import sys

import click

from crawler import Crawl
from crawler.cli import options
from crawler.cli.text import log
from crawler.store.folder import Folder


@click.command()
@options.folder
@click.option("-o", "--output", metavar="FILE|-", default="report.html", show_default=True, help="Write here.")
def report(folder: Folder, output: str) -> None:
    """Describe a crawl in one self-contained web page."""
    Crawl(folder.path).report(sys.stdout.buffer if output == "-" else output)
    if output != "-":
        log(f"Wrote {output}. Open it in a browser.")
