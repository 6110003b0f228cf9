"""What a parser process is told: once for the crawl, and then for each document."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from crawler.model import ParsePlan, Response
from crawler.policy import cookies

AS_PAGE = ParsePlan(as_page=True)


class Options(NamedTuple):
    """The settings that reading depends on."""

    tokens: Sequence[str]
    types: Sequence[str]
    max_size: int
    keep_bodies: bool = True
    keep_noindex: bool = False
    families: frozenset[str] = frozenset()  # Of the media to find: image, video, audio.
    requisites: bool = False
    news: bool = False
    render: str = "off"
    scores_links: bool = False  # Each is then reported every time, with its anchor.
    focus: Sequence[str] = ()
    compares: bool = False  # Some jobs will ask for content fingerprints.

    def keeps(self, noindex: bool) -> bool:
        return self.keep_bodies and (self.keep_noindex or not noindex)


class Job(NamedTuple):
    """One document, less its body."""

    url: str
    reading: ParsePlan = AS_PAGE
    content_type: str = "text/html"
    content_encoding: str = ""
    robots_tag: str = ""
    refresh: str = ""
    partial: bool = False  # The body was cut short.
    session_ids: Collection[str] = ()  # The values of the session cookies that came with it.
    depth: int = 0  # Given only near a limit on depth. A link is then reported again at each new depth.
    wants_novelty: bool = False
    compare: bool = False  # Its content fingerprint is wanted.
    earlier: tuple[Job, bytes] | None = None  # And so is that of this earlier version and its body.

    @classmethod
    def of(cls, url: str, response: Response, reading: ParsePlan = AS_PAGE) -> Job:
        header = response.header
        return cls(
            url,
            reading,
            response.content_type,
            header(b"content-encoding"),
            header(b"x-robots-tag"),
            header(b"refresh"),
            response.truncated is not None,
            cookies.session_ids(response),
        )
