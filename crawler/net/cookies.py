"""The cookies of the few domains whose redirects loop without them. They are never written anywhere."""

from aiohttp import CookieJar
from yarl import URL

from crawler.cache import Cache

_MOST_JARS = 5000
_MOST_COOKIES = 30
_LONGEST_COOKIE = 4096


class Jars:
    """Owns a jar for each such registered domain, so that no cookie can reach another."""

    def __init__(self) -> None:
        self._jars: Cache[str, CookieJar] = Cache(_MOST_JARS)

    def keep(self, domain: str, url: str, lines: list[str]) -> None:
        """Take in the Set-Cookie lines of a response from `url`."""
        jar = self._jars.get(domain)
        if jar is None or len(jar) > _MOST_COOKIES:  # A site that floods its jar has to begin again.
            self._jars.drop(domain)
            jar = self._jars.put(domain, CookieJar(unsafe=True, quote_cookie=False))
        sound = [
            line for line in lines if len(line) <= _LONGEST_COOKIE and line.isascii() and line.isprintable()
        ]
        jar.update_cookies_from_headers(sound[:_MOST_COOKIES], URL(url, encoded=True))

    def header(self, domain: str, url: str) -> str:
        """The Cookie header for a request, which is empty if there is nothing to send."""
        jar = self._jars.get(domain)
        cookies = jar.filter_cookies(URL(url, encoded=True)).values() if jar is not None else ()
        return "; ".join(f"{cookie.key}={cookie.coded_value}" for cookie in cookies)
