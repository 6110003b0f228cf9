"""What a child in the sandbox makes of a page's record. This is all that it imports of the package."""

import json
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, TypeVar

from isal import isal_zlib

from crawler.extract import documents, text
from crawler.extract.documents import Job, Options
from crawler.extract.inflate import CodingError, inflate
from crawler.model import media_type
from crawler.store import warc

T = TypeVar("T")
Found = tuple[str, str, bool]  # A link's target, its anchor, and whether it is nofollow.


class Lack(Enum):
    BODY = "only its links were kept"


Reading = Callable[[Options, str, warc.Stored, bool], T | Lack]


def read(reading: Reading[T], options: Options, url: str, member: bytes, *, streaming: bool) -> T | Lack | None:
    try:
        return reading(options, url, warc.parse(member), streaming)
    except (isal_zlib.error, CodingError):  # type: ignore[misc]  # The file is damaged.
        return None


def _decoded(options: Options, job: Job, body: bytes) -> tuple[str, bytes]:
    data = inflate(body, job.content_encoding, options.max_size, partial=job.partial).data
    return documents.as_utf8(data, job.content_type, job.url)


def links(options: Options, url: str, stored: warc.Stored, streaming: bool) -> list[Found]:
    """All but those to the page itself."""
    if stored.response is None:
        found: Iterable[Any] = map(tuple, json.loads(b"[%s]" % b",".join(stored.body.splitlines())))
    elif documents.is_html((job := Job.of(url, stored.response)).content_type):
        encoding, html = _decoded(options, job, stored.body)
        page, parsed = documents.parse(options, job, encoding, html, streaming=streaming, graph=True)
        found = page.links(parsed.plain, parsed.texts)
    else:
        return []
    return [link for link in found if link[0] != url]


def directives(options: Options, url: str, stored: warc.Stored, streaming: bool) -> list[str] | Lack:
    if stored.response is None:
        return Lack.BODY
    job = Job.of(url, stored.response)
    encoding, html = (
        _decoded(options, job, stored.body) if documents.is_html(job.content_type) else ("utf-8", b"")
    )
    return sorted(documents.parse(options, job, encoding, html, streaming=streaming, graph=False)[0].directives)


def main_text(options: Options, url: str, stored: warc.Stored, streaming: bool) -> str | Lack:
    if stored.response is None:
        return Lack.BODY
    job = Job.of(url, stored.response)
    if documents.is_html(job.content_type):
        return (text.visible_text if streaming else text.main_text)(_decoded(options, job, stored.body)[1])
    if media_type(job.content_type) in ("text/plain", "text/markdown"):
        return _decoded(options, job, stored.body)[1].decode(errors="replace").strip()
    return ""


def needs_rendering(options: Options, url: str, stored: warc.Stored, streaming: bool) -> bool:
    if stored.response is None or not documents.is_html((job := Job.of(url, stored.response)).content_type):
        return False
    return text.needs_rendering(_decoded(options, job, stored.body)[1])
