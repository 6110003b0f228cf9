"""Judging an answer: what outcome it earns, and whether its body may be kept. Its links are followed here."""

from typing import NamedTuple

from crawler import clock
from crawler.extract.documents import Document, Job
from crawler.frontier.hosts import Host
from crawler.frontier.schedule import Frontier
from crawler.model import Exchange, Failure, Kind, Outcome, Response, Visit
from crawler.net.body import Body
from crawler.policy import answers, directives, reservations
from crawler.shard.discovery import Discovery
from crawler.store.origins import Origin
from crawler.store.state import State


class Answer(NamedTuple):
    """A visit, and what its request brought."""

    host: Host
    origin: Origin
    visit: Visit
    exchange: Exchange
    body: Body


class Verdict(NamedTuple):
    outcome: Outcome
    detail: str | None = None
    keep: bool = False
    document: Document | None = None
    retry: bool = False


class Judge:
    def __init__(self, state: State, frontier: Frontier, discovery: Discovery) -> None:
        self._state = state
        self._frontier = frontier
        self._discovery = discovery
        self._options = discovery.options

    async def verdict(self, answer: Answer, *, compare: bool) -> Verdict:
        """With `compare`, its document has a gist."""
        visit = answer.visit
        guessed = self._frontier.queues.is_guess(answer.origin, visit)
        found = await self._judge(answer, guessed, compare)
        if isinstance(found, Verdict):
            return found
        # An error page is evidence. Part of a good page is not kept, so that no page is there twice.
        keep = self._options.keep_bodies and found.outcome in (Outcome.HTTP_ERROR, Outcome.SERVER_ERROR)
        if guessed and not visit.was:
            return Verdict(Outcome.NO_SITEMAP, found.detail, keep)
        return Verdict(found.outcome, found.detail, keep, retry=answers.worth_retrying(visit, found))

    def says_noindex(self, response: Response) -> bool:
        """In its header, and to an operator who heeds that."""
        asked = directives.from_header(response.header(b"x-robots-tag"), self._options.tokens)
        return "noindex" in asked and not self._options.keep_noindex

    async def _judge(self, answer: Answer, guessed: bool, compare: bool) -> Verdict | Failure:
        visit, response = answer.visit, answer.exchange.response
        if failure := answers.failure_of(answer.exchange):
            if is_tdmrep(visit) and failure.outcome == Outcome.HTTP_ERROR:
                return Verdict(Outcome.NO_TDMREP, failure.detail)
            # A server that always promises more than it sends has still sent its page, and browsers show it.
            if not (_takes_a_part(visit) and failure.outcome == Outcome.CONNECTION_LOST and answer.body.size):
                return failure
        assert response is not None
        if response.status in answers.REDIRECTS:
            return self._redirected(visit, response)
        if visit.kind == Kind.RESOURCE:
            return Verdict(Outcome.RESOURCE, keep=self._options.keep_bodies and not self.says_noindex(response))
        if response.unwanted:
            return Verdict(Outcome.SKIPPED_TYPE, response.media_type)
        as_page, as_sitemap = self._discovery.uses(visit, response.media_type)
        if visit.kind == Kind.SITEMAP:  # Some are HTML pages. Ours to keep, unless we made the URL up.
            as_page &= not guessed and self._frontier.intake.covers(visit)
        as_page &= visit.was != Outcome.SITEMAP  # Its revisit was given no room for a page.
        job = Job.of(visit.url, response, as_sitemap=as_sitemap, as_page=as_page)._replace(compare=compare)
        return await self._read(answer, response, job)

    async def _read(self, answer: Answer, response: Response, job: Job) -> Verdict | Failure:
        host, origin, visit, _, body = answer
        document = await self._discovery.read(visit, job, body.size, body.read)
        if document and document.form == "damaged" and _takes_a_part(visit) and not response.truncated:
            response.truncated = "unspecified"
            document = await self._discovery.read(visit, job._replace(partial=True), body.size, body.read)
        if document is None:
            return self._unreadable(response, job.as_page)
        if document.form == "damaged":
            return Failure(Outcome.BAD_RESPONSE, document.detail or "")
        if document.form == "other":
            outcome = Outcome.NO_SITEMAP if visit.kind == Kind.SITEMAP else Outcome.SKIPPED_TYPE
            return Verdict(outcome, response.media_type)

        if document.capped_at:
            response.truncated = "length"
        self._frontier.queues.probe(host, origin, visit, clock.now(), guess=document.form == "page")
        await self._discovery.follow(visit, document)
        keep = self._options.keeps(document.noindex)
        if document.form != "page":
            return Verdict(Outcome.SITEMAP, document.detail, keep, document)
        if document.noindex and not self._options.keep_noindex:
            return Verdict(Outcome.NOINDEX, None, False, document._replace(title=None))
        return Verdict(Outcome.FETCHED, None, keep, document)

    def _unreadable(self, response: Response, as_page: bool) -> Verdict:
        """It may say noindex where we cannot see it, but its header can be read."""
        why = "it took too much time or memory to parse: its links were not read"
        if not as_page:
            return Verdict(Outcome.BAD_RESPONSE, why)
        if self.says_noindex(response):
            return Verdict(Outcome.NOINDEX, why)
        return Verdict(Outcome.FETCHED, why, self._options.keep_bodies)

    def _redirected(self, visit: Visit, response: Response) -> Verdict:
        keep = self._options.keep_bodies
        target = answers.location(response, visit.url)
        if target is None:
            return Verdict(Outcome.BAD_REDIRECT, "it names no http(s) URL", keep)
        if self._leads_back(target, visit.url):
            return Verdict(Outcome.BAD_REDIRECT, "it leads back to itself, perhaps for want of a cookie", keep)
        if visit.hops >= answers.MAX_HOPS:
            return Verdict(Outcome.BAD_REDIRECT, "too many redirects", keep)
        self._discovery.redirect(visit, target)
        return Verdict(Outcome.REDIRECTED, target, keep)

    def _leads_back(self, target: str | None, url: str) -> bool:
        for _ in range(answers.MAX_HOPS):
            if target is None or target == url:
                break
            target = self._state.urls.redirect_of(target)
        return target == url


def is_tdmrep(visit: Visit) -> bool:
    return visit.kind == Kind.RESOURCE and visit.target == reservations.TDMREP


def _takes_a_part(visit: Visit) -> bool:
    """At the last try, part of a page is better than none. It must not take the place of a whole one."""
    return visit.tries + 1 >= answers.TRIES and not visit.was
