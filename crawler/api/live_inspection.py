"""What the crawler sees of a URL when it fetches it now."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from crawler.config.settings import Settings
from crawler.export import readings
from crawler.export.contents import Contents
from crawler.export.pages import PageRecord, pages
from crawler.extract.pages import Link
from crawler.extract.seeds import Seed
from crawler.insight import inspection
from crawler.insight.inspection import Inspection
from crawler.model import Outcome
from crawler.run import single
from crawler.run.shards import opened
from crawler.store.folder import Folder


class LiveInspection(NamedTuple):
    hops: Sequence[Inspection]  # The URL, and then each that it redirects to.
    page: PageRecord | None = None
    directives: Sequence[str] = ()
    links: Sequence[Link] = ()
    needs_rendering: bool = False

    def as_json(self) -> dict[str, Any]:
        about = ("content_type", "size", "truncated", "title", "language", "canonical", "reserved")
        last = self.hops[-1].as_json()
        return {
            "url": self.hops[0].url,
            "redirects": [{key: hop.as_json()[key] for key in _OF_A_HOP} for hop in self.hops[:-1]],
            "final_url": last["url"],
            **{key: last[key] for key in ("outcome", "why", "status", "robots")},
            **{key: self.page and getattr(self.page, key) for key in about},
            "directives": self.directives,
            "needs_rendering": self.needs_rendering,
            "links": [link._asdict() for link in self.links],
        }


_OF_A_HOP = ("url", "status", "redirects_to", "robots")


async def inspect(seed: Seed, settings: Settings, folder: Folder, log: Callable[[str], None]) -> LiveInspection:
    with TemporaryDirectory(prefix="amble-") as path:
        scratch = Folder(Path(path))
        await single.fetch(seed, settings, folder, scratch, log)
        return await asyncio.to_thread(_describe, seed, scratch)


def _describe(seed: Seed, scratch: Folder) -> LiveInspection:
    with opened(scratch) as view, Contents(view) as contents:
        hops = [inspection.inspect(view, seed.spellings)]
        while (target := hops[-1].redirects_to) and all(hop.url != target for hop in hops):
            hops.append(inspection.inspect(view, [target]))
        last = hops[-1]
        for page in pages(view, outcomes=[Outcome.FETCHED]):
            if page.url == last.url:
                return LiveInspection(
                    hops,
                    page,
                    [word for _, words in contents.read(readings.directives, [page]) for word in words],
                    [Link(*link) for _, links in contents.read(readings.links, [page]) for link in links],
                    any(needs for _, needs in contents.read(readings.needs_rendering, [page])),
                )
        return LiveInspection(hops)
