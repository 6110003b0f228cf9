"""What a response's cookies say. Amble returns none, unless a site's redirects loop for want of one."""

import re

from crawler.model import Response

_SESSION_COOKIE = re.compile(r"^[^=;\n]*(?:sess|sid\b)[^=;\n]*=([\w-]{16,})", re.I | re.M | re.A)


def set_by(response: Response) -> list[str]:
    """Its Set-Cookie lines."""
    return response.header(b"set-cookie").split("\n") if b"set-cookie" in response.fields else []


def joined(given: str, kept: str) -> str:
    """One Cookie header from the operator's and the jar's. The jar's value for a name is the newer."""
    newer = {pair.partition("=")[0] for pair in kept.split("; ")}
    pairs = (pair.strip() for pair in given.split(";"))
    return "; ".join([*(pair for pair in pairs if pair and pair.partition("=")[0] not in newer), kept])


def session_ids(response: Response) -> list[str]:
    """The values of its session cookies. A site that doubts our cookies repeats these in its links."""
    return _SESSION_COOKIE.findall(response.header(b"set-cookie")) if b"set-cookie" in response.fields else []
