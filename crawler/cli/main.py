"""The command line."""

import logging
import sys
from importlib import import_module
from typing import Any, cast

import click

from crawler import __version__
from crawler.cli import options, seeds
from crawler.cli.text import clip, log
from crawler.config import layers
from crawler.errors import CrawlError, UsageError, hide_credentials
from crawler.model import Recrawl
from crawler.spelling import meant
from crawler.store.folder import Folder

_HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
_SUBCOMMANDS = {
    "status": "status:show_status",
    "report": "report",
    "export": "export",
    "cat": "cat",
    "inspect": "inspect",
    "add": "standing",
    "remove": "standing",
    "set": "standing:set_settings",
    "stop": "standing",
    "recrawl": "main",
    "retry": "upkeep",
    "check": "upkeep",
    "config": "upkeep:show_config",
    "audit": "owners",
    "exclude": "owners",
    "slow": "owners",
    "purge": "purge",
    "identity": "identity",
    "verify": "identity",
    "help": "main:show_help",
    "version": "main",
}
_VERSION = f"Amble {__version__}"
_EXAMPLES = {
    "crawl example.org --contact you@example.org": "Crawl a site. The same command resumes.",
    "crawl --seeds sites.txt --max-pages 1000": "Crawl a list of sites, as far as a limit.",
    "crawl status": "See where it stands.",
    "crawl export text -o text.jsonl": "Get the main text of each page.",
    "crawl config": "List every setting that --set takes.",
    "crawl help export": "See a command's own options.",
}


class _Subcommands(click.Group):
    """Each is imported when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        module, _, name = _SUBCOMMANDS[cmd_name].partition(":")
        return cast(click.Command, getattr(import_module(f"crawler.cli.{module}"), name or cmd_name))


subcommands = _Subcommands(context_settings=_HELP)


class _Crawl(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        subcommands.format_commands(ctx, formatter)
        with formatter.section("Examples"):
            formatter.write_dl(list(_EXAMPLES.items()), col_max=max(map(len, _EXAMPLES)))


@click.command(cls=_Crawl, context_settings=_HELP)
@click.argument("arguments", metavar="[URL]...", nargs=-1)
@options.seeds
@options.settings
@options.score
@click.version_option(__version__, message=_VERSION)
def crawl(
    arguments: tuple[str, ...], files: tuple[str, ...], folder: Folder, score: str | None, **chosen: Any
) -> int:
    """Crawl politely from some seeds into WARC files. Running it again resumes."""
    from crawler.cli import running  # Slow to import, and of no use to most subcommands.

    given = layers.of_call(**chosen)
    return running.run(folder, given, seeds.given(arguments, files, _SUBCOMMANDS), score)


@click.command()
@click.option("--all", "everything", is_flag=True, help="Revisit everything, due or not.")
@click.option("--follow", is_flag=True, help="Keep running, and sleep until the next is due.")
@options.settings
@options.score
def recrawl(everything: bool, follow: bool, folder: Folder, score: str | None, **chosen: Any) -> int:
    """Revisit what is due, and follow whatever is new."""
    from crawler.cli import running

    return running.run(folder, layers.of_call(**chosen), (), score, Recrawl(everything, follow))


@click.command("help")
@click.argument("name", metavar="[COMMAND]", required=False)
def show_help(name: str | None) -> None:
    """Show this help, or a command's."""
    context = click.Context(crawl, info_name="crawl", **crawl.context_settings)
    if name is not None:
        if name not in _SUBCOMMANDS:
            raise UsageError(f"there is no command {clip(name)}; {seeds.which_command(name, _SUBCOMMANDS)}")
        group = click.Context(subcommands, info_name="crawl", **subcommands.context_settings)
        context = click.Context(subcommands.get_command(group, name), group, name)
    click.echo(context.get_help())


@click.command()
def version() -> None:
    """Print Amble's version."""
    click.echo(_VERSION)


def _message(error: click.ClickException) -> str:
    """Click's own guesses at an option are far-fetched: for `--nope` it offers `--scope`."""
    if not isinstance(error, click.NoSuchOption) or (context := error.ctx) is None:
        return error.format_message()
    known = [
        name for each in context.command.get_params(context) for name in each.opts if name.startswith("--")
    ]
    near = meant(error.option_name, known)
    hint = f"did you mean {near}?" if near else f"`{context.command_path} --help` lists them"
    return f"there is no option {error.option_name}; {hint}"


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        log(record.getMessage())


def main() -> None:
    logging.getLogger("crawler").addHandler(_Warnings())
    command = subcommands if sys.argv[1:2] and sys.argv[1] in _SUBCOMMANDS else crawl
    try:
        code = command.main(prog_name="crawl", standalone_mode=False)
    except click.ClickException as error:
        log(f"crawl: {hide_credentials(_message(error))}")
        code = error.exit_code
    except click.Abort:
        code = 130
    except CrawlError as error:
        log(f"crawl: {error}")
        code = error.exit_code
    sys.exit(code)
