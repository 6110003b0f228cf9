"""The seeds that a command line names."""

import difflib
from collections.abc import Collection, Sequence
from pathlib import Path

from crawler.cli.text import clip
from crawler.errors import UsageError, hide_credentials
from crawler.extract import seeds
from crawler.extract.seeds import Seed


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
            near = difflib.get_close_matches(argument, commands, 1)
            raise UsageError(
                f"{clip(hide_credentials(argument))}: {why}"
                + (f"; did you mean `crawl {near[0]}`?" if near else "")
            )
        found.append(seed)
    return found
