"""A visit to a URL that has been visited before: what to ask, and what the answer changes."""

from crawler import clock
from crawler.model import FAILURES, Exchange, Kind, Outcome, Response, Visit
from crawler.policy import answers, freshness
from crawler.shard.discovery import Discovery
from crawler.shard.verdicts import Answer, Verdict
from crawler.store import warc
from crawler.store.histories import History
from crawler.store.state import State

_GONE = (404, 410, 451)
_HAD_A_BODY = (Outcome.FETCHED, Outcome.NOINDEX, Outcome.SITEMAP, Outcome.RESOURCE)


class Revisit:
    def __init__(self, visit: Visit, history: History, state: State, discovery: Discovery) -> None:
        self._visit = visit
        self._history = history
        self._state = state
        self._discovery = discovery
        version, keep_bodies = history.version, discovery.options.keep_bodies
        member: bytes | None
        try:
            member = state.archive.member(version.archive, version.offset, version.length)
        except warc.Damaged:
            member = b""  # As if it had never been kept, so the page is asked for outright and stored again.
        found = warc.identify(member) if member else None
        self._record = member if found and found.kind == "response" else None
        # A file that has been moved away is taken to be safe elsewhere.
        has_body = self._record is not None or (member is None and version.archive is not None and keep_bodies)
        original = warc.Original(found and found.record_id, version.url, version.started, version.digest or b"")
        self._original = original if has_body else None
        lacks_body = member == b"" or (keep_bodies and not has_body and version.outcome != Outcome.NOINDEX)
        self._whole = (
            history.outcome in _HAD_A_BODY and version.truncated in (None, "length") and not lacks_body
        )

    @property
    def conditions(self) -> dict[str, str]:
        """There are none unless what we hold would do. To be rendered again, it must be at hand."""
        history = self._history
        to_render = history.rendered and self._discovery.options.render != "off"
        if not self._whole or history.doubted or (to_render and self._record is None):
            return {}
        stated = {
            "If-None-Match": history.etag and answers.entity_tags(history.etag),
            "If-Modified-Since": history.last_modified,
        }
        return {name: value for name, value in stated.items() if value and _is_plain(value)}

    def had(self, body: bytes) -> bool:
        return warc.digest(body) == self._history.version.digest

    def repeats(self, verdict: Verdict, body: bytes) -> bool:
        """Is this the very payload that we hold?"""
        return self._whole and verdict.outcome == self._history.version.outcome and self.had(body)

    def outcome(self, verdict: Verdict) -> Outcome:
        """A noindex that scripts gave the page stands until they have run again."""
        history = self._history
        by_scripts = history.outcome == Outcome.NOINDEX and history.version.outcome == Outcome.FETCHED
        to_render = verdict.document is not None and verdict.document.to_render
        return Outcome.NOINDEX if by_scripts and to_render else verdict.outcome

    async def has_changed(self, verdict: Verdict, body: bytes) -> bool:
        """For a payload that is not the one we hold."""
        history, outcome, document = self._history, self.outcome(verdict), verdict.document
        if outcome != history.outcome or outcome not in _HAD_A_BODY:
            return (outcome, verdict.detail) != (history.outcome, history.detail)
        if self.had(body):
            return False
        gist = history.version.gist
        if gist is None and document and document.gist and self._record:
            response, body = warc.parse(self._record)[:2]
            gist = await self._discovery.gist(self._visit, response, body) if response else None
        return gist is None or document is None or gist != document.gist

    def is_telling(self, exchange: Exchange) -> bool:
        """Of a failure. An outage or a refusal does not take from us a page that we hold."""
        return self._history.outcome in FAILURES or bool(
            exchange.response and exchange.response.status in _GONE
        )

    def fail(self, *, retry: bool) -> None:
        histories = self._state.histories
        (histories.send_back if retry else histories.put_off)(self._visit, clock.now())

    def respell(self, target: str) -> None:
        """It uses up a try. A hop would be counted against the URL for good."""
        self._state.histories.respell(self._visit, target)
        self.fail(retry=self._visit.tries + 1 < answers.TRIES)

    def confirm(self, answer: Answer, body: bytes, reserved: str | None) -> None:
        """What we hold is still current."""
        assert answer.exchange.response is not None
        version = self._history.version
        self._log(answer, body)
        if answer.exchange.response.status == 304:  # Its markup, and any header that was not repeated, stand.
            reserved = " ".join(sorted({*(reserved or "").split(), *(version.reserved or "").split()})) or None
        if reserved != version.reserved:
            self._state.log.reserve(version.request, reserved)
        self._learn(answer, version.received, changed=False)

    def ask_outright(self, answer: Answer) -> None:
        """A 304 will not do. The URL stays at the head of its queue."""
        self._log(answer, b"")
        self._state.histories.forget_validators(self._visit)

    def replace(self, answer: Answer, outcome: Outcome, size: int, *, changed: bool) -> None:
        """The answer stands for the URL from now on."""
        was_page, is_page = self._history.outcome == Outcome.FETCHED, outcome == Outcome.FETCHED
        if changed and (was_page or is_page):
            event = "gone" if not is_page else "changed" if was_page else "appeared"
            self._state.histories.mark(self._visit.id, event, answer.exchange.started)
        self._learn(answer, size, changed=changed)

    def _log(self, answer: Answer, body: bytes) -> None:
        slot = answer.host.place.slot
        self._state.log.record(answer.exchange, slot, Outcome.UNCHANGED, body=body, original=self._original)

    def _learn(self, answer: Answer, size: int, *, changed: bool) -> None:
        history, visit, now = self._history, self._visit, answer.exchange.started
        is_hub = visit.kind >= Kind.SITEMAP or history.outcome == Outcome.SITEMAP
        hub = is_hub and history.outcome in _HAD_A_BODY
        habit = freshness.learn(history.habit, now - history.checked, size, changed=changed, hub=hub)
        self._state.histories.note(
            visit, now, habit, *_validators(answer.exchange.response, history, changed=changed)
        )
        if history.claim and (changed or not freshness.was_seen(history.claim, history.checked)):
            self._state.histories.note_claim(answer.origin.id, changed=changed)


def _validators(response: Response | None, history: History, *, changed: bool) -> tuple[str | None, str | None]:
    etag, last_modified = answers.validators(response) if response else (None, None)
    if response is not None and response.status == 304:  # It need not repeat them.
        return history.etag and (etag or history.etag), last_modified or history.last_modified
    if not changed and last_modified and last_modified == history.last_modified and not history.doubted:
        return None, last_modified  # Its ETag brought no 304, and a server that is sent one ignores the date.
    return etag, last_modified


def _is_plain(value: str) -> bool:
    return value.isascii() and value.isprintable()
