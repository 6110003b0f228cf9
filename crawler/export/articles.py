"""What a child in the sandbox makes of a page for the text export.

The extractors are imported where they are used: they bring numpy, which only the child has any need of.
"""

from contextlib import suppress
from hashlib import blake2b
from importlib import import_module
from typing import NamedTuple

from crawler.content import metadata, tree
from crawler.content.fields import Field
from crawler.content.metadata import Metadata
from crawler.export.readings import Lack, decoded
from crawler.extract.options import Options
from crawler.extract.text import visible_text
from crawler.store.records import Record


class Wanted(NamedTuple):
    markdown: bool = False
    fields: tuple[Field, ...] = ()


class Article(NamedTuple):
    text: str  # Markdown, if that is wanted. The three that follow are of the plain text all the same.
    language: str | None
    digest: bytes
    signature: bytes | None
    page_type: str
    about: Metadata
    fields: tuple[str | None, ...]


class _Parts(NamedTuple):
    plain: str
    about: Metadata = Metadata()
    page_type: str = "content"
    markdown: str | None = None
    fields: tuple[str | None, ...] = ()


def prepare() -> None:
    """Load every library and model now, so that none counts against a page's time and memory."""
    with suppress(ImportError):
        import_module("pypdfium2")
    wanted = Wanted(markdown=True)
    _article(_of_html(b"<p>" + b"This is a page. " * 20, "https://example.org/", frozenset(), wanted), wanted)


def blocks(options: Options, url: str, record: Record, streaming: bool) -> frozenset[int] | None:
    """The hashes from which a site's furniture is found. None if the page has no tree."""
    from crawler.content import furniture

    if streaming or record.response is None or not (it := decoded(options, url, record)).is_html:
        return None
    return furniture.hashes(tree.of(it.text))


def read(
    wanted: Wanted, furniture: frozenset[int], options: Options, url: str, record: Record, streaming: bool
) -> Article | Lack | None:
    """None if it is damaged."""
    if record.response is None:
        return Lack.BODY
    it = decoded(options, url, record)
    parts: _Parts | Lack | None
    if it.media_type == "application/pdf":
        parts = _of_pdf(record.inflated(options.max_size).data)
    elif not it.is_html:
        parts = _Parts(it.text.decode(errors="replace"))
    elif streaming:
        parts = _Parts(visible_text(it.text), page_type="other")
    else:
        parts = _of_html(it.text, url, furniture, wanted)
    return _article(parts, wanted) if isinstance(parts, _Parts) else parts


def _of_html(html: bytes, url: str, furniture: frozenset[int], wanted: Wanted) -> _Parts:
    from crawler.content import main

    document = tree.of(html)
    about = metadata.of(document, url)
    fields = tuple(field.value(document, url) for field in wanted.fields)
    content = main.extract(document, url, furniture, markdown=wanted.markdown)  # Last, for it prunes the tree.
    if not content.text.strip():
        return _Parts(visible_text(html), about, "other", None, fields)
    return _Parts(content.text, about, content.page_type, content.markdown, fields)


def _of_pdf(data: bytes) -> _Parts | Lack | None:
    try:
        import_module("pypdfium2")
    except ImportError:
        return Lack.PDF_READER
    from crawler.content import pdf

    try:
        return _Parts(*pdf.read(data))
    except pdf.Unreadable:
        return None


def _article(parts: _Parts, wanted: Wanted) -> Article:
    from crawler.content import language, minhash

    plain = parts.plain.strip()
    return Article(
        text=plain and ((parts.markdown or "").strip("\n") or plain),
        language=language.detect(plain) if plain else None,
        digest=blake2b(plain.encode(errors="replace"), digest_size=16).digest(),
        signature=minhash.signature(plain),
        page_type=parts.page_type,
        about=parts.about,
        fields=parts.fields or (None,) * len(wanted.fields),
    )
