"""What an answer, or the lack of one, means for the URL and for its host."""

import re
from email.utils import mktime_tz, parsedate_tz

from crawler.model import FAILURES, Failure, Fetch, Outcome, Response, Visit
from crawler.policy import challenges, media, urls

TRIES = 3
MAX_HOPS = 20  # As many redirects as a browser follows.
REDIRECTS = frozenset({301, 302, 303, 307, 308})

TEMPORARY = frozenset({302, 303, 307})

_OF_WALLS = frozenset({200, 202, 401, 403, 405, 429, 503})
_MISCOUNT = 8  # Bytes: too few to hold a link, or a rule of robots.txt.
_LONGEST = 500
_PASSING = FAILURES - {Outcome.HTTP_ERROR, Outcome.BAD_REDIRECT, Outcome.CHALLENGED, Outcome.EMPTY}


def failure_of(fetch: Fetch) -> Failure | None:
    """What went wrong, if anything. Only a 2xx needs its whole body."""
    response = fetch.response
    if response is not None and (wall := challenges.by_headers(response)):
        return challenge(response, wall)
    if response is None or response.is_success:
        return fetch.failure
    if response.status in REDIRECTS:
        return None
    passing = response.status in (408, 429) or response.status >= 500
    return Failure(Outcome.SERVER_ERROR if passing else Outcome.HTTP_ERROR, f"HTTP {response.status}")


def challenge(response: Response, wall: str) -> Failure:
    return Failure(Outcome.CHALLENGED, f"{wall}, with HTTP {response.status}")


def may_be_wall(response: Response) -> bool:
    """Is an answer that is no page worth reading, to see whether it is a bot check?"""
    return response.status in _OF_WALLS and (not response.media_type or response.media_type in media.HTML)


def is_part(response: Response) -> bool:
    """Is this a 206, which we never ask for, that holds less than the whole?"""
    if response.status != 206:
        return False
    span = re.fullmatch(r"bytes[ =]0-(\d{1,18})/(\d{1,18})", response.header(b"content-range"))
    return span is None or int(span[1]) + 1 < int(span[2])


def runs_to_the_end(response: Response) -> bool:
    """Does only the end of the connection say where its body ends?"""
    return b"content-length" not in response.fields and b"transfer-encoding" not in response.fields


def is_miscounted(response: Response) -> bool:
    """Did the body fall short by so little that the fault is more likely in its Content-Length?"""
    return response.missing is not None and response.missing <= _MISCOUNT


def may_pass(failure: Failure) -> bool:
    return failure.outcome in _PASSING


def may_retry(visit: Visit) -> bool:
    return visit.tries + 1 < TRIES


def strained(fetch: Fetch, tries: int) -> bool | None:
    """Does this answer say that the host is under strain, or that it is well? None if neither.

    One broken URL is held against its host only once, but 429 and 503 always speak for the host.
    """
    failure, response = failure_of(fetch), fetch.response
    if response is not None and response.status in (429, 503):
        return True
    if failure is None or not may_pass(failure) or (response is not None and is_miscounted(response)):
        return False
    return True if tries == 0 else None


def validators(response: Response) -> tuple[str | None, str | None]:
    """Its ETag and its Last-Modified."""
    return response.header(b"etag")[:_LONGEST] or None, response.header(b"last-modified")[:_LONGEST] or None


def entity_tags(etag: str) -> str:
    """If-None-Match for an ETag.

    Apache adds a suffix to the tag of what it compresses, and then does not know it.
    """
    plain = re.sub(r'-(gzip|br|zstd|deflate)"$', '"', etag)
    return etag if plain == etag else f"{etag}, {plain}"


def retry_after(response: Response, now: float) -> float | None:
    """The seconds that a response asks us to wait: the longest, if it says so more than once."""
    if b"retry-after" not in response.fields:
        return None
    # A date is on the server's clock, which may be far from ours.
    sent = _date(response.header(b"date")[:100]) or now
    waits = []
    for line in response.header(b"retry-after").split("\n"):
        value = " ".join(line.split())[:100]
        if (date := _date(value)) is not None:
            waits.append(max(date - sent, 0.0))
        elif seconds := re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:s|secs?|seconds?|[,;].*)?", value, re.A):
            waits.append(float(seconds[1]))
    return max(waits, default=None)


def _date(value: str) -> float | None:
    try:
        parts = parsedate_tz(value)
        return float(mktime_tz((*parts[:9], parts[9] or 0))) if parts else None
    except ValueError, OverflowError, IndexError:
        return None


def location(response: Response, url: str) -> str | None:
    """Where a redirect leads, if that is an http(s) URL."""
    value = urls.from_header(response.fields.get(b"location", b"").partition(b"\n")[0])
    if not value:
        return None
    target = urls.resolve(value, url)
    # A site that insists on its session id would otherwise seem to redirect to itself.
    return urls.absolute(value, url) if target == url else target
