"""The values that pass between the parts of a crawl."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, IntFlag, StrEnum, auto
from hashlib import sha1
from typing import ClassVar, NamedTuple, Protocol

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
    REMOVED = "removed"
    OUT_OF_SCOPE = "out_of_scope"
    SKIPPED_TYPE = "skipped_type"
    SKIPPED_ACTION = "skipped_action"
    FILTERED = "filtered"
    LOW_YIELD = "low_yield"

    DEPTH_LIMIT = "depth_limit"
    QUERY_LIMIT = "query_limit"
    LENGTH_LIMIT = "length_limit"
    SEGMENT_LIMIT = "segment_limit"
    SITE_PAGE_LIMIT = "site_page_limit"
    SITE_HOST_LIMIT = "site_host_limit"
    PORT_LIMIT = "port_limit"
    REQUISITE_LIMIT = "requisite_limit"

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


class Band(IntEnum):
    """The parts of an origin's queue, from the most urgent. `policy/order.py` chooses among them.

    The numbers are stored. An odd one marks a band that is still served when a limit on pages has been reached.
    """

    NEEDED = 11  # Something waits for it: a page in the browser, a handshake, or the origin's next page.
    REQUISITE = 15  # A page is made whole before the next is begun.
    SEED = 20
    FEED_REVISIT = 31
    FEED = 40
    NEWS = 50
    SAMPLE = 54  # Of a template that is held.
    WANTED = 56  # The operator's score or focus puts it first.
    PAGE = 60  # In the order of depth, until it is fetched or sorted.
    SORTED = 62  # It waits with the rest of its template, for that to be the most promising.
    UNWANTED = 64  # The operator's score puts it last.
    REVISIT = 71
    SITEMAP_REVISIT = 81
    SITEMAP = 90

    @property
    def is_unlimited(self) -> bool:
        return self % 2 == 1


class ScopeRule(Enum):
    """Which URLs of a purpose may be fetched. `scope.exclude` binds them all."""

    JOINS_SCOPE = auto()  # It is a root of the scope.
    IN_SCOPE = auto()  # It must lie under a root, and match `scope.include`.
    SAME_HOST_OR_IN_SCOPE = auto()  # On the host of what led to it, or else under a root.
    ANY_HOST = auto()


class Parser(Enum):
    """What an answer is read as."""

    PAGE = auto()  # A page or, if its name or its type suggests one, a sitemap.
    SITEMAP = auto()  # A sitemap or, failing that, a page that is in scope.
    MEDIA = auto()  # An image, a video or a sound or, failing that, a page that is in scope.
    FILE = auto()  # It is stored, and not read.
    REQUISITE = auto()  # It is stored and, if it is a stylesheet or a script, read for the files that it needs.
    ROBOTS = auto()
    TDMREP = auto()


@dataclass(frozen=True, eq=False)
class Purpose:
    """Why a URL is fetched, and all that follows from that. `policy/purposes.py` has the table."""

    code: int  # As it is stored.
    name: str
    scope_rule: ScopeRule
    parser: Parser
    band: Band
    # False for a mere file. That needs an unlimited band, and a recrawl leaves it until something needs it.
    may_be_page: bool = True
    size_cap: int | None = None  # In place of `fetch.max_size`.
    adds_depth: bool = True  # If false, it has the depth of the page that names it.
    skips_by_extension: bool = False  # It is not asked for if its name shows a type that is not wanted.
    takes_over: tuple[Purpose, ...] = ()  # It replaces these purposes on a URL that has not been read yet.
    redirects_as: Purpose | None = None  # The purpose of a redirect's target, if that is another.
    takes_file_delay: bool = False  # The gap before it is `politeness.file_delay`.
    if_absent: Outcome | None = None  # For a URL that we guessed: its outcome if nothing of use is there.

    by_code: ClassVar[dict[int, Purpose]] = {}

    def __post_init__(self) -> None:
        if not self.may_be_page and not self.band.is_unlimited:
            raise ValueError(f"{self} is no page, so a limit on pages must not hold back its band")
        if self.by_code.setdefault(self.code, self) is not self:
            raise ValueError(f"{self} has the same code as {self.by_code[self.code]}")

    def __reduce__(self) -> tuple[Callable[[int], Purpose], tuple[int]]:
        """Another process has the same table, so purposes can be compared with `is` there too."""
        return purpose_of, (self.code,)

    def __repr__(self) -> str:
        return self.name


def purpose_of(code: int) -> Purpose:
    return Purpose.by_code[code]


class Recrawl(NamedTuple):
    """Which URLs of earlier runs a run goes back to: those that are due, unless it says more."""

    all: bool = False
    follow: bool = False  # It goes on, and takes each as it falls due.


class Source(IntEnum):
    """The best kind of place in which a URL has been found. The numbers are stored."""

    REPEAT = 0  # A page that has the same text and links as another, such as a "not found" page.
    PAGE = 1
    SITEMAP = 2


class Outlinks(NamedTuple):
    """Canonical URLs that were found in one place, and are wanted for one purpose."""

    urls: str  # One to a line: a sitemap may have a million, and they must stay small.
    purpose: Purpose
    via: str | None = None
    seed: str = ""
    depth: int = 0
    hops: int = 0
    dates: str = ""  # A line for each URL, if any has one: when it changed or, for news, when it was published.
    band: Band | None = None  # If they are more urgent than their purpose says.
    source: Source = Source.PAGE
    # Only where links are scored:
    anchors: str = ""  # A line for each URL.
    via_title: str | None = None
    is_on_topic: bool = False  # Their page has a word of `scope.focus`.


class RobotsHop(NamedTuple):
    """One request on the way to a robots.txt.

    It is made by the host that `url` names, after that host's gap.
    """

    url: str
    origins: tuple[str, ...]  # Those whose rules lie at the end of the hops. The first one asked.
    hops: int = 0
    was_cut: bool = False  # The last attempt at this file ended before its stated length.
    cookie_set: bool = False  # One of the hops so far set a cookie.


class Visit(NamedTuple):
    """A URL whose turn has come."""

    id: int
    origin: str
    target: str  # Path and query.
    purpose: Purpose
    depth: int = 0
    hops: int = 0  # Redirects, or sitemap indexes, since the last link.
    tries: int = 0
    band: Band = Band.PAGE
    priority: float = 0  # Within its band. The lowest goes first.
    seed: str = ""
    via: str | None = None
    source: Source = Source.PAGE
    template: int | None = None  # Its number within the origin, once it has been sorted.
    previous: str | None = None  # Its outcome so far, if this is a revisit.
    is_promising: bool = False  # Its template has been giving pages that are full of new text.
    robots_hop: RobotsHop | None = None  # A robots.txt has no row among the URLs, and has this instead.

    @property
    def url(self) -> str:
        return self.origin + self.target

    @property
    def needs_quota(self) -> bool:
        """Could it add to the number of pages?"""
        return self.purpose.may_be_page and self.previous not in _ADDS_NO_PAGE


_ADDS_NO_PAGE = (Outcome.FETCHED, Outcome.SITEMAP, Outcome.RESOURCE)


class Request(NamedTuple):
    """All that the client needs to know in order to make one request, politely."""

    url: str
    host: str
    domain: str  # The registered domain.
    site: str
    seed: str
    headers: Mapping[str, str]
    size_cap: Callable[[Response], int]  # How much of the body to read, given the headers.
    keeps_alive: bool = False
    keeps_cookies: bool = False
    is_own_site: bool = False  # The operator named it, so the gap at its address may be under a second.
    may_be_private: bool = False  # A seed spells out this very address, or `localhost`.
    has_seeded_port: bool = False  # A seed names its host and port. It is known only for a host with secrets.
    is_bare_seed: bool = False  # It is for a seed with no scheme, whose other spellings are yet to be tried.
    has_answered: bool = False  # Its origin has been reached before.
    may_be_canary: bool = False  # Its host would not mind a connection that only tests our network.
    # Its host has yet to give a page, and goes first among those that share an address.
    is_urgent: bool = False
    may_queue: bool = True  # There is memory to spare for waiting in a long line for a permit.
    budget_factor: int | None = None  # Of its domain, if it must keep to the domain's budget.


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


BUDGET_OF = "budget of "


class Line(NamedTuple):
    """The hosts that wait for something that they share."""

    key: str  # An address, or BUDGET_OF and a domain.
    hosts: int
    gap: float

    @property
    def seconds(self) -> float:
        return self.hosts * self.gap

    @property
    def is_budget(self) -> bool:
        return self.key.startswith(BUDGET_OF)


class Wait(NamedTuple):
    """The request that is next due."""

    due: float
    host: str
    gap: float
    why: str
    queued: int  # On that host.


class RobotsAnswer(NamedTuple):
    """What came of an origin's robots.txt, after any redirects."""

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
    def parse(cls, head: bytes) -> Response:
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

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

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


def digest(data: bytes) -> bytes:
    """SHA-1, which is what WARC tools expect."""
    return sha1(data, usedforsecurity=False).digest()


def media_type(content_type: str) -> str:
    """The type that a Content-Type names. It is empty if that names none."""
    named = content_type.partition(";")[0].partition(",")[0].strip(" \t\"'").lower()[:100]
    if sound := _MEDIA_TYPE.match(named):
        named = sound[0]
    return named if "/" in named and named not in _NO_TYPES else ""


class Body(Protocol):
    size: int

    def read(self) -> bytes: ...


class Excuse(Enum):
    """Why an attempt at a request does not count as one of its URL's tries."""

    NOT_SENT = auto()  # It may not be made yet, or not at all.
    ANOTHER_WAY = auto()  # No connection was made, but there is another address or TLS offer to try.
    NETWORK_DOWN = auto()
    # No connection was made, and nothing shows whether the host or our network is at fault.
    UNEXPLAINED = auto()
    INTERRUPTED = auto()  # The crawl was stopped, or the machine slept.


class Credentials(Enum):
    """What became of the secrets of a request's host."""

    SENT = auto()
    SENT_WITH_COOKIE = auto()  # Unlike a login, a cookie can lapse with no word of it from the server.
    # They were withheld:
    PUBLIC_HTTP = auto()
    PROXIED_HTTP = auto()
    OTHER_PORT = auto()


@dataclass(slots=True)
class Fetch:
    """One request and what came of it. A body that was cut short has a response and a failure."""

    url: str
    body: Body
    started: float = 0.0
    ended: float = 0.0
    address: str | None = None  # Where it was sent.
    response: Response | None = None
    failure: Failure | None = None
    sent_cookie: bool = False
    addresses: Sequence[str] = ()  # All of the host's that may be used, with the one to be used first.
    is_allowed: bool = False  # That one is in `network.allow`.
    excuse: Excuse | None = None
    retry_at: float = 0.0  # With an excuse: the earliest time for the next attempt.
    credentials: Credentials | None = None  # None if its host has no secrets.


class Form(Enum):
    """What a body turned out to be."""

    PAGE = auto()
    SITEMAP = auto()
    INDEX = auto()  # Of sitemaps.
    FILE = auto()
    WALL = auto()  # A bot check or a consent wall.
    EMPTY = auto()
    UNWANTED = auto()
    DAMAGED = auto()  # Its compression cannot be undone.
    UNREAD = auto()  # The parser failed, or ran out of time or memory.


class ParsePlan(NamedTuple):
    """What a body is wanted as. Wanted as nothing, it is read only to see whether it is a wall."""

    as_page: bool = False
    as_sitemap: bool = False  # This is tried first.
    as_file: int = 0  # Up to so many bytes of it, inflated.
    takes_part: bool = False  # If its compression is damaged, what comes before the damage will do.
    as_requisite: bool = False


class Novelty(NamedTuple):
    """The text of a page that its parser had not seen on that site. A parser forgets, so it may be too much."""

    lines: Sequence[tuple[int, int]]  # The hash and the length of the longest such lines.
    more: int  # The length of all the rest.
    besides: int  # The length of what else is new: teasers of other pages, the words of links, URLs of media.
    digest: int | None  # Of all its text, if it has any.
    may_be_copy: bool
    has_new_links: bool  # No earlier page had the same list of them.
    is_stale: bool  # Nothing in it is new, unless it be clocks and tokens.

    @property
    def is_repeat(self) -> bool:
        return self.digest is not None and self.is_stale and not self.has_new_links


class Document(NamedTuple):
    """All that a crawl wants from a body."""

    form: Form
    detail: str | None = None
    size: int = 0  # Inflated.
    media_type: str | None = None  # What it is, whatever it was sent as.
    outlinks: Sequence[Outlinks] = ()  # With no `via`, `seed` or `depth` as yet.
    moved_to: str | None = None  # By a prompt meta refresh.
    title: str | None = None
    language: str | None = None
    canonical: str | None = None
    noindex: bool = False
    nofollow: bool = False
    reserved: Sequence[str] = ()  # What its markup reserves against mining and training.
    graph: bytes | None = None  # If the body will not be kept: its links, a JSON array to a line.
    capped_at: int | None = None  # How much of the body fills the size cap, if it is more than that.
    is_part: bool = False  # Its compression broke off.
    to_render: bool = False
    novelty: Novelty | None = None  # If it was asked for, and the page is text that needs no rendering.
    shortfall: Shortfall = Shortfall.NONE
    fingerprint: bytes | None = None  # Of its content, if it was to be compared with an earlier version.
    earlier_fingerprint: bytes | None = (
        None  # Of that version, if its body was given too. It outranks a stored one.
    )
    next_pages: Sequence[str] = ()  # If it was to be compared, and may be a list: where that goes on.
    file: bytes = b""  # If it was wanted as a file.
    has_checksum: bool = False  # The file was compressed and inflated to its end, so none of it is missing.


class Step(Enum):
    """What the frontier is to do with a URL after a fetch."""

    FINISH = auto()  # It gets its outcome, and leaves the queue.
    RETRY = auto()  # It uses up a try, and goes to the back of its band.
    RESPELL = auto()  # The server wants another spelling of the same URL.
    HOLD_ORIGIN = auto()  # No URL of its origin can be fetched.
    # These are for revisits:
    CONFIRM = auto()  # The version that we hold is still current.
    POSTPONE = auto()  # The fetch told us nothing, so the version that we hold stands.
    ASK_OUTRIGHT = auto()  # A 304 will not do. It is asked for again, with no condition.


class Service(Enum):
    """How an origin treated a request."""

    SERVED = auto()
    REFUSED = auto()
    FAILED = auto()


class HostReport(NamedTuple):
    """What a fetch says about its host."""

    service: Service
    is_strained: bool | None = False  # None if it says nothing either way.
    retry_after: float | None = None
    trouble: str | None = None  # In words, unless it served us.


class Result(NamedTuple):
    """The judgement of one fetch: everything that the frontier is to write."""

    outcome: Outcome
    detail: str | None = None
    step: Step = Step.FINISH
    keeps_body: bool = False  # In the archive.
    payload: bytes = b""  # The body, as far as it counts.
    truncated: str | None = None  # WARC's word for why.
    document: Document | None = None
    outlinks: Sequence[Outlinks] = ()
    moved_to: str | None = None  # Where the seeds that had ended at this URL now lead.
    reserved: str | None = None
    shortfall: Shortfall = Shortfall.NONE
    has_changed: bool = False  # Since the version that we hold.
    url_outcome: Outcome | None = None  # The URL's, where that is not its request's.
    cookie_loop: Sequence[str] = ()  # The URLs of a loop of redirects that its domain's cookies may end.
    # A known redirect that must be asked for again, for the cookie that it sets.
    revisit_first: str | None = None
    robots: RobotsHop | tuple[RobotsAnswer, ...] | None = None  # For a robots.txt: the next hop, or the end.
    host: HostReport = HostReport(Service.SERVED)
    is_locked_out: bool = False  # Its host has secrets, and the answer seems one for a stranger.


class File(NamedTuple):
    """What a URL gave once its redirects had been followed, inflated."""

    status: int
    headers: Mapping[str, str]
    body: bytes
