"""Changing a standing crawl: `crawl add`, `crawl remove`, `crawl set` and `crawl stop`."""

import click

from crawler.cli import options, seeds
from crawler.cli.text import clip, counted, log
from crawler.config import layers
from crawler.config.settings import spelt
from crawler.errors import UsageError
from crawler.run import standing
from crawler.run.standing import Effect, Receipt
from crawler.store.folder import Folder

_EXAMPLES = 5
_WHEN = {
    Effect.NOW: "The running crawl has {}.",
    Effect.SOON: "It is stored, but not every worker has {} yet: see `crawl status`.",
    Effect.NEXT_RUN: "No crawl is running. The change holds from the next run.",
}


@click.command()
@click.argument("arguments", metavar="[URL]...", nargs=-1)
@options.seeds
@click.option("--delay", metavar="S", help="Repeat or lengthen a short delay. It holds for every site.")
@options.assignments
@options.folder
def add(
    arguments: tuple[str, ...],
    files: tuple[str, ...],
    delay: str | None,
    settings: dict[str, str],
    folder: Folder,
) -> None:
    """Add seeds to a crawl, running or not."""
    receipt = standing.add(folder, seeds.given(arguments, files), _given(delay, settings))
    log(f"Accepted {counted(receipt.seeds, 'seed')}.")
    _acknowledge(receipt)


@click.command()
@click.argument("arguments", metavar="[URL|HOST]...", nargs=-1)
@options.seeds
@options.folder
def remove(arguments: tuple[str, ...], files: tuple[str, ...], folder: Folder) -> None:
    """Take seeds out of a crawl. Their pages are kept."""
    receipt = standing.remove(folder, seeds.given(arguments, files))
    log(f"Removed {counted(receipt.seeds, 'seed')}. What was stored is kept. `crawl add` frees what is held.")
    if covered := receipt.still_covered:
        names = ", ".join(map(clip, covered[:_EXAMPLES])) + (", ..." if len(covered) > _EXAMPLES else "")
        log(f"Other seeds still cover {names}. To stop requests to a site or a page, use `crawl exclude`.")
    _acknowledge(receipt)


@click.command("set")
@click.argument("assignments", metavar="KEY=VALUE...", nargs=-1)
@click.option("--delay", metavar="S", help="The same as delay=S.")
@options.assignments
@options.folder
def set_settings(
    assignments: tuple[str, ...], delay: str | None, settings: dict[str, str], folder: Folder
) -> None:
    """Change the settings of a crawl, running or not.

    A KEY is one that `crawl config` lists, or an option's name: crawl set limits.max_depth=5 delay=60

    A list is given whole, as in scope.exclude=/tag/,/search, and replaces the one before.
    """
    values = layers.assigned(assignments, "set")
    if len(values) < len(assignments):
        raise UsageError("a key is given twice. For a list, write its items with commas: scope.exclude=/a,/b")
    _acknowledge(standing.set_settings(folder, _given(delay, settings) + layers.of_change(values, "set")))


@click.command()
@options.folder
def stop(folder: Folder) -> None:
    """Stop a running crawl, as Ctrl-C would."""
    was_running = standing.stop(folder)
    log(
        "Stopped. Run `crawl` on this folder to resume."
        if was_running
        else f"No crawl is running in {folder.path}."
    )


def _given(delay: str | None, settings: dict[str, str]) -> list[layers.Given]:
    return layers.of_change({"delay": delay} if delay else {}, "--delay") + layers.of_change(settings, "--set")


def _acknowledge(receipt: Receipt) -> None:
    waits = () if receipt.effect is Effect.NEXT_RUN else receipt.deferred
    for key, value in receipt.settings.items():
        was = f", in place of {spelt(receipt.replaced[key])}" if key in receipt.replaced else ""
        log(f"  {key} = {spelt(value)}{was}{' (from the next run)' if key in waits else ''}")
    if faster := receipt.still_faster:
        log(f"A shorter delay under `sites` still holds for {', '.join(faster)}: see sites.{faster[0]}.delay.")
    if waits:
        log(f"{', '.join(waits)} cannot change in a running crawl: use `crawl stop`, and run it again.")
    if receipt.seeds or len(waits) < len(receipt.settings):
        log(_WHEN[receipt.effect].format("the rest" if waits else "the change"))
