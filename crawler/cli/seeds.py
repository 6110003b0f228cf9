"""The seeds that a command line names."""

from collections.abc import Collection, Sequence
from pathlib import Path

from crawler.cli.text import clip
from crawler.errors import UsageError, hide_credentials
from crawler.extract import seeds
from crawler.extract.seeds import Seed
from crawler.spelling import meant


def from_arguments(arguments: Sequence[str], commands: Collection[str]) -> list[Seed]:
    found = []
    for argument in arguments:
        if argument in commands:
            raise UsageError(f"put the subcommand first: crawl {argument} [OPTIONS]")
        try:
            seed = seeds.parse(argument)
        except ValueError as error:
            seed, why = None, str(error)
        if (seed is None or seed.bare) and len(argument) < 255 and Path(argument).is_file():
            raise UsageError(f"{argument} is a file: to read seeds from it, use --seeds {argument}")
        if seed is None:
            hint = f"; {which_command(argument, commands)}" if argument.isalpha() else ""
            raise UsageError(f"{clip(hide_credentials(argument))}: {why}{hint}")
        found.append(seed)
    return found


def which_command(typed: str, commands: Collection[str]) -> str:
    near = meant(typed, commands)
    return f"did you mean `crawl {near}`?" if near else "`crawl help` lists the commands"
