"""Judging an answer: what outcome it earns, and whether its body may be kept. Its links are followed here."""

import re
from contextlib import suppress
from typing import NamedTuple

from crawler import clock
from crawler.extract.documents import Document, Job
from crawler.extract.inflate import CodingError, inflate
from crawler.frontier.hosts import Host
from crawler.frontier.schedule import Frontier
from crawler.model import Exchange, Failure, Kind, Outcome, Response, Shortfall, Visit
from crawler.net.body import Body
from crawler.policy import answers, challenges, cookies, directives, reservations, urls
from crawler.shard.discovery import Discovery
from crawler.shard.requests import Requester
from crawler.store.origins import Origin
from crawler.store.state import State
from crawler.store.urls import Found

_PAGE = re.compile(
    r"^[^?]*(/|\.html?|\.php|\.aspx?)(\?|$)|404|not-?found|error|log-?in|sign-?in|^/\w\w(-\w\w)?$|^/home", re.I
)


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

    @property
    def shortfall(self) -> Shortfall:
        if self.document is not None:
            return self.document.shortfall
        return Shortfall.LINKS_UNREAD if self.outcome in (Outcome.FETCHED, Outcome.NOINDEX) else Shortfall.NONE


class Judge:
    def __init__(self, state: State, frontier: Frontier, discovery: Discovery, requester: Requester) -> None:
        self._requester = requester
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
            if failure is not answer.exchange.failure:
                failure = await self._wall(answer) or failure
            if is_tdmrep(visit) and failure.outcome == Outcome.HTTP_ERROR:
                return Verdict(Outcome.NO_TDMREP, failure.detail)
            if not (failure is answer.exchange.failure and _takes_short_body(answer, failure)):
                return failure
        assert response is not None
        if response.status in answers.REDIRECTS:
            return self._redirected(answer, response)
        if answers.is_part(response):
            response.truncated = "unspecified"
            if visit.was == Outcome.FETCHED:
                return Failure(Outcome.BAD_RESPONSE, "only a part of it was sent, with HTTP 206")
        if visit.kind == Kind.RESOURCE:
            if wall := await self._wall(answer):
                return wall
            if is_tdmrep(visit) and not tdmrep_in(answer):
                return Verdict(Outcome.NO_TDMREP, response.media_type or None)
            return Verdict(Outcome.RESOURCE, keep=self._options.keep_bodies and not self.says_noindex(response))
        if response.status in (204, 205):
            return Failure(Outcome.EMPTY, f"HTTP {response.status}")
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
        if document.form == "wall":
            return answers.challenge(response, document.detail or "")
        if document.form == "empty":
            return Failure(Outcome.EMPTY, f"HTTP {response.status}, with nothing in it")
        if document.form == "other":
            outcome = Outcome.NO_SITEMAP if visit.kind == Kind.SITEMAP else Outcome.SKIPPED_TYPE
            return Verdict(outcome, document.media_type or response.media_type)

        if self._discovery.is_too_deep(visit, document):
            document = document._replace(
                shortfall=Shortfall.SITEMAP_CUT, detail="it is nested too deep in indexes"
            )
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

    async def _wall(self, answer: Answer) -> Failure | None:
        """The wall in an answer that is not to be read as a page."""
        response, body = answer.exchange.response, answer.body
        if response is None or not body.size or not answers.may_be_wall(response):
            return None
        job = Job.of(answer.visit.url, response, as_page=False)
        document = await self._discovery.read(answer.visit, job, body.size, body.read)
        return (
            answers.challenge(response, document.detail or "") if document and document.form == "wall" else None
        )

    def _redirected(self, answer: Answer, response: Response) -> Verdict | Failure:
        visit, keep = answer.visit, self._options.keep_bodies
        target = answers.location(response, visit.url)
        if target is None:
            return Verdict(Outcome.BAD_REDIRECT, "it names no http(s) URL", keep)
        onward = self._known_hops(target, visit.url)
        if wall := challenges.by_url(target) or _wall_before_held_page(visit, response, target, onward):
            return answers.challenge(response, wall)
        loops = target == visit.url or any(hop.detail == visit.url for hop in onward.values())
        may_retry = visit.tries + 1 < answers.TRIES
        if self._wants_cookie(answer, onward, loops=loops) and may_retry:
            if target in onward:
                self._state.urls.requeue_redirect(onward[target].id)
            if target != visit.url:
                self._discovery.redirect(visit, target)
            return Verdict(Outcome.REDIRECTED, target, keep and not visit.was, retry=True)
        if loops:
            return Verdict(Outcome.BAD_REDIRECT, "it leads back to itself", keep)
        if visit.hops >= answers.MAX_HOPS:
            return Verdict(Outcome.BAD_REDIRECT, "too many redirects", keep)
        if is_tdmrep(visit):
            if _looks_like_page(target):
                return Verdict(Outcome.NO_TDMREP, f"HTTP {response.status}")
            self._state.origins.set_tdmrep_redirect(answer.origin.id, target)
            return Verdict(Outcome.REDIRECTED, target, keep)
        self._discovery.redirect(visit, target)
        if visit.was == Outcome.FETCHED and response.status in answers.TEMPORARY and may_retry:
            found = self._state.urls.find(target)
            if found and found.outcome is None:  # It may turn out to be a wall, so see it first.
                return Verdict(Outcome.REDIRECTED, target, retry=True)
        return Verdict(Outcome.REDIRECTED, target, keep)

    def _known_hops(self, target: str, url: str) -> dict[str, Found]:
        """What is known of the URLs that a redirect leads through, as far as their end or back to `url`."""
        hops: dict[str, Found] = {}
        while target != url and target not in hops and len(hops) < answers.MAX_HOPS:
            found = self._state.urls.find(target)
            if found is None or found.outcome not in (Outcome.REDIRECTED, Outcome.CHALLENGED):
                break
            hops[target] = found
            if found.outcome == Outcome.CHALLENGED:
                break
            target = found.detail or ""
        return hops

    def _wants_cookie(self, answer: Answer, onward: dict[str, Found], *, loops: bool) -> bool:
        """May the same request bring a page once the domain's cookies go with it?"""
        host, origin, visit, exchange, _ = answer
        assert exchange.response is not None
        is_kept = host.place.domain in self._state.sites.cookie_domains
        if loops and (cookies.set_by(exchange.response) or any(hop.sets_cookie for hop in onward.values())):
            if not is_kept:
                self._requester.keep_cookies(host, exchange)
                self._state.urls.requeue_redirects_to(origin.id, [visit.url, *onward])
            return True
        return is_kept and not exchange.sent_cookie and exchange.response.status in answers.TEMPORARY


def _wall_before_held_page(
    visit: Visit, response: Response, target: str, onward: dict[str, Found]
) -> str | None:
    if visit.was != Outcome.FETCHED:
        return None
    if any(hop.outcome == Outcome.CHALLENGED for hop in onward.values()):
        return "a redirect to a bot check or consent wall"
    is_suspect = response.status in answers.TEMPORARY and challenges.is_suspect(target, visit.url)
    return "a redirect to what seems a bot check or consent wall" if is_suspect else None


def _looks_like_page(url: str) -> bool:
    """Many sites send every unknown URL to their front page, or to one that says "not found"."""
    return (
        "tdm" not in url.lower() and ".json" not in url.lower() and _PAGE.search(urls.split(url)[1]) is not None
    )


def is_tdmrep(visit: Visit) -> bool:
    return visit.kind == Kind.RESOURCE and visit.target == reservations.TDMREP


def tdmrep_in(answer: Answer) -> bytes | None:
    """The body, if it is a TDMRep file."""
    assert answer.exchange.response is not None
    coding = answer.exchange.response.header(b"content-encoding")
    with suppress(CodingError):
        file = inflate(answer.body.read(), coding, reservations.LARGEST_TDMREP).data
        if reservations.tdmrep_rules(file):
            return file
    return None


def _takes_short_body(answer: Answer, failure: Failure) -> bool:
    """A server that always promises more than it sends has still sent its page, and browsers show it."""
    response = answer.exchange.response
    if response is None or not answer.body.size:
        return False
    return answers.is_miscounted(response) or (
        _takes_a_part(answer.visit) and failure.outcome == Outcome.CONNECTION_LOST
    )


def _takes_a_part(visit: Visit) -> bool:
    """At the last try, part of a page is better than none. It must not take the place of a whole one."""
    return visit.tries + 1 >= answers.TRIES and not visit.was
