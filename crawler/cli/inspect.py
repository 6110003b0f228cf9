"""`crawl inspect`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import uvloop

from crawler import Crawl
from crawler.api.live_inspection import LiveInspection
from crawler.cli import options
from crawler.cli.text import clip, counted, when
from crawler.config import layers
from crawler.errors import UsageError
from crawler.insight.inspection import Inspection, ruling_of_file
from crawler.run.choices import settings_for
from crawler.store.folder import Folder

_MOST_LINKS = 50


@click.command()
@click.argument("url")
@click.option("--live", is_flag=True, help="Fetch it now, politely, and show what the crawler sees.")
@click.option("--robots", metavar="FILE", help="Test it against this robots.txt, offline.")
@click.option("--agent", metavar="TOKEN", help="With --robots: whose rules.  [default: ours]")
@options.settings
@options.as_json
def inspect(
    url: str, live: bool, robots: str | None, agent: str | None, folder: Folder, as_json: bool, **chosen: Any
) -> None:
    """Say what became of a URL, and why."""
    if (agent is not None and robots is None) or (live and robots is not None):
        raise UsageError("--agent goes with --robots FILE, and neither goes with --live")
    if robots is not None:
        ruling = ruling_of_file(Path(robots), url, agent, settings_for(folder, layers.of_call(**chosen)))
        delay = [] if ruling.crawl_delay is None else [f"Crawl-delay: {ruling.crawl_delay:g} s"]
        options.answer(
            as_json, ruling._asdict(), [f"{'Allowed' if ruling.allowed else 'Disallowed'}: {ruling}", *delay]
        )
    elif live:
        seen = uvloop.run(Crawl(folder.path).inspect_live(url, **chosen))
        options.answer(as_json, seen.as_json(), _live(seen))
    else:
        found = Crawl(folder.path).inspect(url)
        options.answer(as_json, found.as_json(), _stored(found))


def _facts(**facts: object) -> Iterator[str]:
    for name, value in facts.items():
        if value:
            yield f"  {name.replace('_', ' ').capitalize() + ':':<12} {clip(str(value), 500)}"


def _outcome(found: Inspection) -> Iterator[str]:
    yield found.url
    yield from _facts(
        outcome=found.outcome,
        why=found.why,
        requested=found.fetched_at
        and f"{when(found.fetched_at)}, {f'HTTP {found.status}' if found.status else 'no answer'}",
        robots=str(found.robots or "") not in found.why and found.robots,
    )


def _stored(found: Inspection) -> Iterator[str]:
    yield from _outcome(found)
    yield from _facts(template=found.template, due=found.due and f"about {when(found.due)}")
    if found.chain:
        yield "  Reached by:  " + "\n            -> ".join([f"{found.chain[0]} (seed)", *found.chain[1:]])


def _live(seen: LiveInspection) -> Iterator[str]:
    for hop in seen.hops:
        yield from _outcome(hop)
    if (page := seen.page) is None:
        return
    yield from _facts(
        type=f"{page.content_type}, {page.size:,} bytes{', truncated' if page.truncated else ''}",
        title=page.title,
        language=page.language,
        canonical=page.canonical,
        directives=", ".join(seen.directives) or "none",
        reserved=page.reserved,
        scripts=seen.needs_rendering and "it has next to no text without them",
        links=f"{len(seen.links):,}",
    )
    for target, anchor, nofollow in seen.links[:_MOST_LINKS]:
        yield f"    {clip(target, 200)}{' (nofollow)' if nofollow else ''}  {clip(anchor, 60)}".rstrip()
    if (more := len(seen.links) - _MOST_LINKS) > 0:
        yield f"    and {counted(more, 'more link')}: --json has them all"
