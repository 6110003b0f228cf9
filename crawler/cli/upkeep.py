"""`crawl config`, `crawl retry` and `crawl check`."""

import json
from typing import Any

import click
import yaml

from crawler import Crawl
from crawler.cli import options
from crawler.cli.text import counted, log
from crawler.config import layers
from crawler.model import RETRIED
from crawler.run import choices
from crawler.store.folder import Folder


@click.command("config")
@options.settings
@options.as_json
def show_config(folder: Folder, as_json: bool, **chosen: Any) -> None:
    """Print every setting, with the value in force, as YAML."""
    sections = choices.settings_for(folder, layers.of_call(**chosen)).model_dump(mode="json")
    click.echo(
        json.dumps(sections, indent=2) if as_json else yaml.safe_dump(sections, sort_keys=False).rstrip()
    )


@click.command()
@options.folder
@click.option(
    "--outcome",
    "outcomes",
    multiple=True,
    type=click.Choice(sorted(map(str, RETRIED))),
    metavar="X",
    help="Only URLs with this outcome.",
)
@click.option("--host", metavar="H", help="Only URLs on this host.")
def retry(folder: Folder, outcomes: tuple[str, ...], host: str | None) -> None:
    """Queue failed, parked and disallowed URLs again."""
    requeued = Crawl(folder.path).retry(*outcomes, host=host)
    log(
        f"{counted(requeued, 'URL')} queued again."
        + (" Run `crawl` on this folder to fetch them." if requeued else "")
    )


@click.command()
@options.folder
@click.option("--repair", is_flag=True, help="Queue again each page whose record is missing or damaged.")
@options.as_json
def check(folder: Folder, repair: bool, as_json: bool) -> int:
    """Compare the archive with the state, and name what is lost."""
    found = Crawl(folder.path).check(repair=repair)
    lines = (f"{each.problem}  {each.url}  {each.warc_file}, offset {each.warc_offset}" for each in found.lost)
    options.answer(as_json, found.as_json(), lines)
    if found.manifest_restored:
        log("crawl.json has been written again, from the state.")
    for name in found.invalid_files:
        log(
            f"{name} has damage that other WARC readers may stop at, "
            "but no page that the state relies on is in it."
        )
    if found.is_sound:
        log(f"Checked {counted(found.records, 'record')}: all are whole, and where the state says.")
        return 0
    log(f"Missing or damaged: {len(found.lost):,} of {counted(found.records, 'record')}.")
    if repair:
        log(f"{counted(found.requeued or 0, 'URL')} queued again. Run `crawl` on this folder to fetch them.")
        return 0
    if found.missing_files:
        log(
            f"Not in the crawl folder: {counted(len(found.missing_files), 'file')}. If you moved any, "
            "bring them back first."
        )
    log("`crawl check --repair` queues their pages again.")
    return 1
