"""What the frontier knows that bears on the judgement of a fetch."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from crawler.policy.freshness import Habit


class Version(NamedTuple):
    """The request whose answer stands for a URL."""

    request: int
    url: str
    started: float
    received: int
    truncated: str | None
    digest: bytes | None
    fingerprint: bytes | None
    reserved: str | None
    outcome: str  # As it was judged. Rendering may since have made the URL `noindex`.


class History(NamedTuple):
    """What is known of a URL that is being revisited."""

    checked: float
    outcome: str
    detail: str | None
    etag: str | None
    last_modified: str | None
    is_rendered: bool
    is_doubted: bool  # It was checked under other settings, of which a 304 would know nothing.
    claim: str | None  # A `lastmod` by which it has changed since it was checked.
    version: Version
    habit: Habit
    is_archived: bool = False  # Its body is in a sound record, or in a file that has been moved away.
    record: bytes | None = None  # That record, if it is at hand.
    record_id: str | None = None
    reserved_in_record: Collection[str] = ()  # By that record's headers.


class KnownHop(NamedTuple):
    """A URL that a redirect leads to or through."""

    outcome: str | None  # None if it is yet to be fetched.
    detail: str | None = None
    sets_cookie: bool = False


class Context(NamedTuple):
    history: History | None = None
    is_in_scope: bool = True  # As a page, whatever its purpose.
    keeps_cookies: bool = False
    site_reservations: Collection[str] = ()
    # For a redirect: its target and those beyond, as far as they are known.
    onward: Mapping[str, KnownHop] = {}
