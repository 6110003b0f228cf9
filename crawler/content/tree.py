"""The tree that the rest of this package reads. Its library also writes Markdown, and reads JSON-LD."""

from turbohtml import Document, parse


def of(html: bytes) -> Document:
    """`html` is UTF-8."""
    return parse(html.decode(errors="replace"), positions=False)
