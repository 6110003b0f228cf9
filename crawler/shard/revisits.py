"""A visit to a URL that has been visited before: what to ask, and what the answer changes."""

from crawler.extract.documents import Document
from crawler.frontier.hosts import Lease
from crawler.model import FAILURES, Exchange, Kind, Outcome, Response, Visit
from crawler.policy import answers, freshness
from crawler.shard.discovery import Discovery
from crawler.store import warc
from crawler.store.histories import History
from crawler.store.state import State

_GONE = (404, 410, 451)
_HAD_A_BODY = (Outcome.FETCHED, Outcome.NOINDEX, Outcome.SITEMAP, Outcome.RESOURCE)


class Revisit:
    def __init__(self, visit: Visit, history: History, state: State, *, keep_bodies: bool) -> None:
        self._visit = visit
        self._history = history
        self._state = state
        version = history.version
        self._member = state.archive.member(version.archive, version.offset, version.length)
        found = warc.identify(self._member) if self._member else None
        self._readable = found is not None and found.kind == "response"
        # A file that has been moved away is taken to be safe elsewhere.
        has_body = self._readable or (self._member is None and version.archive is not None and keep_bodies)
        original = warc.Original(found.record_id if found else None, version.started, version.digest or b"")
        self._original = original if has_body else None
        lacks_body = keep_bodies and not has_body and history.outcome != Outcome.NOINDEX
        self._whole = (
            history.outcome in _HAD_A_BODY and version.truncated in (None, "length") and not lacks_body
        )

    @property
    def conditions(self) -> dict[str, str]:
        """There are none unless what we hold would do."""
        stated = {"If-None-Match": self._history.etag, "If-Modified-Since": self._history.last_modified}
        return {name: value for name, value in stated.items() if self._whole and value and _is_plain(value)}

    def had(self, body: bytes) -> bool:
        return warc.digest(body) == self._history.version.digest

    def repeats(self, outcome: Outcome, body: bytes) -> bool:
        """Is this the very payload that we hold?"""
        return self._whole and outcome == self._history.version.outcome and self.had(body)

    async def has_changed(
        self, outcome: Outcome, detail: str | None, body: bytes, document: Document | None, discovery: Discovery
    ) -> bool:
        """For a payload that is not the one we hold."""
        history = self._history
        if outcome != history.outcome or outcome not in _HAD_A_BODY:
            return (outcome, detail) != (history.outcome, history.detail)
        if self.had(body):
            return False
        gist = history.version.gist
        if gist is None and document and document.gist and self._member and self._readable:
            response, body = warc.parse(self._member)
            gist = await discovery.gist(self._visit, response, body) if response else None
        return gist is None or document is None or gist != document.gist

    def is_telling(self, exchange: Exchange) -> bool:
        """Of a failure. An outage or a refusal does not take from us a page that we hold."""
        return self._history.outcome in FAILURES or bool(
            exchange.response and exchange.response.status in _GONE
        )

    def confirm(self, lease: Lease, exchange: Exchange, body: bytes, reserved: str | None) -> None:
        """What we hold is still current."""
        assert exchange.response is not None
        log, version = self._state.log, self._history.version
        log.record(exchange, lease.host.place.slot, Outcome.UNCHANGED, body=body, original=self._original)
        if exchange.response.status == 304:  # Its markup, and any header that was not repeated, still stand.
            reserved = " ".join(sorted({*(reserved or "").split(), *(version.reserved or "").split()})) or None
        if reserved != version.reserved:
            log.reserve(version.request, reserved)
        self._learn(lease, exchange, version.received, changed=False)

    def forget_validators(self, lease: Lease, exchange: Exchange) -> None:
        """The URL stays at the head of its queue."""
        self._state.log.record(exchange, lease.host.place.slot, Outcome.UNCHANGED, original=self._original)
        self._state.histories.forget_validators(self._visit)

    def replace(self, lease: Lease, exchange: Exchange, outcome: Outcome, size: int, *, changed: bool) -> None:
        """The answer stands for the URL from now on."""
        was_page, is_page = self._history.outcome == Outcome.FETCHED, outcome == Outcome.FETCHED
        if changed and (was_page or is_page):
            event = "gone" if not is_page else "changed" if was_page else "appeared"
            self._state.histories.mark(self._visit.id, event, exchange.started)
        self._learn(lease, exchange, size, changed=changed)

    def _learn(self, lease: Lease, exchange: Exchange, size: int, *, changed: bool) -> None:
        history, visit, now = self._history, self._visit, exchange.started
        hub = visit.kind >= Kind.SITEMAP and history.outcome in _HAD_A_BODY
        habit = freshness.learn(history.habit, now - history.checked, size, changed=changed, hub=hub)
        etag, last_modified = _validators(exchange.response, history)
        self._state.histories.note(visit, now, habit, etag, last_modified)
        if history.claimed and lease.origin is not None:
            self._state.histories.note_claim(lease.origin.id, changed=changed)


def _validators(response: Response | None, history: History) -> tuple[str | None, str | None]:
    etag, last_modified = answers.validators(response) if response else (None, None)
    if response is not None and response.status == 304:  # It need not repeat them.
        return etag or history.etag, last_modified or history.last_modified
    return etag, last_modified


def _is_plain(value: str) -> bool:
    return value.isascii() and value.isprintable()
