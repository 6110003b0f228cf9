"""URLs: resolved as a browser resolves them, then cleaned of what only tracks the visitor."""

import re
import struct
from collections.abc import Collection, Iterable, Sequence
from hashlib import blake2b
from string import ascii_letters, digits
from urllib.parse import quote
from zlib import crc32

from ada_url import join_url

from crawler.model import LONGEST_URL

_LONGEST_AUTHORITY = 253 + len(".:65535")
_HASHER = blake2b(digest_size=7)
_FOLDER_BYTES = [bytes([number ^ 0x80]) for number in range(256)]
_ASCII = "".join(map(chr, range(128)))
_UNRESERVED = frozenset(ascii_letters + digits + "-._~")
_PLAIN = r"-A-Za-z0-9._~:/?#\[\]@!&()+,;="
_ODD = re.compile(f"[^{_PLAIN}]")  # One class is searched several times faster than an alternation.
_PLAIN_BYTES = _ODD.sub("", _ASCII).encode()
_RESPELT = re.compile(f"%[0-9A-Fa-f]{{2}}|[^{_PLAIN}%]")

_PATH_SESSION = re.compile(r";(?:jsessionid|phpsessid)=[^/?;]*", re.I)
_TRACKING = re.compile(
    r"""(?: utm_\w+ | [dgy]clid | gclsrc | [gw]braid | fbclid | msclkid | ttclid | twclid | igshid | srsltid
          | mc_[ce]id | mkt_tok | _ga | _gl | _hsenc | _hsmi
        ) (?:=|$)""",
    re.I | re.X,
)
_SESSION = re.compile(r"(?:phpsessid|jsessionid|aspsessionid\w*|oscsid|zenid|cftoken)(?:=|$)", re.I)
# These names also number stories and conference talks, so it takes more than the name to make one a session.
_MAYBE_SESSION = re.compile(r"(?:sid|sessid|session_?id)=[0-9a-z]{26,}$|cfid=", re.I)
_PHPBB = re.compile(r"/(?:viewtopic|viewforum|memberlist|ucp|posting|faq)\.php\?|[?&][tf]=\d{1,7}&sid=")

# Most links are like these, which a URL parser would leave just as they are, at five times the cost.
_CANONICAL_LINK = re.compile(
    r"""(?: (https?:)? (//(?:[a-z0-9-]{1,50}\.){1,4}[a-z]{2,20}) | (?!//) )
        (/[\w~,=+:@/.-]{0,2000} (?:\?[\w~,=+:@/.&%-]{0,2000})?) (?:\#.*)?""",
    re.A | re.X,
)


def absolute(href: str, base: str, encoding: str = "utf-8") -> str | None:
    """The http(s) URL that `href` names, without fragment or credentials (WHATWG URL Standard)."""
    if "?" in href and not href.isascii() and not encoding.startswith("utf"):
        href = _encode_query(href, encoding)
    try:
        url = join_url(base, href).partition("#")[0]
    except ValueError:
        return None
    if not url.startswith(("https://", "http://")):
        return None
    if "@" in url or len(url) > _LONGEST_AUTHORITY:
        scheme, _, authority, rest = url.split("/", 3)
        authority = authority.rpartition("@")[2]
        if len(authority) > _LONGEST_AUTHORITY:
            return None
        # Enough of an endless URL is kept to name it, and to put it over any length limit.
        url = f"{scheme}//{authority}/{rest}"[: LONGEST_URL + 1]
    return url


def resolve(href: str, base: str, encoding: str = "utf-8", session_ids: Collection[str] = ()) -> str | None:
    """The URL that we queue for a link: absolute, and without tracking or session parameters.

    `session_ids` are the values of the session cookies that came with the page, whatever links call them.
    """
    url = absolute(href, base, encoding)
    return _cleaned(url, session_ids) if url and ("?" in url or ";" in url) else url


def _cleaned(url: str, session_ids: Collection[str]) -> str:
    path, mark, query = url.partition("?")
    parameters = query.split("&")
    kept = [each for each in parameters if not (_TRACKING.match(each) or _SESSION.match(each))]
    if session_ids:
        kept = [each for each in kept if each.partition("=")[2] not in session_ids]
    if any(map(_MAYBE_SESSION.match, kept)) and (_PHPBB.search(url) or any(map(_SESSION.match, parameters))):
        kept = [each for each in kept if not _MAYBE_SESSION.match(each)]
    return _PATH_SESSION.sub("", path) + (mark + "&".join(kept) if kept else "")


def resolve_all(hrefs: Iterable[str], base: str, encoding: str, session_ids: Collection[str]) -> list[str]:
    """As `resolve`, for a page's links. Those that name no http(s) URL are left out."""
    is_usual = absolute(base, base) == base
    origin, scheme = (split(base)[0], base[: base.index("/")]) if is_usual else ("", "")
    found = []
    for href in hrefs:
        if is_usual and (link := _CANONICAL_LINK.fullmatch(href)) and "/." not in href and "xn--" not in href:
            its_scheme, authority, target = link.groups()
            plain = f"{its_scheme or scheme}{authority}{target}" if authority else origin + target
            found.append(_cleaned(plain, session_ids) if "?" in target else plain)
        elif url := resolve(href, base, encoding, session_ids):
            found.append(url)
    return found


def _encode_query(href: str, encoding: str) -> str:
    """A browser escapes the path as UTF-8, but the query in the page's own encoding."""
    path, mark, query = href.partition("#")[0].partition("?")

    def escape(run: re.Match[str]) -> str:
        return quote(run[0].encode(encoding, "xmlcharrefreplace"), safe="")

    return path + mark + re.sub(r"[^\0-\x7f]+", escape, query)


def from_header(value: bytes) -> str:
    """A URL that came in a header or a robots.txt, whose bytes are escaped as they are."""
    return quote(value, safe=_ASCII)


def split(url: str) -> tuple[str, str]:
    """A canonical URL's origin, and its target: the path and query."""
    slash = url.index("/", 8)
    return url[:slash], url[slash:]


def endpoint(origin: str) -> tuple[str, int]:
    """An origin's host and port. `example.org.` is the host `example.org`."""
    scheme, _, authority = origin.partition("://")
    host, colon, port = authority.rpartition(":")
    if not colon or authority.endswith("]"):
        host, port = authority, "443" if scheme == "https" else "80"
    return host.strip("[]").removesuffix("."), int(port)


def host_of(url: str) -> str:
    """The host of a canonical URL or of an origin."""
    host = url.split("/", 3)[2]
    return endpoint("://" + host)[0] if ":" in host else host.removesuffix(".")


def respell(text: str) -> str:
    """One spelling for all that mean the same (RFC 3986, 6.2.2). For comparing, never for sending."""
    return _RESPELT.sub(_respell, text) if _ODD.search(text) else text


def same(url: str, other: str) -> bool:
    return respell(url) == respell(other)


def _respell(match: re.Match[str]) -> str:
    found = match[0]
    if len(found) == 1:
        return quote(found, safe="")
    character = chr(int(found[1:], 16))
    return character if character in _UNRESERVED else found.upper()


def url_key(target: str) -> int:
    """64 bits that stand for a target within its origin.

    The first 8 are its folder's, so that the links of one page are near each other in the seen set.
    """
    return url_keys([target])[0]


def url_keys(targets: Sequence[str]) -> list[int]:
    """As `url_key`, and faster for many. Most have nothing to respell, which one search shows."""
    if "".join(targets).encode().translate(None, _PLAIN_BYTES):
        targets = list(map(respell, targets))
    parts: list[bytes] = []
    new_hasher = _HASHER.copy  # Setting one up takes longer than the hashing.
    for spelt in map(str.encode, targets):
        hasher = new_hasher()
        hasher.update(spelt)
        path = spelt.partition(b"?")[0]
        parts += _FOLDER_BYTES[crc32(path.rpartition(b"/")[0]) & 0xFF], hasher.digest()
    return list(struct.unpack(f">{len(targets)}q", b"".join(parts)))
