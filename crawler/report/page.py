"""Putting the report together."""

import os
import time
from datetime import UTC, datetime
from typing import BinaryIO

import jinja2

from crawler import __version__, disk
from crawler.config import units
from crawler.export.excluded import Excluded
from crawler.insight.activity import Activity
from crawler.insight.overview import MOST_HOSTS, Overview, overview
from crawler.model import FAILURES, LIMITS, Outcome, Shortfall
from crawler.policy import urls
from crawler.report import hosts, links, ring, sample, timeline
from crawler.store.reading import survey
from crawler.store.reading.view import View

_MOST_REQUESTS = 30_000
_MOST_ROWS = 100
_TONES: dict[str, str] = {
    Outcome.FETCHED: "good",
    Outcome.QUEUED: "waiting",
    **dict.fromkeys([Outcome.PARKED, Outcome.REQUISITE_LIMIT, *LIMITS], "held"),
    **dict.fromkeys(FAILURES, "bad"),
}


def write(view: View, output: str | os.PathLike[str] | BinaryIO) -> None:
    """To a path, whole or not at all, or to a binary file."""
    with disk.output(output) as file:
        with view.folder.errors():
            page = html(view)
        file.write(page.encode(errors="replace"))


def html(view: View) -> str:
    seen, excluded = overview(view), Excluded.of(view)
    outcomes = seen.status.outcomes
    requests, one_in = sample.take(view, _MOST_REQUESTS)
    found = links.follow(view, excluded, requests)
    return _template().render(
        version=__version__,
        now=time.time(),
        folder=view.folder.path.resolve().name,
        settings=view.settings.flat(),
        verdict=_verdict(seen),
        status=seen.status,
        pages=outcomes[Outcome.FETCHED],
        failed=sum(outcomes[outcome] for outcome in FAILURES),
        tones=_TONES,
        limits=LIMITS,
        one_in=one_in,
        timeline=timeline.timeline(requests, one_in, outcomes[Outcome.FETCHED]),
        contacted=sum(map(survey.hosts_contacted, view.shards)),
        hosts=hosts.largest(view, excluded, _MOST_ROWS),
        troubles=_troubles(seen, excluded),
        held=[each for each in seen.status.held_templates if not excluded.url(each.example)],
        most_troubles=MOST_HOSTS,
        seeds=[s for s in seen.coverage if not (excluded.url(s.seed) or excluded.url(s.url))][:_MOST_ROWS],
        pages_read=found.pages,
        ring=ring.ring(found.edges),
        broken=found.broken[:_MOST_ROWS],
        has_exclusions=bool(excluded),
    )


def _verdict(seen: Overview) -> tuple[str, str]:
    """Its words and its tone. An incomplete crawl must never look complete."""
    status = seen.status
    if seen.activity in (Activity.STUCK, Activity.NETWORK_DOWN):
        return seen.activity.replace("_", " ").capitalize(), "bad"
    if status.running:
        return "Running", "waiting"
    if not status.finished:
        return "Stopped, with URLs still queued", "held"
    if any(_TONES.get(outcome) == "held" for outcome in status.outcomes) or status.shortfalls.keys() - {
        Shortfall.NOFOLLOW
    }:
        return "Ended, incomplete", "held"
    if not status.outcomes[Outcome.FETCHED]:
        return "Ended with no page", "bad"
    if status.outcomes[Outcome.LOW_YIELD]:
        return "Finished, with templates held", "good"
    return "Finished, with failures" if FAILURES & status.outcomes.keys() else "Finished", "good"


def _troubles(seen: Overview, excluded: Excluded) -> list[tuple[str, str, str]]:
    found = [
        *((urls.host_of(each.origin), "parked", each.why) for each in seen.status.parked),
        *((host, "refusing", f"401, 403 or a wall, {times} in a row") for host, times in seen.refusing),
        *((each.host, "slow", f"{units.show_duration(each.gap)} gap: {each.why}") for each in seen.slow),
    ]
    return [trouble for trouble in found if not excluded.host(trouble[0])]


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("crawler.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "n": "{:,}".format,
        "size": units.show_size,
        "duration": units.show_duration,
        "rate": units.show_rate,
        "date": lambda moment: datetime.fromtimestamp(moment, UTC).strftime("%d %b %Y, %H:%M").lstrip("0"),
    }
    return environment.get_template("page.html")
