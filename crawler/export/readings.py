"""What a child in the sandbox makes of a page's record."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum
from itertools import chain
from typing import NamedTuple

from crawler.extract import decoding, documents, embeds, shells
from crawler.extract.inflate import CodingError
from crawler.extract.options import Job, Options
from crawler.extract.text import visible_text
from crawler.sandbox.tasks import Mode
from crawler.store import records
from crawler.store.records import Record

Found = tuple[str, str, bool]  # A link's target, its anchor, and whether it is nofollow.
_PLAIN = ("text/plain", "text/markdown")


class Lack(Enum):
    BODY = "only its links were kept"
    PDF_READER = "the library that reads PDFs is not installed"


type Reader[T] = Callable[[Options, str, Record, bool], T | Lack]


def prepare() -> None:
    """Unpickling this function imports the module, which is all that a new child needs."""


def read[T](reader: Reader[T], options: Options, url: str, member: bytes, mode: Mode) -> T | Lack | None:
    try:
        return reader(options, url, records.decode(member), mode.streaming)
    except records.Damaged, CodingError:
        return None


class Decoded(NamedTuple):
    job: Job
    media_type: str
    encoding: str = "utf-8"
    text: bytes = b""  # Empty unless it is HTML or plain text.

    @property
    def is_html(self) -> bool:
        return decoding.is_html(self.media_type)


def decoded(options: Options, url: str, record: Record) -> Decoded:
    response = record.response
    assert response is not None
    job = Job.of(url, response)
    if not decoding.is_html(response.media_type) and response.media_type not in _PLAIN:
        return Decoded(job, response.media_type)
    data = record.inflated(options.max_size).data
    kind = decoding.true_type(job.content_type, data)
    if decoding.is_html(kind):
        return Decoded(job, kind, *decoding.as_html(data, job.content_type, url))
    return (
        Decoded(job, kind, *decoding.as_utf8(data, job.content_type, url))
        if kind in _PLAIN
        else Decoded(job, kind)
    )


def links(options: Options, url: str, record: Record, streaming: bool) -> list[Found]:
    """All but those to the page itself."""
    if record.response is None:
        found: Iterable[Found] = record.links()
    elif (it := decoded(options, url, record)).is_html:
        page, parsed = documents.parse(options, it.job, it.encoding, it.text, streaming=streaming, graph=True)
        found = page.links(parsed.plain)
    else:
        return []
    return [link for link in found if link[0] != url]


def requisites(options: Options, url: str, record: Record, streaming: bool) -> list[str]:
    """The files that a page, a stylesheet or a script names."""
    if record.response is None:
        return []
    if not (it := decoded(options, url, record)).is_html:
        return list(documents.named_in_file(options, it.job, record.inflated(options.max_size).data))
    options = options._replace(requisites=True)
    page, parsed = documents.parse(options, it.job, it.encoding, it.text, streaming=streaming, graph=False)
    return list(page.files(chain(embeds.needed(parsed.needing), embeds.embedded(parsed.needing))))


def directives(options: Options, url: str, record: Record, streaming: bool) -> list[str] | Lack:
    if record.response is None:
        return Lack.BODY
    it = decoded(options, url, record)
    html = it.text if it.is_html else b""
    return sorted(
        documents.parse(options, it.job, it.encoding, html, streaming=streaming, graph=False)[0].directives
    )


def needs_rendering(options: Options, url: str, record: Record, streaming: bool) -> bool:
    if record.response is None:
        return False
    it = decoded(options, url, record)
    return it.is_html and shells.needs_rendering(it.text)


def searchable(options: Options, url: str, record: Record, streaming: bool) -> str | Lack:
    """All the text that a visitor sees."""
    if record.response is None:
        return Lack.BODY
    it = decoded(options, url, record)
    if it.media_type == "application/pdf" and not streaming:  # One that cannot be read is still listed.
        from crawler.content import pdf

        with suppress(ImportError, pdf.Unreadable):
            return pdf.read(record.inflated(options.max_size).data)[0]
    return visible_text(it.text) if it.is_html else it.text.decode(errors="replace")
