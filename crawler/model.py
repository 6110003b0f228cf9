"""The values that pass between the parts of a crawl."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, IntFlag, StrEnum
from typing import NamedTuple

LONGEST_URL = 8000  # What RFC 9110 asks every server to accept.
_MOST_HEADERS = 2000
_STATUS = re.compile(rb"HTTP/[\d.]+ +([1-9]\d\d)\b", re.I)
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+(?=\s)", re.A)
_NO_TYPES = ("*/*", "unknown/unknown", "application/unknown")
_CHARSET = re.compile(r"""[;,:]? ?\bcharset ?[=:] ?["']?([\w.:-]+)["']?""", re.I | re.A)


class Outcome(StrEnum):
    """What became of a URL: the same word in the state, the log and every export."""

    QUEUED = "queued"
    PARKED = "parked"

    FETCHED = "fetched"
    NOINDEX = "noindex"
    REDIRECTED = "redirected"
    SITEMAP = "sitemap"
    NO_SITEMAP = "no_sitemap"
    RESOURCE = "resource"
    NO_TDMREP = "no_tdmrep"
    NO_HTTPS = "no_https"
    WWW_ONLY = "www_only"

    HTTP_ERROR = "http_error"
    SERVER_ERROR = "server_error"
    TIMED_OUT = "timed_out"
    CONNECTION_FAILED = "connection_failed"
    CONNECTION_LOST = "connection_lost"
    TLS_FAILED = "tls_failed"
    DNS_FAILED = "dns_failed"
    HOST_NOT_FOUND = "host_not_found"
    BAD_RESPONSE = "bad_response"
    BAD_REDIRECT = "bad_redirect"
    CHALLENGED = "challenged"
    EMPTY = "empty"

    ROBOTS_DISALLOWED = "robots_disallowed"
    ADDRESS_REFUSED = "address_refused"
    EXCLUDED = "excluded"
    OUT_OF_SCOPE = "out_of_scope"
    SKIPPED_TYPE = "skipped_type"
    SKIPPED_ACTION = "skipped_action"

    DEPTH_LIMIT = "depth_limit"
    QUERY_LIMIT = "query_limit"
    LENGTH_LIMIT = "length_limit"
    SEGMENT_LIMIT = "segment_limit"
    SITE_PAGE_LIMIT = "site_page_limit"
    SITE_HOST_LIMIT = "site_host_limit"
    PORT_LIMIT = "port_limit"

    # These describe a request, never a URL.
    UNCHANGED = "unchanged"
    ROBOTS = "robots"
    INTERRUPTED = "interrupted"


FAILURES = frozenset(
    {
        Outcome.HTTP_ERROR,
        Outcome.SERVER_ERROR,
        Outcome.TIMED_OUT,
        Outcome.CONNECTION_FAILED,
        Outcome.CONNECTION_LOST,
        Outcome.TLS_FAILED,
        Outcome.DNS_FAILED,
        Outcome.HOST_NOT_FOUND,
        Outcome.BAD_RESPONSE,
        Outcome.BAD_REDIRECT,
        Outcome.CHALLENGED,
        Outcome.EMPTY,
    }
)

RETRIED = (Outcome.PARKED, Outcome.ROBOTS_DISALLOWED, *sorted(FAILURES))  # What `crawl retry` queues again.

DNS_FAILURES = frozenset({Outcome.DNS_FAILED, Outcome.HOST_NOT_FOUND})

# The setting that holds a URL back under each of these outcomes. Raising it frees the URL.
LIMITS = {
    Outcome.DEPTH_LIMIT: "limits.max_depth",
    Outcome.QUERY_LIMIT: "limits.max_query_variants",
    Outcome.LENGTH_LIMIT: "limits.max_url_length",
    Outcome.SEGMENT_LIMIT: "limits.max_repeated_segments",
    Outcome.SITE_PAGE_LIMIT: "limits.max_pages_per_site",
    Outcome.SITE_HOST_LIMIT: "limits.max_hosts_per_site",
    Outcome.PORT_LIMIT: "limits.max_ports_per_host",
}


class Shortfall(IntFlag):
    """Why a URL that was fetched may have led to fewer pages than it could have."""

    NONE = 0
    NOFOLLOW = 1  # It asks that links within its own site be left alone.
    NEEDS_RENDERING = 2
    LINKS_UNREAD = 4  # No parser could read it within the bounds on time and memory.
    SITEMAP_CUT = 8
    ARCHIVE_AWAY = 16  # Its links are to be judged again, but its record is not in the crawl folder.


class Kind(IntEnum):
    """How we came by a URL. A redirect's target inherits it."""

    LINK = 0
    SITEMAP = 1
    SEED = 2
    BARE_SEED = 3  # Written with no scheme: HTTP is tried if HTTPS does not answer.
    MEDIA = -2  # An image or a video that a page shows. It may be on any host.
    RESOURCE = -1  # A file that is needed to read pages, and is no page itself.


class Recrawl(NamedTuple):
    """Which URLs of earlier runs a run goes back to: those that are due, unless it says more."""

    all: bool = False
    follow: bool = False  # It goes on, and takes each as it falls due.


class Links(NamedTuple):
    """Canonical URLs that were found in one place."""

    urls: Sequence[str]
    via: str | None
    seed: str
    depth: int
    kind: Kind = Kind.LINK
    hops: int = 0
    lastmods: Sequence[str | None] = ()  # From a sitemap: one for each URL.
    early: bool = False  # News, which goes before other links. Then `lastmods` says when each was published.


class Visit(NamedTuple):
    """A URL at the head of its queue."""

    id: int
    origin: str
    target: str  # Path and query.
    kind: Kind
    depth: int
    hops: int  # Redirects, or sitemap indexes, since the last link.
    tries: int
    rank: float
    seed: str
    was: str | None = None  # Its outcome so far, if this is a revisit.

    @property
    def url(self) -> str:
        return self.origin + self.target

    @property
    def needs_no_room(self) -> bool:
        """It cannot add to the number of pages, so no limit on that holds it back."""
        return self.kind == Kind.RESOURCE or self.was in (Outcome.FETCHED, Outcome.SITEMAP, Outcome.RESOURCE)


class Errand(NamedTuple):
    """One hop towards a robots.txt. It is run by the host that `url` names, in that host's turn."""

    url: str
    origins: tuple[str, ...]  # Those whose rules lie at the end of the hops; the first one asked.
    hops: int = 0
    was_cut: bool = False  # The last attempt at this file ended before its stated length.
    cookie_set: bool = False  # One of the hops so far set a cookie.


class Failure(NamedTuple):
    """Why a request brought no answer, or only part of one."""

    outcome: Outcome
    detail: str
    unreached: bool = False  # No connection was made, so the server saw no request.
    silent: bool = False  # Nor did anything refuse us: the fault may be in our own network.
    our_offer: bool = False  # The server may only have disliked our TLS offer, and the next will differ.
    issuer_urls: Sequence[str] = ()  # Where the certificate that the server left out is said to be.


class Unreached(Exception):
    """Carries a failure to connect through aiohttp, which neither wraps a strange class nor tries again."""

    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Wait(NamedTuple):
    """The request that is next due."""

    due: float
    host: str
    gap: float
    why: str
    queued: int  # On that host.


class RobotsAnswer(NamedTuple):
    """The end of an errand, for one of its origins."""

    origin: str
    result: bytes | Failure
    redirected: bool = False  # The file was somewhere else, so the origin may do nothing but redirect.


@dataclass(slots=True)
class Response:
    status: int
    lines: Sequence[bytes]  # The status line and the headers, as they came.
    fields: dict[bytes, bytes]  # By lower-case name; repeated lines are joined by a line feed.
    request: bytes = b""
    truncated: str | None = None  # WARC's word for why: length, time or disconnect.
    unwanted: bool = False  # Dropped after its headers.
    missing: int | None = None  # By how many bytes the body fell short of its Content-Length.

    @classmethod
    def parse(cls, head: bytes) -> "Response":
        """Raises ValueError unless it starts with a status line. Any other bad line is passed over."""
        lines = [line for line in head.splitlines() if not line.isspace() and line]
        if not 0 < len(lines) <= _MOST_HEADERS or not (status := _STATUS.match(lines[0])):
            raise ValueError("not an HTTP response")
        fields: dict[bytes, bytes] = {}
        name = None
        for line in lines[1:]:
            if name and line[0] in b" \t":  # Folded.
                value, joint = line, b" "
            else:
                name, _, value = line.partition(b":")
                name, joint = name.strip().lower(), b"\n"
            fields[name] = fields[name] + joint + value.strip() if name in fields else value.strip()
        return cls(int(status[1]), lines, fields)

    def withhold(self, name: bytes) -> None:
        """Take a header out of the lines that are archived."""
        kept, dropping = [], False
        for line in self.lines:
            if line[0] not in b" \t":  # Otherwise it is folded, and part of the line before.
                dropping = line.partition(b":")[0].strip().lower() == name
            if not dropping:
                kept.append(line)
        self.lines = kept

    def header(self, name: bytes) -> str:
        return self.fields.get(name, b"").decode("latin-1")

    @property
    def content_type(self) -> str:
        """With the usual slips in its punctuation put right, such as `text/html charset=utf-8`."""
        value = self.header(b"content-type").rpartition("\n")[2]
        return _CHARSET.sub(r"; charset=\1", value, count=1) if "=" in value else value

    @property
    def media_type(self) -> str:
        return media_type(self.content_type)


def media_type(content_type: str) -> str:
    """The type that a Content-Type names. It is empty if that names none."""
    named = content_type.partition(";")[0].partition(",")[0].strip(" \t\"'").lower()[:100]
    if sound := _MEDIA_TYPE.match(named):
        named = sound[0]
    return named if "/" in named and named not in _NO_TYPES else ""


@dataclass(slots=True)
class Exchange:
    """One request and what came of it. A body that was cut short has a response and a failure."""

    url: str
    started: float
    ended: float = 0.0
    address: str | None = None
    response: Response | None = None
    failure: Failure | None = None
    for_robots: bool = False
    sent_cookie: bool = False


class File(NamedTuple):
    """What a URL gave once its redirects had been followed, inflated."""

    status: int
    headers: Mapping[str, str]
    body: bytes
