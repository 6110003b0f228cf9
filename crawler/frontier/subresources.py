"""Serving requests for subresources. A URL's own shard queues it like any other, and hands out its record."""

from collections import deque

from crawler.frontier.changes import Send, SubresourceRequest, SubresourceResponse
from crawler.frontier.intake import Intake
from crawler.model import Band, Outcome, Outlinks
from crawler.policy import urls
from crawler.store.store import Store
from crawler.store.subresources import Subresource

# What holds a link back, but not a subresource.
_FOR_LINKS_ONLY = (Outcome.SKIPPED_TYPE, Outcome.OUT_OF_SCOPE, Outcome.DEPTH_LIMIT, Outcome.QUERY_LIMIT)
_COMING = (Outcome.QUEUED, Outcome.SITE_PAGE_LIMIT)
_POLLED = 50


class SubresourceServer:
    """Owns the requests that wait. Each gets one response: at once, or when its URL is finished or held."""

    def __init__(self, store: Store, intake: Intake, send: Send) -> None:
        self._urls, self._histories, self._origins = store.urls, store.histories, store.origins
        self._files, self._losses = store.subresources, store.losses
        self._intake, self._send = intake, send
        self._waiting: dict[str, deque[SubresourceRequest]] = {}  # By origin, much in the order of its queue.

    @property
    def is_idle(self) -> bool:
        return not self._waiting

    def take(self, request: SubresourceRequest, now: float, *, is_full: bool) -> None:
        self._queue(request, now)
        if not self._respond(request, is_full):
            self._waiting.setdefault(urls.split(request.url)[0], deque()).append(request)

    def poll(self, origin: str | None = None, *, is_full: bool) -> None:
        """Look at one origin, or else at the next few.

        A URL's wait can end in a dozen ways, so we look rather than be told.
        """
        for each in [origin] if origin else list(self._waiting)[:_POLLED]:
            requests = self._waiting.pop(each, None)
            while requests and self._respond(requests[0], is_full):
                requests.popleft()
            if requests:
                self._waiting[each] = requests

    def _find(self, url: str) -> Subresource | None:
        return self._files.find(url) if self._urls.find(url) else None  # That writes any links that wait.

    def _queue(self, request: SubresourceRequest, now: float) -> None:
        found = self._find(request.url)
        if found is None:
            self._intake.add(
                Outlinks(request.url, request.purpose, request.via, request.seed, request.depth), now
            )
            return
        if found.outcome is None:
            self._urls.hasten(found.origin, Band.SEED, [(urls.split(request.url)[1], 0)])
        elif found.outcome == Outcome.RESOURCE and self._record(found) is None:
            self._urls.requeue_one(found.id)  # Its archive has been moved away.
        elif not found.purpose.may_be_page and found.checked and found.checked < request.since:
            self._histories.queue_needed(found.id)
        self._origins.lift_site_limit(found.origin)

    def _respond(self, request: SubresourceRequest, is_full: bool) -> bool:
        """False if it must wait."""
        found = self._files.find(request.url)
        if found is None:  # It matches `scope.exclude`.
            response = SubresourceResponse(request.url, request.since, Outcome.OUT_OF_SCOPE)
        elif found.purpose.may_be_page and found.outcome in _FOR_LINKS_ONLY:
            self._urls.requeue_one(found.id, request.purpose, request.depth)
            self._origins.lift_site_limit(found.origin)
            return False
        elif found.is_queued and _is_coming(found, is_full):
            return False
        else:
            checked = max(found.checked or 0, request.since)  # If it is older, we have at least tried.
            record = self._record(found) if found.outcome else None
            outcome = found.outcome or found.state
            response = SubresourceResponse(request.url, checked, outcome, found.detail, found.address, record)
        self._send(request.sender, response)
        return True

    def _record(self, found: Subresource) -> bytes | None:
        return found.held or (self._losses.read(found.location) if found.location else None)


def _is_coming(found: Subresource, is_full: bool) -> bool:
    if found.purpose.may_be_page:  # Its revisit may be days away, so the version that we hold will do.
        return found.outcome is None and found.state == Outcome.QUEUED and not is_full
    return found.state in _COMING
