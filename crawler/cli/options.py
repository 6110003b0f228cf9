"""The options that several commands share."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from crawler.cli.text import safe
from crawler.config import layers
from crawler.config.settings import PROFILES
from crawler.store.folder import Folder

folder = click.option(
    "--dir",
    "folder",
    metavar="DIR",
    default="crawl-data",
    envvar="CRAWL_DIR",
    callback=lambda context, parameter, value: Folder(Path(value).expanduser()),
    help="The folder that holds everything.  [default: crawl-data]",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
score = click.option("--score", metavar="MODULE:FUNCTION", help="Your own function to order or refuse links.")
seeds = click.option(
    "--seeds", "files", metavar="FILE|-", multiple=True, help="URLs or domains: a list, or a CSV."
)
assignments = click.option(
    "--set",
    "settings",
    callback=lambda context, parameter, values: layers.assigned(values),
    metavar="SECTION.KEY=VALUE",
    multiple=True,
    help="Any other setting. `crawl config` lists them.",
)
_SETTINGS = [
    click.option("--config", metavar="FILE", envvar="CRAWL_CONFIG", help="Settings in YAML."),
    folder,
    click.option("--contact", metavar="URL|EMAIL", help="Where site owners can reach you."),
    click.option("--delay", metavar="S", help="Seconds between requests to a host, for sites of your own."),
    click.option("--scope", metavar="prefix|host|site|web", help="How far to follow links.  [default: site]"),
    click.option("--focus", metavar="WORDS", help="Links whose anchor, URL or page has one of these go first."),
    click.option("--max-pages", metavar="N", help="Stop at N pages, over the crawl's whole life."),
    click.option("--max-pages-per-site", metavar="N", help="At most N pages from each site."),
    click.option("--max-depth", metavar="N", help="At most N links away from a seed."),
    click.option(
        "--max-time",
        metavar="T",
        help="Stop after T, such as 90s, 8h or 7d. Later runs do too, until --max-time none.",
    ),
    click.option("--render", is_flag=True, default=None, help="Run the scripts of pages that need it."),
    click.option("--profile", metavar="NAME", help=f"A kind of crawl: {', '.join(PROFILES)}."),
    click.option("--workers", metavar="N", help="Crawl in N processes.  [default: 1]"),
    click.option("--cluster", metavar="ADDRESS", help="Run the workers on this Ray cluster."),
    assignments,
]


def settings[F: Callable[..., Any]](command: F) -> F:
    """`--dir`, and the options that `layers.of_call` takes."""
    for option in reversed(_SETTINGS):
        command = option(command)
    return command


def answer(as_json: bool, data: object, lines: Iterable[str]) -> None:
    """Print one or the other."""
    for line in [json.dumps(data, indent=2)] if as_json else lines:
        click.echo(safe(line))
