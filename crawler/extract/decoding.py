"""What a body really is, and its text as the parsers want it."""

import re
from codecs import BOM_UTF8

from w3lib.encoding import html_encoding, html_to_unicode, read_bom

from crawler.model import media_type
from crawler.policy import media

_SIGNATURES = {
    "application/pdf": rb"%PDF-\d",
    "application/postscript": rb"%!PS-Adobe",
    "application/rtf": rb"\{\\rtf1",
    "application/zip": rb"PK\x03\x04",
    "application/gzip": rb"\x1f\x8b\x08",
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "video/mp4": rb"\0...ftyp(?:mp4|iso)",
    "video/webm": rb"\x1a\x45\xdf\xa3",
    "audio/mpeg": rb"ID3[\2-\4]\0",
}
_SIGNATURE = re.compile(b"|".join(b"(%s)" % pattern for pattern in _SIGNATURES.values()), re.S)
_BINARY_BYTE = re.compile(rb"[\0-\x08\x0b\x0e-\x1a\x1c-\x1f]")  # As in the MIME Sniffing Standard.
_SAMPLE = 1024
# A script's warning may come first. Readers accept that, so we go by what follows: binary bytes, or an object.
_PDF_AFTER_NOISE = re.compile(rb"%PDF-\d\.\d\s+(?:%[\x80-\xff]|\d+ \d+ obj|[^\n]{0,99}[\0-\x08])")
_XHTML = re.compile(rb"<\?xml|xhtml", re.I)
# In HTML, `<script/>` opens a script that takes in the rest of the page.
_SELF_CLOSED = re.compile(
    rb"<(script|style|title|textarea|iframe|noscript|noframes|template)(\s(?:[^<>\"]|\"[^<\"]*\")*|)/>"
)
_HEAD = 8000


def true_type(content_type: str, data: bytes) -> str:
    """The media type of a body. A server's word stands, unless it calls a binary file text or names no type."""
    stated = media_type(content_type)
    if stated and stated not in media.HTML and stated != "text/plain":
        return stated
    if signature := _SIGNATURE.match(data):
        return list(_SIGNATURES)[(signature.lastindex or 1) - 1]
    sample = data[:_SAMPLE]
    if b"%PDF-" in sample and _PDF_AFTER_NOISE.search(data, 0, 2 * _SAMPLE):
        return "application/pdf"
    if sample.lstrip()[:1] == b"<" or read_bom(sample)[0] or "utf-16" in content_type.lower():
        return stated
    return "application/octet-stream" if len(_BINARY_BYTE.findall(sample)) > 2 + len(sample) / 30 else stated


def is_html(media_type: str) -> bool:
    """A document of no stated type is taken for HTML, as a browser would take it."""
    return not media_type or media_type in media.HTML


def as_utf8(data: bytes, content_type: str, url: str) -> tuple[str, bytes]:
    """A document's encoding, and its text in UTF-8."""
    # w3lib's search for a charset crashes on a page that breaks off at exactly this point.
    whole = data + b" " if data[-5:].lower() == b"<meta" else data
    encoding = html_encoding(content_type, whole, url=url)
    if encoding == "utf-8":
        return encoding, data.removeprefix(BOM_UTF8)
    return encoding, html_to_unicode(f"text/html; charset={encoding}", whole)[1].encode()


def as_html(data: bytes, content_type: str, url: str) -> tuple[str, bytes]:
    """A page's encoding, and its markup in UTF-8, in a form that an HTML parser reads as it was meant."""
    encoding, html = as_utf8(data, content_type, url)
    # Sent as HTML, such a page breaks in a browser too. That is rare, so only its start is searched for the
    # habit.
    if "xhtml" in content_type.lower() or (_XHTML.search(html, 0, 300) and _SELF_CLOSED.search(html, 0, _HEAD)):
        html = _SELF_CLOSED.sub(rb"<\1\2></\1>", html)
    return encoding, html
