"""`crawl config` and `crawl retry`."""

import json
from typing import Any

import click
import yaml

from crawler import Crawl
from crawler.cli import options
from crawler.cli.text import counted, tell
from crawler.config import layers
from crawler.model import FAILURES, Outcome
from crawler.run import prepare
from crawler.store.folder import Folder


@click.command("config")
@options.settings
@options.as_json
def show_config(folder: Folder, as_json: bool, **chosen: Any) -> None:
    """Print the settings in force, as YAML."""
    sections = prepare.settings_for(folder, layers.of_call(**chosen)).model_dump(mode="json")
    click.echo(
        json.dumps(sections, indent=2) if as_json else yaml.safe_dump(sections, sort_keys=False).rstrip()
    )


@click.command()
@options.folder
@click.option(
    "--outcome",
    "outcomes",
    multiple=True,
    type=click.Choice(sorted(map(str, {*FAILURES, Outcome.PARKED}))),
    metavar="X",
    help="Only URLs with this outcome.",
)
@click.option("--host", metavar="H", help="Only URLs on this host.")
def retry(folder: Folder, outcomes: tuple[str, ...], host: str | None) -> None:
    """Queue failed and parked URLs again."""
    requeued = Crawl(folder.path).retry(*outcomes, host=host)
    tell(
        f"{counted(requeued, 'URL')} queued again."
        + (" Run `crawl` on this folder to fetch them." * bool(requeued))
    )
