"""The command line."""

import json
import sys
from itertools import chain
from typing import Any

import click
import yaml

from crawler import __version__
from crawler.cli import export, identity, options, report, running, seeds, status
from crawler.cli.text import counted, tell
from crawler.errors import CrawlError, UsageError
from crawler.extract.seeds import parse as parse_seed
from crawler.model import FAILURES, Outcome
from crawler.run import prepare
from crawler.store.folder import Folder

_HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


@click.group(context_settings=_HELP)
def subcommands() -> None:
    pass


for _command in (status.show_status, export.export, report.report, identity.identity, identity.verify):
    subcommands.add_command(_command)


class _Crawl(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        subcommands.format_commands(ctx, formatter)


@click.command(cls=_Crawl, context_settings=_HELP)
@click.argument("arguments", metavar="[URL]...", nargs=-1)
@click.option("--seeds", "files", metavar="FILE|-", multiple=True, help="URLs or domains: a list, or a CSV.")
@options.settings
@click.version_option(__version__, message="Amble %(version)s")
def crawl(arguments: tuple[str, ...], files: tuple[str, ...], folder: Folder, **chosen: Any) -> int:
    """Crawl politely from some seeds into WARC files. Running it again resumes."""
    given = options.given(**chosen)
    typed = seeds.from_arguments(arguments, subcommands.commands)
    read = (seeds.from_file(name, alone=not typed and len(files) == 1) for name in files)
    return running.run(folder, given, chain(*read, typed))


@subcommands.command("config")
@options.settings
@options.as_json
def show_config(folder: Folder, as_json: bool, **chosen: Any) -> None:
    """Print the settings in force, as YAML."""
    sections = prepare.settings_for(folder, options.given(**chosen)).model_dump(mode="json")
    click.echo(
        json.dumps(sections, indent=2) if as_json else yaml.safe_dump(sections, sort_keys=False).rstrip()
    )


@subcommands.command()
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
