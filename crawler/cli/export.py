"""`crawl export`."""

import json

import click

from crawler.cli import options
from crawler.errors import CrawlError
from crawler.insight import pages
from crawler.store.folder import Folder
from crawler.store.reading.view import opened


@click.command()
@click.argument("what", type=click.Choice(["pages"]))
@options.folder
@click.option("-o", "--output", metavar="FILE", default="-", help="Write here, not to standard output.")
@click.option("--json", is_flag=True, expose_value=False, help="JSON Lines, as without it.")
def export(what: str, folder: Folder, output: str) -> None:
    """Write the record of each URL, as JSON Lines."""
    folder.require()
    try:
        with click.open_file(output, "w", atomic=output != "-") as file, opened(folder) as view:
            for page in pages.pages(view):
                file.write(json.dumps(page._asdict()) + "\n")
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CrawlError(f"cannot write {output}: {error.strerror}") from None
