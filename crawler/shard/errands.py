"""Fetching robots.txt, one hop to a lease."""

from crawler.extract.documents import Job
from crawler.extract.inflate import GZIP_MAGIC, CodingError, inflate
from crawler.frontier.hosts import Lease
from crawler.frontier.schedule import Frontier
from crawler.model import Errand, Exchange, Failure, Outcome, Response
from crawler.net.body import Body
from crawler.policy import answers, challenges, cookies, domains, media, robots, urls
from crawler.shard.discovery import Discovery
from crawler.shard.messages import Send
from crawler.shard.requests import Requester
from crawler.store.state import State

_NO_RULES = b""


class Errands:
    def __init__(
        self, state: State, frontier: Frontier, requester: Requester, discovery: Discovery, send: Send
    ) -> None:
        self._state = state
        self._frontier = frontier
        self._requester = requester
        self._parsers = discovery.parsers
        self._send = send

    async def run(self, lease: Lease, errand: Errand, body: Body) -> None:
        exchange = await self._requester.request(lease, body, lambda _: robots.MAX_SIZE)
        if exchange is None:
            return
        data = body.read()
        result = await self._wall(exchange, data) or _read(errand, exchange, data)
        if (
            isinstance(result, Errand)
            and result.cookie_set
            and result.url in (errand.url, errand.origins[0] + robots.PATH)
        ):
            self._requester.keep_cookies(lease.host, exchange)
        if exchange.address is not None:
            outcome, detail = result[:2] if isinstance(result, Failure) else (Outcome.ROBOTS, None)
            keep = not _is_page(exchange) and outcome != Outcome.CHALLENGED
            self._state.log.record(exchange, lease.host.place.slot, outcome, detail, body=data, keep=keep)
        if isinstance(result, Errand):
            self._send(domains.url_owner(result.url, self._state.shards), result)
        elif result is None:  # Too many hops for the origin that asked. The others may be nearer the end.
            self._frontier.robots.finish_errand(errand._replace(origins=errand.origins[:1]), _NO_RULES)
        else:
            self._frontier.robots.finish_errand(errand, result)

    async def _wall(self, exchange: Exchange, data: bytes) -> Failure | None:
        response = exchange.response
        if response is None or not data or not answers.may_be_wall(response):
            return None
        document = await self._parsers.read(
            Job.of(exchange.url, response, as_page=False), len(data), lambda: data
        )
        return (
            answers.challenge(response, document.detail or "") if document and document.form == "wall" else None
        )


def _is_page(exchange: Exchange) -> bool:
    """Many sites send every unknown URL to a page. It is archived when its own turn comes, if it may be."""
    response = exchange.response
    is_html = response is not None and response.status == 200 and response.media_type in media.HTML
    return is_html and urls.split(exchange.url)[1] != robots.PATH


def _read(errand: Errand, exchange: Exchange, data: bytes) -> bytes | Failure | Errand | None:
    """The rules, why there are none to be had, the next hop, or None after too many (RFC 9309, 2.3.1)."""
    response = exchange.response
    failure = answers.failure_of(exchange)
    if failure and failure is exchange.failure and response is not None:
        return _short_file(errand, response, data) or failure
    if failure:
        return _NO_RULES if failure.outcome == Outcome.HTTP_ERROR else failure
    assert response is not None
    if answers.is_part(response):
        return Failure(Outcome.BAD_RESPONSE, "only a part of it was sent, with HTTP 206")
    if response.status in answers.REDIRECTS:
        target = answers.location(response, errand.url)
        if target is None:
            return _NO_RULES
        if wall := challenges.by_url(target):
            return answers.challenge(response, wall)
        if errand.hops >= robots.MAX_REDIRECTS:
            return None
        origin, path = urls.split(target)
        also = (origin,) if path == robots.PATH and origin not in errand.origins else ()
        cookie_set = errand.cookie_set or bool(cookies.set_by(response))
        return Errand(target, errand.origins + also, errand.hops + 1, errand.was_cut, cookie_set)
    cut = response.truncated is not None
    try:
        text, capped_at = inflate(data, response.header(b"content-encoding"), robots.MAX_SIZE, partial=cut)
    except CodingError as error:
        return Failure(Outcome.BAD_RESPONSE, str(error))
    return robots.whole_lines(text) if cut or capped_at else text


def _short_file(errand: Errand, response: Response, data: bytes) -> bytes | None:
    """The rules in a body that ended before its stated length, if the fault is surely in that length."""
    try:
        text, capped_at = inflate(data, response.header(b"content-encoding"), robots.MAX_SIZE)
    except CodingError:
        return None
    if data.startswith(GZIP_MAGIC) and text is not data and not capped_at:
        return text or b"\n"  # Its checksum has come, and is right.
    if errand.was_cut and answers.is_miscounted(response):
        return robots.without_doubtful_end(text) or b"\n"
    return None
