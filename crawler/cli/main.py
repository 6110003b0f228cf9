"""The command line."""

import json
import os
import sys
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import click
import yaml

from crawler import __version__
from crawler.cli import running, seeds, summary
from crawler.cli.text import counted, safe, tell
from crawler.config import layers
from crawler.errors import CrawlError, UsageError
from crawler.extract.seeds import parse as parse_seed
from crawler.insight import pages, status
from crawler.model import FAILURES, Outcome
from crawler.run import prepare
from crawler.store.folder import Folder

F = TypeVar("F", bound=Callable[..., Any])
_HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100}

_folder = click.option(
    "--dir",
    "folder",
    metavar="DIR",
    default="crawl-data",
    envvar="CRAWL_DIR",
    callback=lambda context, parameter, value: Folder(Path(value).expanduser()),
    help="The folder that holds everything.  [default: crawl-data]",
)
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_SETTINGS = [
    click.option("--config", metavar="FILE", envvar="CRAWL_CONFIG", help="Settings in YAML."),
    _folder,
    click.option("--contact", metavar="URL|EMAIL", help="Where site owners can reach you."),
    click.option("--delay", metavar="S", help="Seconds between requests to a host, for sites of your own."),
    click.option("--scope", metavar="prefix|host|site|web", help="How far to follow links.  [default: site]"),
    click.option("--max-pages", metavar="N", help="Stop at N pages, over the crawl's whole life."),
    click.option("--max-pages-per-site", metavar="N", help="At most N pages from each site."),
    click.option("--max-depth", metavar="N", help="At most N links away from a seed."),
    click.option("--max-time", metavar="T", help="Stop this run after T, such as 90s, 8h or 7d."),
    click.option("--workers", metavar="N", help="Crawl in N processes.  [default: 1]"),
    click.option("--set", "assignments", metavar="SECTION.KEY=VALUE", multiple=True, help="Any other setting."),
]


def _settings(command: F) -> F:
    for option in reversed(_SETTINGS):
        command = option(command)
    return command


def _given(config: str | None, assignments: tuple[str, ...], **shorthands: str | None) -> list[layers.Given]:
    return [
        *(layers.from_yaml(Path(config)) if config else ()),
        *layers.from_environment(os.environ),
        *layers.from_flags(shorthands, assignments),
    ]


@click.group(context_settings=_HELP)
def subcommands() -> None:
    pass


class _Crawl(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        subcommands.format_commands(ctx, formatter)


@click.command(cls=_Crawl, context_settings=_HELP)
@click.argument("arguments", metavar="[URL]...", nargs=-1)
@click.option("--seeds", "files", metavar="FILE|-", multiple=True, help="URLs or domains: a list, or a CSV.")
@_settings
@click.version_option(__version__, message="Amble %(version)s")
def crawl(arguments: tuple[str, ...], files: tuple[str, ...], folder: Folder, **options: Any) -> int:
    """Crawl politely from some seeds into WARC files. Running it again resumes."""
    given = _given(**options)
    typed = seeds.from_arguments(arguments, subcommands.commands)
    read = (seeds.from_file(name, alone=not typed and len(files) == 1) for name in files)
    return running.run(folder, given, chain(*read, typed))


@subcommands.command("status")
@_folder
@_json
def show_status(folder: Folder, as_json: bool) -> None:
    """Say where a crawl stands."""
    standing = status.status(folder)
    if as_json:
        click.echo(json.dumps(standing.as_json(), indent=2))
        return
    settings = prepare.settings_for(folder, [])
    for line in (summary.headline(None, standing, settings), *summary.details(standing, settings, folder)):
        click.echo(safe(line))


@subcommands.command("config")
@_settings
@_json
def show_config(folder: Folder, as_json: bool, **options: Any) -> None:
    """Print the settings in force, as YAML."""
    sections = prepare.settings_for(folder, _given(**options)).model_dump(mode="json")
    click.echo(
        json.dumps(sections, indent=2) if as_json else yaml.safe_dump(sections, sort_keys=False).rstrip()
    )


@subcommands.command()
@click.argument("what", type=click.Choice(["pages"]))
@_folder
@click.option("-o", "--output", metavar="FILE", default="-", help="Write here, not to standard output.")
@click.option("--json", is_flag=True, expose_value=False, help="JSON Lines, as without it.")
def export(what: str, folder: Folder, output: str) -> None:
    """Write the record of each URL, as JSON Lines."""
    folder.require()
    try:
        with click.open_file(output, "w", atomic=output != "-") as file:
            for page in pages.pages(folder):
                file.write(json.dumps(page._asdict()) + "\n")
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CrawlError(f"cannot write {output}: {error.strerror}") from None


@subcommands.command()
@_folder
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
    try:
        name = host and parse_seed(host).host
    except ValueError:
        raise UsageError(f"--host {host}: expected a host name or an address") from None
    requeued = prepare.retry(folder, outcomes, name)
    tell(
        f"{counted(requeued, 'URL')} queued again."
        + (" Run `crawl` on this folder to fetch them." * bool(requeued))
    )


def main() -> None:
    command = subcommands if sys.argv[1:2] and sys.argv[1] in subcommands.commands else crawl
    try:
        code = command.main(prog_name="crawl", standalone_mode=False)
    except click.ClickException as error:
        tell(f"crawl: {error.format_message()}")
        code = error.exit_code
    except click.Abort:
        code = 130
    except CrawlError as error:
        tell(f"crawl: {error}")
        code = error.exit_code
    sys.exit(code)
