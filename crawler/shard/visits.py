"""One visit, from its lease to its outcome."""

from contextlib import suppress
from typing import NamedTuple

from crawler import clock
from crawler.config.settings import Settings
from crawler.extract.documents import Document, Job
from crawler.extract.inflate import CodingError, inflate
from crawler.frontier.hosts import Host, Lease
from crawler.frontier.schedule import Frontier
from crawler.model import FAILURES, Exchange, Failure, Kind, Outcome, Response, Visit
from crawler.net.body import Body
from crawler.policy import answers, directives, health, politeness, reservations, urls
from crawler.shard.discovery import Discovery
from crawler.shard.requests import Requester
from crawler.shard.revisits import Revisit
from crawler.store import warc
from crawler.store.origins import Origin
from crawler.store.state import State

_LARGEST_NON_PAGE = 1_000_000  # The body of an error or a redirect.
_LARGEST_TDMREP = 100_000


class _Result(NamedTuple):
    outcome: Outcome
    detail: str | None = None
    keep: bool = False
    document: Document | None = None
    retry: bool = False


class Visits:
    def __init__(
        self, settings: Settings, state: State, frontier: Frontier, requester: Requester, discovery: Discovery
    ) -> None:
        self._fetch = settings.fetch
        self._state = state
        self._frontier = frontier
        self._requester = requester
        self._discovery = discovery
        self._options = discovery.options

    async def run(self, lease: Lease, visit: Visit, body: Body) -> bool:
        """True if it gave a new page."""
        host, origin = lease.host, lease.origin
        assert origin is not None
        revisit = self._revisit(visit)
        lease.conditions = revisit.conditions if revisit else None
        exchange = await self._requester.request(lease, body, lambda response: self._cap(visit, response))
        if exchange is None:
            return False
        not_modified = bool(lease.conditions and exchange.response and exchange.response.status == 304)
        failure = None if not_modified else answers.failure_of(exchange)
        if failure and failure.outcome == Outcome.ADDRESS_REFUSED:
            origin.state, origin.detail = failure[:2]
            return False
        self._note_health(host, origin, exchange, failure)
        if revisit and exchange.response and not_modified:
            if self._is_withheld(exchange.response) and visit.was == Outcome.FETCHED:
                revisit.forget_validators(lease, exchange)  # Ask again outright, for its links.
                return False
            revisit.confirm(lease, exchange, b"", self._reserved(origin, visit, exchange, None))
            self._mark_again(visit)
            return False
        compare = revisit is not None and not revisit.had(body.read())
        result = await self._result(lease, visit, exchange, failure, body, compare)
        outcome, detail, _, document, retry = result
        data = body.read()[: document.capped_at] if document and document.capped_at else body.read()
        reserved = self._reserved(origin, visit, exchange, document)
        if revisit and revisit.repeats(outcome, data):
            revisit.confirm(lease, exchange, data, reserved)
            self._mark(visit, exchange, data, result)
            return False
        changed = revisit is not None and await revisit.has_changed(
            outcome, detail, data, document, self._discovery
        )

        # Nothing is awaited from here on: the archive, the log and the outcome fall within one commit.
        state, now = self._state, clock.now()
        request = state.log.record(
            exchange,
            host.place.slot,
            outcome,
            detail,
            body=data,
            keep=result.keep,
            document=document,
            reserved=reserved,
        )
        if outcome == Outcome.REDIRECTED and detail and urls.same(detail, visit.url):
            state.urls.respell(visit, urls.split(detail)[1])
        elif revisit and outcome in FAILURES and not revisit.is_telling(exchange):
            (state.histories.send_back if retry else state.histories.put_off)(visit, now)
        elif revisit:
            self._frontier.queues.settle(host, origin, visit, outcome, now, detail, request)
            revisit.replace(lease, exchange, outcome, len(data), changed=changed)
        elif retry:
            state.urls.send_back(origin.id, visit, detail or "", request)
        else:
            self._frontier.queues.settle(host, origin, visit, outcome, now, detail, request)
        if outcome in (Outcome.FETCHED, Outcome.NOINDEX):
            host.pace = host.pace._replace(requests=politeness.WARM_UP)
            self._mark(visit, exchange, data, result)
        return outcome == Outcome.FETCHED != visit.was

    def _mark(self, visit: Visit, exchange: Exchange, data: bytes, result: _Result) -> None:
        """For rendering, if it needs that."""
        if result.document and result.document.to_render and exchange.response:
            held = None if result.keep else warc.pair(exchange, exchange.response, data, warc.digest(data))[1]
            self._state.renderings.mark(visit.id, held)

    def _mark_again(self, visit: Visit) -> None:
        if self._options.render != "off":
            self._state.renderings.mark_again(visit.id)

    def _revisit(self, visit: Visit) -> Revisit | None:
        history = self._state.histories.recall(visit) if visit.was else None
        return history and Revisit(visit, history, self._state, keep_bodies=self._options.keep_bodies)

    async def _result(
        self, lease: Lease, visit: Visit, exchange: Exchange, failure: Failure | None, body: Body, compare: bool
    ) -> _Result:
        assert lease.origin is not None
        guessed = not visit.was and self._frontier.queues.is_guess(lease.origin, visit)
        result = await self._judge(lease, visit, exchange, failure, body, guessed, compare)
        if isinstance(result, _Result):
            return result
        # An error page is evidence. Part of a good page is not kept, so that no page is there twice.
        keep = self._options.keep_bodies and result.outcome in (Outcome.HTTP_ERROR, Outcome.SERVER_ERROR)
        retry = not guessed and answers.worth_retrying(visit, result)
        return _Result(Outcome.NO_SITEMAP if guessed else result.outcome, result.detail, keep, None, retry)

    def _reserved(
        self, origin: Origin, visit: Visit, exchange: Exchange, document: Document | None
    ) -> str | None:
        if exchange.response is None:
            return None
        elsewhere = (
            document.reserved if document else (),
            self._frontier.queues.reserved(origin, visit.target),
        )
        return reservations.of_page(exchange.response, self._options.tokens, *elsewhere)

    def _cap(self, visit: Visit, response: Response) -> int:
        if not 200 <= response.status < 300:
            return min(self._fetch.max_size, _LARGEST_NON_PAGE)
        if visit.kind == Kind.RESOURCE:
            return self._fetch.max_size
        kind = response.media_type
        return self._fetch.max_size if any(self._discovery.uses(visit, kind)) else 0

    def _note_health(self, host: Host, origin: Origin, exchange: Exchange, failure: Failure | None) -> None:
        status = exchange.response.status if exchange.response and not exchange.failure else None
        after = health.after_visit(origin.health, status, exchange.ended)
        for each in host.origins:  # An origin fails alone, but a refusal is the whole host's.
            its = after if each is origin else each.health._replace(refusals=after.refusals)
            if its != each.health:
                each.health, each.struck = its, its != health.HEALTHY
                each.detail = failure.detail if failure and each.struck else None
                self._state.origins.save(each, active=True)
        origin.struck = after != health.HEALTHY

    async def _judge(
        self,
        lease: Lease,
        visit: Visit,
        exchange: Exchange,
        failure: Failure | None,
        body: Body,
        guessed: bool,
        compare: bool,
    ) -> _Result | Failure:
        response = exchange.response
        # On a revisit, part of a page must not take the place of a whole one.
        last_try = visit.tries + 1 >= answers.TRIES and not visit.was
        # A server that always promises more than it sends has still sent its page, and browsers show it.
        salvage = last_try and failure is not None and failure.outcome == Outcome.CONNECTION_LOST and body.size
        if visit.kind == Kind.RESOURCE and visit.target == reservations.TDMREP:
            self._keep_tdmrep(lease, exchange, body)
            if failure and failure.outcome == Outcome.HTTP_ERROR:
                return _Result(Outcome.NO_TDMREP, failure.detail)
        if failure and not salvage:
            return failure
        assert response is not None
        if response.status in answers.REDIRECTS:
            return self._redirected(visit, response)
        if visit.kind == Kind.RESOURCE:
            return _Result(Outcome.RESOURCE, None, True)
        if response.unwanted:
            return _Result(Outcome.SKIPPED_TYPE, response.media_type)

        kind = response.media_type
        as_page, as_sitemap = self._discovery.uses(visit, kind)
        if visit.kind == Kind.SITEMAP:  # Some are HTML pages. Ours to keep, unless we made the URL up.
            reach = self._frontier.hosts.reach(lease.host)
            as_page &= not guessed and self._frontier.intake.in_scope(visit, reach, as_page=True)
        job = Job.of(visit.url, response, as_sitemap=as_sitemap, as_page=as_page)._replace(compare=compare)
        document = await self._discovery.read(visit, job, body.size, body.read)
        if document and document.form == "damaged" and last_try and not response.truncated:
            response.truncated = "unspecified"
            document = await self._discovery.read(visit, job._replace(partial=True), body.size, body.read)
        if document is None:
            return self._unreadable(response, as_page)
        if document.form == "damaged":
            return Failure(Outcome.BAD_RESPONSE, document.detail or "")
        if document.form == "other":
            return _Result(Outcome.NO_SITEMAP if visit.kind == Kind.SITEMAP else Outcome.SKIPPED_TYPE, kind)

        if document.capped_at:
            response.truncated = "length"
        assert lease.origin is not None
        self._frontier.queues.probe(lease.host, lease.origin, visit, clock.now(), guess=document.form == "page")
        await self._discovery.follow(visit, document)
        keep = self._options.keeps(document.noindex)
        if document.form != "page":
            return _Result(Outcome.SITEMAP, document.detail, keep, document)
        if document.noindex and not self._options.keep_noindex:
            return _Result(Outcome.NOINDEX, None, False, document._replace(title=None))
        return _Result(Outcome.FETCHED, None, keep, document)

    def _keep_tdmrep(self, lease: Lease, exchange: Exchange, body: Body) -> None:
        """If there is no telling what it says now, the last copy stands."""
        response = exchange.response
        if lease.origin and response and not exchange.failure and response.status in (200, 404, 410):
            with suppress(CodingError):
                file = inflate(body.read(), response.header(b"content-encoding"), _LARGEST_TDMREP).data
                self._state.origins.keep_tdmrep(lease.origin, file if response.status == 200 else None)

    def _redirected(self, visit: Visit, response: Response) -> _Result:
        keep = self._options.keep_bodies
        target = answers.location(response, visit.url)
        if target is None:
            return _Result(Outcome.BAD_REDIRECT, "it names no http(s) URL", keep)
        if self._leads_back(target, visit.url):
            return _Result(Outcome.BAD_REDIRECT, "it leads back to itself, perhaps for want of a cookie", keep)
        if visit.hops >= answers.MAX_HOPS:
            return _Result(Outcome.BAD_REDIRECT, "too many redirects", keep)
        self._discovery.redirect(visit, target)
        return _Result(Outcome.REDIRECTED, target, keep)

    def _leads_back(self, target: str | None, url: str) -> bool:
        for _ in range(answers.MAX_HOPS):
            if target is None or target == url:
                break
            target = self._state.urls.redirect_of(target)
        return target == url

    def _is_withheld(self, response: Response) -> bool:
        asked = directives.from_header(response.header(b"x-robots-tag"), self._options.tokens)
        return "noindex" in asked and not self._options.keep_noindex

    def _unreadable(self, response: Response, as_page: bool) -> _Result:
        """It may say noindex where we cannot see it, but its header can be read."""
        why = "it took too much time or memory to parse: its links were not read"
        if not as_page:
            return _Result(Outcome.BAD_RESPONSE, why)
        if self._is_withheld(response):
            return _Result(Outcome.NOINDEX, why)
        return _Result(Outcome.FETCHED, why, self._options.keep_bodies)
