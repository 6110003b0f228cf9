"""The seeds that a command line names."""

import difflib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from crawler.cli.text import clip, counted, tell
from crawler.errors import UsageError
from crawler.extract import seeds
from crawler.extract.seeds import Seed

_MOST_REPORTED = 100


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
                f"{clip(argument)}: {why}" + (f"; did you mean `crawl {near[0]}`?" if near else "")
            )
        found.append(seed)
    return found


def from_file(name: str, *, alone: bool) -> Iterator[Seed]:
    """`alone`: there are no other seeds, so a file with none is an error."""
    try:
        file = open(0 if name == "-" else name, "rb", closefd=name != "-")  # noqa: SIM115
    except OSError as error:
        raise UsageError(f"cannot read the seeds file {name}: {error.strerror}") from None
    name = "standard input" if name == "-" else name
    usable = unusable = 0
    with file:
        for entry in seeds.read(file, name):
            if isinstance(entry, Seed):
                usable += 1
                yield entry
            elif (unusable := unusable + 1) <= _MOST_REPORTED:
                tell(f"{entry.where}: skipped {clip(entry.text)!r}: {entry.why}")
    if unusable > _MOST_REPORTED:
        tell(f"{name}: skipped {counted(unusable - _MOST_REPORTED, 'more line')}.")
    if alone and not usable:
        raise UsageError(f"no valid seed in {name}: give one URL or domain to a line")
