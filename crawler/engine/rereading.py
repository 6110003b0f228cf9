"""Finding a stored page's links again: after a shorter path to it, or under settings that would find others."""

import asyncio

from crawler import clock
from crawler.engine.documents import Documents
from crawler.engine.visitor import add_slowly
from crawler.frontier.changes import Reread
from crawler.frontier.frontier import Frontier
from crawler.model import Document, Form, Outcome, Outlinks, ParsePlan, Response, Visit
from crawler.policy import purposes, reading
from crawler.policy.judge import content, redirects
from crawler.store import records
from crawler.store.log import RequestLog, Rereading
from crawler.store.losses import Losses

_WITH_LINKS = (Outcome.FETCHED, Outcome.NOINDEX, Outcome.SITEMAP, Outcome.RESOURCE)


class Rereader:
    """It holds nothing of its own: the state marks each page until it has been read."""

    def __init__(self, log: RequestLog, losses: Losses, frontier: Frontier, documents: Documents) -> None:
        self._log, self._losses, self._frontier, self._documents = log, losses, frontier, documents

    def is_idle(self) -> bool:
        return self._log.next_to_reread() is None

    async def run(self) -> None:
        while page := self._log.next_to_reread():
            await self._reread(page)
            was_away = (
                page.outcome in _WITH_LINKS
                and page.location is not None
                and self._losses.is_away(page.location.file)
            )
            self._frontier.apply(Reread(page.visit, was_away), clock.now())
            await asyncio.sleep(0)

    async def _reread(self, page: Rereading) -> None:
        visit = page.visit
        if page.outcome == Outcome.REDIRECTED and page.detail:
            await add_slowly(self._frontier, redirects.following(visit, page.detail).outlinks)
        if page.outcome not in _WITH_LINKS or not (
            member := page.location and self._losses.read(page.location)
        ):
            return
        record, is_sitemap = records.decode(member), page.outcome == Outcome.SITEMAP
        if record.response is None:
            from crawler.extract.outlinks import with_anchors  # The parsers are slow to import.

            outlinks = list(with_anchors(record.links(), Outlinks("", purposes.LINK)))
            await self._follow(visit, Document(Form.PAGE, outlinks=outlinks))
        elif page.outcome == Outcome.RESOURCE:
            if plan := reading.requisite_plan(visit, record.response):
                await self.read(visit, record.response, record.body, plan)
        else:
            await self.read(visit, record.response, record.body, ParsePlan(not is_sitemap, is_sitemap))

    async def read(
        self, visit: Visit, response: Response, body: bytes, plan: ParsePlan, *, compare: bool = False
    ) -> Document:
        """Read a body that is at hand, and follow its links."""
        document = await self._documents.read_stored(visit, response, body, plan, compare=compare)
        await self._follow(visit, document)
        return document

    async def _follow(self, visit: Visit, document: Document) -> None:
        outlinks = content.outlinks_of(visit, document)
        if target := content.moved_to(visit, document):
            outlinks.append(Outlinks(target, purposes.SEED, visit.url, visit.seed, 0, visit.hops + 1))
        await add_slowly(self._frontier, outlinks)
