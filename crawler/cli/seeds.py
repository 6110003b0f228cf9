"""The seeds that a command line names."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path

from crawler.cli.text import clip, log
from crawler.errors import UsageError, hide_credentials
from crawler.extract import seeds
from crawler.extract.seeds import Seed
from crawler.spelling import meant


def given(arguments: Sequence[str], files: Sequence[str], commands: Collection[str] = ()) -> Iterator[Seed]:
    """The arguments are checked at once, and the files as they are read."""
    typed = _from_arguments(arguments, commands)
    return chain(*(seeds.from_file(name, log, alone=not typed and len(files) == 1) for name in files), typed)


def _from_arguments(arguments: Sequence[str], commands: Collection[str]) -> list[Seed]:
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
