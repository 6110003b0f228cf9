"""The ranges that a crawler's operator publishes, from a file or a URL."""

import tempfile
from contextlib import aclosing, closing
from pathlib import Path

from w3lib.encoding import html_to_unicode

from crawler import clock
from crawler.config.settings import Settings
from crawler.errors import CrawlError, UsageError
from crawler.extract import files
from crawler.extract.inflate import CodingError, inflate
from crawler.identity import ranges
from crawler.model import Failure, Fetch, Response
from crawler.net.body import Body, Budget
from crawler.net.dns import Resolver
from crawler.net.fetch import Fetcher
from crawler.policy import answers, domains, urls
from crawler.policy.addresses import Access, Guard

_MOST_REDIRECTS = 5


class _Unfetched(Exception):
    """Says why."""


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


async def load(source: str, settings: Settings) -> list[ranges.Network]:
    if not is_url(source):
        return ranges.parse(files.read(source), files.title(source))
    if (url := urls.absolute(source, source)) is None:
        raise UsageError(f"{source} is not a valid URL")
    try:
        return ranges.parse(await _download(url, settings), url)
    except (_Unfetched, CodingError) as error:
        raise CrawlError(f"cannot fetch {url}: {error}") from None


async def _download(url: str, settings: Settings) -> str:
    given = url
    async with aclosing(Fetcher(settings)) as fetcher:
        for _ in range(1 + _MOST_REDIRECTS):
            address = await _address(url, given, settings)
            response, body = await _get(fetcher, url, address)
            if response.status not in answers.REDIRECTS:
                text, capped_at = inflate(body, response.header(b"content-encoding"), files.LARGEST)
                if response.truncated or capped_at:
                    raise _Unfetched(f"larger than {files.LARGEST:,} bytes")
                return html_to_unicode(response.content_type, text)[1]
            if (target := answers.location(response, url)) is None:
                raise _Unfetched("it redirects to no valid URL")
            if url.startswith("https:") and target.startswith("http:"):
                raise _Unfetched("it redirects to plain HTTP, where anyone could alter the list")
            url = target
    raise _Unfetched("too many redirects")


async def _address(url: str, given: str, settings: Settings) -> str:
    """Guarded as in a crawl, with the URL that was `given` as the seed."""
    host = urls.host_of(url)
    resolver = Resolver(settings.network.dns)
    try:
        found = await resolver.resolve(host)
    finally:
        await resolver.close()
    if isinstance(found, Failure):
        raise _Unfetched(f"{host}: {found.detail}")
    written = (domains.is_address(host) or host == "localhost") and urls.split(url)[0] == urls.split(given)[0]
    guard = Guard(settings.network.allow)
    for address in found:
        if written or guard.access(address) != Access.REFUSED:
            return address
    raise _Unfetched(f"{found[0]} is not a public address: add it to network.allow")


async def _get(fetcher: Fetcher, url: str, address: str) -> tuple[Response, bytes]:
    with closing(Body(Budget(files.LARGEST, Path(tempfile.gettempdir())))) as body:
        fetch = Fetch(url, body, clock.now(), address=address)
        await fetcher.fetch(fetch, body, lambda response: files.LARGEST)
        if failure := answers.failure_of(fetch):
            raise _Unfetched(failure.detail)
        assert fetch.response is not None
        return fetch.response, body.read()
