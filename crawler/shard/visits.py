"""One visit, from its lease to the record of its outcome."""

from crawler import clock
from crawler.config.settings import Settings
from crawler.extract.documents import Document
from crawler.frontier.hosts import Lease
from crawler.frontier.schedule import Frontier
from crawler.model import FAILURES, Failure, Kind, Outcome, Response, Visit
from crawler.net.body import Body
from crawler.policy import answers, health, politeness, reservations, urls
from crawler.shard.discovery import Discovery
from crawler.shard.requests import Requester
from crawler.shard.revisits import Revisit
from crawler.shard.verdicts import Answer, Judge, Verdict, is_tdmrep, tdmrep_in
from crawler.store import warc
from crawler.store.state import State

_LARGEST_NON_PAGE = 1_000_000  # The body of an error or a redirect.


class Visits:
    def __init__(
        self, settings: Settings, state: State, frontier: Frontier, requester: Requester, discovery: Discovery
    ) -> None:
        self._max_size = settings.fetch.max_size
        self._state = state
        self._queues = frontier.queues
        self._requester = requester
        self._discovery = discovery
        self._judge = Judge(state, frontier, discovery, requester)

    async def run(self, lease: Lease, visit: Visit, body: Body) -> bool:
        """True if it gave a new page."""
        assert lease.origin is not None
        history = self._state.histories.recall(visit) if visit.was else None
        revisit = history and Revisit(visit, history, self._state, self._discovery)
        lease.conditions = revisit.conditions if revisit else None
        exchange = await self._requester.request(lease, body, lambda response: self._cap(visit, response))
        if exchange is None:
            return False
        answer = Answer(lease.host, lease.origin, visit, exchange, body)
        if revisit and lease.conditions and exchange.response and exchange.response.status == 304:
            self._note_health(answer, None)
            self._not_modified(answer, exchange.response, revisit)
            return False
        failure = answers.failure_of(exchange)
        if failure and failure.outcome == Outcome.ADDRESS_REFUSED:
            lease.origin.state, lease.origin.detail = failure[:2]
            return False
        verdict = await self._judge.verdict(answer, compare=bool(revisit and not revisit.had(body.read())))
        if verdict.outcome == Outcome.CHALLENGED:
            failure = Failure(verdict.outcome, verdict.detail or "")
        self._note_health(answer, None if verdict.outcome == Outcome.FETCHED else failure)
        if is_tdmrep(visit):
            self._keep_tdmrep(answer, verdict)
        data = body.read()[: verdict.document.capped_at if verdict.document else None]
        if revisit and revisit.repeats(verdict, data):
            revisit.confirm(answer, data, self._reserved(answer, verdict.document))
            self._hand_to_renderer(answer, verdict, data)
            return False
        changed = bool(revisit and await revisit.has_changed(verdict, data))
        return self._record(answer, verdict, data, revisit, changed) == Outcome.FETCHED != visit.was

    def _cap(self, visit: Visit, response: Response) -> int:
        if not 200 <= response.status < 300:
            return min(self._max_size, _LARGEST_NON_PAGE)
        wanted = visit.kind == Kind.RESOURCE or any(self._discovery.uses(visit, response.media_type))
        return self._max_size if wanted else 0

    def _not_modified(self, answer: Answer, response: Response, revisit: Revisit) -> None:
        host, origin, visit, _, _ = answer
        if visit.was == Outcome.FETCHED and self._judge.says_noindex(response):
            revisit.ask_outright(answer)  # For its links.
            return
        revisit.confirm(answer, b"", self._reserved(answer, None))
        self._queues.probe(host, origin, visit, clock.now(), guess=False)
        if self._discovery.options.render != "off":
            self._state.renderings.mark_again(visit.id)

    def _record(
        self, answer: Answer, verdict: Verdict, data: bytes, revisit: Revisit | None, changed: bool
    ) -> Outcome:
        """Nothing is awaited here, so the archive, the log and the URL's outcome fall within one commit."""
        host, origin, visit, exchange, _ = answer
        outcome, detail, keep, document, retry = verdict
        state, now = self._state, clock.now()
        reserved = self._reserved(answer, document)
        request = state.log.record(
            exchange,
            host.place.slot,
            outcome,
            detail,
            body=data,
            keep=keep,
            document=document,
            reserved=reserved,
        )
        if outcome == Outcome.REDIRECTED and retry:
            if revisit:
                revisit.fail(retry=True)
            else:
                state.urls.send_back(origin.id, visit, detail or "", request)
        elif outcome == Outcome.REDIRECTED and detail and urls.same(detail, visit.url):
            if revisit:
                revisit.respell(urls.split(detail)[1])
            else:
                state.urls.respell(visit, urls.split(detail)[1])
        elif revisit and outcome in FAILURES and not revisit.is_telling(exchange):
            revisit.fail(retry=retry)
        elif revisit:
            outcome = revisit.outcome(verdict)
            self._queues.settle(host, origin, visit, outcome, now, detail, request)
            state.urls.set_shortfall(visit, verdict.shortfall)
            revisit.replace(answer, outcome, len(data), changed=changed)
        elif retry:
            state.urls.send_back(origin.id, visit, detail or "", request)
        else:
            self._queues.settle(host, origin, visit, outcome, now, detail, request)
            state.urls.set_shortfall(visit, verdict.shortfall)
        if revisit and exchange.failure and exchange.failure.unreached and health.is_down(origin.health, now):
            state.histories.put_off_all(origin.id, now)
        if outcome in (Outcome.FETCHED, Outcome.NOINDEX):
            host.pace = host.pace._replace(requests=politeness.WARM_UP)
        self._hand_to_renderer(answer, verdict, data)
        return outcome

    def _hand_to_renderer(self, answer: Answer, verdict: Verdict, data: bytes) -> None:
        """Mark a page that needs rendering. What the archive may not have, the state holds instead."""
        visit, exchange, response = answer.visit, answer.exchange, answer.exchange.response
        is_file = verdict.outcome == Outcome.RESOURCE
        if response and (is_file or (verdict.document and verdict.document.to_render)):
            held = None if verdict.keep else warc.pair(exchange, response, data, warc.digest(data))[1]
            (self._state.resources.hold if is_file else self._state.renderings.mark)(visit.id, held)

    def _reserved(self, answer: Answer, document: Document | None) -> str | None:
        if (response := answer.exchange.response) is None:
            return None
        by_site = self._queues.reserved(answer.origin, answer.visit.target)
        by_markup = document.reserved if document else ()
        return reservations.of_page(response, self._discovery.options.tokens, by_markup, by_site)

    def _note_health(self, answer: Answer, failure: Failure | None) -> None:
        host, origin, _, exchange, _ = answer
        status = exchange.response.status if exchange.response and not (failure and exchange.failure) else None
        if failure and failure.outcome == Outcome.CHALLENGED:
            status = 403
        after = health.after_visit(origin.health, status, exchange.ended)
        for each in host.origins:  # An origin fails alone, but a refusal is the whole host's.
            its = after if each is origin else each.health._replace(refusals=after.refusals)
            if its != each.health:
                each.health, each.struck = its, its != health.HEALTHY
                each.detail = failure.detail if failure and each.struck else None
                self._state.origins.save(each, active=True)
        origin.struck = after != health.HEALTHY

    def _keep_tdmrep(self, answer: Answer, verdict: Verdict) -> None:
        """If there is no telling what it says now, the last copy stands."""
        response = answer.exchange.response
        if verdict.outcome == Outcome.RESOURCE:
            self._state.origins.keep_tdmrep(answer.origin.id, tdmrep_in(answer))
        elif verdict.outcome == Outcome.NO_TDMREP and response and response.status not in (401, 403):
            self._state.origins.keep_tdmrep(answer.origin.id, None)
