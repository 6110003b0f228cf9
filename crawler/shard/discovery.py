"""From an answer to the URLs that it leads to: as it comes in, or again from the archive."""

import asyncio
import json
from collections.abc import Callable

from crawler import clock
from crawler.config.settings import Settings
from crawler.extract.documents import Document, Job, Options
from crawler.extract.parsers import Parsers
from crawler.frontier.intake import Intake
from crawler.model import Kind, Links, Outcome, Response, Visit
from crawler.policy import answers, media, news
from crawler.store import warc
from crawler.store.log import Past
from crawler.store.state import State

_INDEX_HOPS = answers.MAX_HOPS // 4  # So sitemap indexes nest four deep.
FORMS_WITH_LINKS = ("page", "sitemap", "index")
_READ = (Outcome.FETCHED, Outcome.NOINDEX, Outcome.SITEMAP)


class Discovery:
    def __init__(self, settings: Settings, state: State, intake: Intake) -> None:
        self._state = state
        self._intake = intake
        fetch, store = settings.fetch, settings.store
        families = media.families(fetch.types if settings.scope.media else ())
        self.options = Options(
            settings.agent.tokens,
            fetch.types,
            fetch.max_size,
            store.bodies,
            store.noindex,
            families=families,
            news=settings.scope.news,
            render=settings.render.mode,
        )
        self.parsers = Parsers(self.options, state.folder.path)

    def uses(self, visit: Visit, media_type: str) -> tuple[bool, bool]:
        """Is an answer of this type wanted as a page, and might it be a sitemap?"""
        types = self.options.types
        as_page = media.wanted(media_type, types)
        if visit.kind == Kind.MEDIA:  # Whatever else is there, it is ours only if a link to it would be.
            as_page = media.is_media(media_type, types) or (as_page and self._intake.covers(visit))
        return as_page, media.may_be_sitemap(visit.kind, visit.target, media_type, feeds=self.options.news)

    async def read(self, visit: Visit, job: Job, size: int, body: Callable[[], bytes]) -> Document | None:
        if self._intake.minds_depth:
            job = job._replace(context=visit.depth)
        document = await self.parsers.read(job, size, body)
        return None if document.form == "unread" else document

    async def gist(self, visit: Visit, response: Response, body: bytes) -> bytes | None:
        """Of a page's earlier version."""
        job = Job.of(visit.url, response)._replace(compare=True)
        document = await self.read(visit, job, len(body), lambda: body)
        if document is not None and document.form == "page":
            await self.follow(visit, document)  # The parser reports a link only once.
        return document and document.gist

    @staticmethod
    def is_too_deep(visit: Visit, document: Document) -> bool:
        """Is this a sitemap index whose entries are not followed?"""
        return document.form == "index" and visit.hops >= answers.MAX_HOPS

    async def follow(self, visit: Visit, document: Document) -> None:
        """Links go in before their page is settled, so a commit in between loses none."""
        if document.form == "page":
            found = Links((), visit.url, visit.seed, visit.depth + 1)
        elif document.form == "sitemap":
            found = Links((), visit.url, visit.seed, max(visit.depth, 1))
        elif visit.hops < answers.MAX_HOPS:
            found = Links(
                (), visit.url, visit.seed, max(visit.depth, 1), Kind.SITEMAP, visit.hops + _INDEX_HOPS
            )
        else:
            return
        if (
            document.moved_to not in (None, visit.url)
            and visit.kind >= Kind.SEED
            and visit.hops < answers.MAX_HOPS
        ):
            self._intake.forward(visit, document.moved_to or "", clock.now())
        for kind, urls, published in document.leads:
            # A seed's feeds are its site's own. Deeper ones, such as each post's comments, wait their turn.
            early = kind == Kind.LINK or (
                kind == Kind.SITEMAP and (visit.depth == 0 or document.form == "index")
            )
            depth = visit.depth if kind == Kind.MEDIA else found.depth  # A picture is part of its page.
            self._intake.admit(
                Links(urls, visit.url, visit.seed, depth, kind, found.hops, published, early),
                clock.now(),
            )
            await asyncio.sleep(0)
        for number, batch in enumerate(document.links):
            if number:
                await asyncio.sleep(0)
            lastmods = (
                [date or None for date in document.lastmods[number].split("\n")] if document.lastmods else ()
            )
            self._intake.admit(found._replace(urls=batch.split("\n"), lastmods=lastmods), clock.now())

    def redirect(self, visit: Visit, target: str) -> None:
        if visit.kind >= Kind.SEED:
            self._intake.forward(visit, target, clock.now())
            if visit.was:  # It may have been forwarded before, to somewhere else.
                root = Links([target], visit.url, visit.seed, 0, Kind.SEED, visit.hops + 1)
                self._intake.admit(root, clock.now())
        else:
            hop = Links([target], visit.url, visit.seed, visit.depth, visit.kind, visit.hops + 1)
            self._intake.admit(hop._replace(early=news.is_early(visit.rank)), clock.now())

    async def reread(self) -> None:
        """Links are not kept but the archive is, so a new scope or a shorter path has it read again."""
        while past := self._state.log.next_to_reread():
            was_read = await self._reread(past)
            self._state.urls.reread_done(past.visit, was_away=not was_read)
            await asyncio.sleep(0)

    async def _reread(self, past: Past) -> bool:
        """False if its record is in a file that has been moved away."""
        visit = past.visit
        if past.outcome == Outcome.REDIRECTED and past.detail:
            self.redirect(visit, past.detail)
            return True
        if past.outcome not in _READ or past.archive is None:
            return True
        if (member := self._state.archive.sound_member(*past[-3:])) is None:
            return (self._state.folder.path / past.archive).exists()
        response, body = warc.parse(member)[:2]
        is_sitemap = past.outcome == Outcome.SITEMAP
        document: Document | None
        if response is None:
            targets = [target for target, _, nofollow in map(json.loads, body.splitlines()) if not nofollow]
            document = Document(
                "sitemap" if is_sitemap else "page", links=["\n".join(targets)] if targets else ()
            )
        else:
            job = Job.of(visit.url, response, as_sitemap=is_sitemap, as_page=not is_sitemap)
            document = await self.read(visit, job, len(body), lambda: body)
        if document is not None and document.form in FORMS_WITH_LINKS:
            await self.follow(visit, document)
        return True
