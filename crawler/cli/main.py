"""The command line."""

import json
import logging
import sys
from itertools import chain
from typing import Any

import click
import yaml

from crawler import Crawl, __version__
from crawler.cli import export, identity, inspect, options, owners, report, running, seeds, status
from crawler.cli.text import counted, tell
from crawler.config import layers
from crawler.errors import CrawlError
from crawler.extract.seeds import from_file
from crawler.model import FAILURES, Outcome, Recrawl
from crawler.run import prepare
from crawler.store.folder import Folder

_HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


@click.group(context_settings=_HELP)
def subcommands() -> None:
    pass


for _command in (
    status.show_status,
    inspect.inspect,
    owners.audit,
    owners.exclude,
    owners.slow,
    export.export,
    report.report,
    identity.identity,
    identity.verify,
):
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
    given = layers.of_call(**chosen)
    typed = seeds.from_arguments(arguments, subcommands.commands)
    read = (from_file(name, tell, alone=not typed and len(files) == 1) for name in files)
    return running.run(folder, given, chain(*read, typed))


@subcommands.command()
@click.option("--all", "everything", is_flag=True, help="Revisit everything, due or not.")
@click.option("--follow", is_flag=True, help="Keep running, and sleep until the next is due.")
@options.settings
def recrawl(everything: bool, follow: bool, folder: Folder, **chosen: Any) -> int:
    """Revisit what is due, and follow whatever is new."""
    return running.run(folder, layers.of_call(**chosen), (), Recrawl(everything, follow))


@subcommands.command("config")
@options.settings
@options.as_json
def show_config(folder: Folder, as_json: bool, **chosen: Any) -> None:
    """Print the settings in force, as YAML."""
    sections = prepare.settings_for(folder, layers.of_call(**chosen)).model_dump(mode="json")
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
    requeued = Crawl(folder.path).retry(*outcomes, host=host)
    tell(
        f"{counted(requeued, 'URL')} queued again."
        + (" Run `crawl` on this folder to fetch them." * bool(requeued))
    )


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def main() -> None:
    logging.getLogger("crawler").addHandler(_Warnings())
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
