"""`crawl status`."""

import click

from crawler.cli import options, summary
from crawler.insight.status import status
from crawler.store.folder import Folder
from crawler.store.reading.view import opened


@click.command("status")
@options.folder
@options.as_json
def show_status(folder: Folder, as_json: bool) -> None:
    """Say where a crawl stands."""
    with opened(folder) as view:
        standing = status(view)
    lines = (summary.headline(None, standing, view.settings), *summary.details(standing, view.settings, folder))
    options.answer(as_json, standing.as_json(), lines)
