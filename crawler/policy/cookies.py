"""What a response's cookies say. Amble sends none, unless a site's redirects loop for want of one."""

import re

from crawler.model import Response

_SESSION_COOKIE = re.compile(r"^[^=;\n]*(?:sess|sid\b)[^=;\n]*=([\w-]{16,})", re.I | re.M | re.A)


def set_by(response: Response) -> list[str]:
    """Its Set-Cookie lines."""
    return response.header(b"set-cookie").split("\n") if b"set-cookie" in response.fields else []


def session_ids(response: Response) -> list[str]:
    """The values of its session cookies. A site that doubts our cookies repeats these in its links."""
    return _SESSION_COOKIE.findall(response.header(b"set-cookie")) if b"set-cookie" in response.fields else []
