"""What a child in the sandbox makes of a page's record. This is all that it imports of the package."""

import json
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, NamedTuple, TypeVar

from crawler.extract import decoding, documents, text
from crawler.extract.documents import Job, Options
from crawler.extract.inflate import CodingError, inflate
from crawler.model import Response
from crawler.sandbox.tasks import Mode
from crawler.store import warc

T = TypeVar("T")
Found = tuple[str, str, bool]  # A link's target, its anchor, and whether it is nofollow.
_PLAIN = ("text/plain", "text/markdown")


class Lack(Enum):
    BODY = "only its links were kept"


Reading = Callable[[Options, str, warc.Stored, bool], T | Lack]


def prepare() -> None:
    """Unpickling this function imports the module, which is all that a new child needs."""


def read(reading: Reading[T], options: Options, url: str, member: bytes, mode: Mode) -> T | Lack | None:
    try:
        return reading(options, url, warc.parse(member), mode.streaming)
    except (warc.Damaged, CodingError):
        return None


class _Decoded(NamedTuple):
    job: Job
    media_type: str
    encoding: str = "utf-8"
    text: bytes = b""  # Empty unless it is HTML or plain text.

    @property
    def is_html(self) -> bool:
        return decoding.is_html(self.media_type)


def _decoded(options: Options, url: str, response: Response, body: bytes) -> _Decoded:
    job = Job.of(url, response)
    if not decoding.is_html(response.media_type) and response.media_type not in _PLAIN:
        return _Decoded(job, response.media_type)
    data = inflate(body, job.content_encoding, options.max_size, partial=job.partial).data
    kind = decoding.true_type(job.content_type, data)
    if decoding.is_html(kind):
        return _Decoded(job, kind, *decoding.as_html(data, job.content_type, url))
    return (
        _Decoded(job, kind, *decoding.as_utf8(data, job.content_type, url))
        if kind in _PLAIN
        else _Decoded(job, kind)
    )


def links(options: Options, url: str, stored: warc.Stored, streaming: bool) -> list[Found]:
    """All but those to the page itself."""
    if stored.response is None:
        found: Iterable[Any] = map(tuple, json.loads(b"[%s]" % b",".join(stored.body.splitlines())))
    elif (it := _decoded(options, url, stored.response, stored.body)).is_html:
        page, parsed = documents.parse(options, it.job, it.encoding, it.text, streaming=streaming, graph=True)
        found = page.links(parsed.plain)
    else:
        return []
    return [link for link in found if link[0] != url]


def directives(options: Options, url: str, stored: warc.Stored, streaming: bool) -> list[str] | Lack:
    if stored.response is None:
        return Lack.BODY
    it = _decoded(options, url, stored.response, stored.body)
    html = it.text if it.is_html else b""
    return sorted(
        documents.parse(options, it.job, it.encoding, html, streaming=streaming, graph=False)[0].directives
    )


def main_text(options: Options, url: str, stored: warc.Stored, streaming: bool) -> str | Lack:
    if stored.response is None:
        return Lack.BODY
    it = _decoded(options, url, stored.response, stored.body)
    if it.is_html:
        return (text.visible_text if streaming else text.main_text)(it.text)
    return it.text.decode(errors="replace").strip()


def needs_rendering(options: Options, url: str, stored: warc.Stored, streaming: bool) -> bool:
    if stored.response is None:
        return False
    it = _decoded(options, url, stored.response, stored.body)
    return it.is_html and text.needs_rendering(it.text)
