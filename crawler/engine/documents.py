"""Having a body read in the sandbox: as it comes in, or again from the archive."""

from pathlib import Path

from crawler.config.settings import Settings
from crawler.extract.options import Job, Options
from crawler.extract.parsers import Parsers
from crawler.model import Document, Fetch, ParsePlan, Response, Visit, digest
from crawler.policy import media, reading
from crawler.policy.context import Context, History
from crawler.store import records

_BUSY = 8
_READ_ONE_IN = 5


def options_of(settings: Settings, *, has_score: bool = False) -> Options:
    return Options(
        settings.agent.tokens,
        settings.fetch.types,
        settings.fetch.max_size,
        settings.store.bodies,
        settings.store.noindex,
        families=media.families(settings.fetch.types if settings.scope.media else ()),
        requisites=settings.scope.requisites and settings.store.bodies,
        news=settings.scope.news,
        render=settings.render.mode,
        scores_links=has_score or bool(settings.scope.focus),
        focus=settings.scope.focus,
    )


class Documents:
    """Owns the parsers. Whoever reads a document must add its outlinks, since each is reported only once."""

    def __init__(
        self, settings: Settings, folder: Path, *, minds_depth: bool, has_score: bool, has_revisits: bool
    ) -> None:
        self._settings, self.minds_depth = settings, minds_depth
        compares = has_revisits or settings.render.mode != "off"
        options = options_of(settings, has_score=has_score)._replace(compares=compares)
        self.parsers = Parsers(options, folder, settings.secret_variables)

    async def read(self, visit: Visit, fetch: Fetch, context: Context) -> Document | None:
        """None if there is nothing in the fetch to read."""
        plan = reading.plan(visit, fetch, context, self._settings)
        if plan is None or fetch.response is None:
            return None
        job = self._job(visit, fetch.response, plan)
        job = job._replace(wants_novelty=self._wants_novelty(visit))
        if (
            context.history
            and not plan.as_requisite
            and digest(fetch.body.read()) != context.history.version.digest
        ):
            job = job._replace(compare=True, earlier=_earlier(context.history))
        return await self.parsers.read(job, fetch.body.size, fetch.body.read)

    async def read_stored(
        self, visit: Visit, response: Response, body: bytes, plan: ParsePlan, *, compare: bool = False
    ) -> Document:
        job = self._job(visit, response, plan)._replace(compare=compare)
        return await self.parsers.read(job, len(body), lambda: body)

    def _wants_novelty(self, visit: Visit) -> bool:
        """While pages queue for the parser, CPU is scarcer than requests, so a good template is sampled."""
        is_trusted = visit.is_promising and self.parsers.load >= _BUSY and visit.id % _READ_ONE_IN > 0
        return self._settings.scope.learns and not visit.previous and not is_trusted

    def _job(self, visit: Visit, response: Response, plan: ParsePlan) -> Job:
        job = Job.of(visit.url, response, plan)
        return job._replace(depth=visit.depth) if self.minds_depth else job


def _earlier(history: History) -> tuple[Job, bytes] | None:
    """The version that we hold, if its record is at hand."""
    if history.record is None:
        return None
    record = records.decode(history.record)
    return None if record.response is None else (Job.of(record.url, record.response), record.body)
