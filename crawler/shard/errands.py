"""Fetching robots.txt, one hop to a lease."""

from crawler.extract.inflate import CodingError, inflate
from crawler.frontier.hosts import Lease
from crawler.frontier.schedule import Frontier
from crawler.model import Errand, Exchange, Failure, Outcome
from crawler.net.body import Body
from crawler.policy import answers, domains, media, robots, urls
from crawler.shard.messages import Send
from crawler.shard.requests import Requester
from crawler.store.state import State

_NO_RULES = b""


class Errands:
    def __init__(self, state: State, frontier: Frontier, requester: Requester, send: Send) -> None:
        self._state = state
        self._frontier = frontier
        self._requester = requester
        self._send = send

    async def run(self, lease: Lease, errand: Errand, body: Body) -> None:
        exchange = await self._requester.request(lease, body, lambda _: robots.MAX_SIZE)
        if exchange is None:
            return
        data = body.read()
        result = _read(errand, exchange, data)
        if exchange.address is not None:
            outcome, detail = result[:2] if isinstance(result, Failure) else (Outcome.ROBOTS, None)
            keep = not _is_page(exchange)
            self._state.log.record(exchange, lease.host.place.slot, outcome, detail, body=data, keep=keep)
        if isinstance(result, Errand):
            self._send(domains.url_owner(result.url, self._state.shards), result)
        elif result is None:  # Too many hops for the origin that asked. The others may be nearer the end.
            self._frontier.robots.finish_errand(errand._replace(origins=errand.origins[:1]), _NO_RULES)
        else:
            self._frontier.robots.finish_errand(errand, result)


def _is_page(exchange: Exchange) -> bool:
    """Many sites send every unknown URL to a page. It is archived when its own turn comes, if it may be."""
    response = exchange.response
    is_html = response is not None and response.status == 200 and response.media_type in media.HTML
    return is_html and urls.split(exchange.url)[1] != robots.PATH


def _read(errand: Errand, exchange: Exchange, data: bytes) -> bytes | Failure | Errand | None:
    """The rules, why there are none to be had, the next hop, or None after too many (RFC 9309, 2.3.1)."""
    response = exchange.response
    if failure := answers.failure_of(exchange):
        return _NO_RULES if failure.outcome == Outcome.HTTP_ERROR else failure
    assert response is not None
    if response.status in answers.REDIRECTS:
        target = answers.location(response, errand.url)
        if target is None:
            return _NO_RULES
        if errand.hops >= robots.MAX_REDIRECTS:
            return None
        origin, path = urls.split(target)
        also = (origin,) if path == robots.PATH and origin not in errand.origins else ()
        return Errand(target, errand.origins + also, errand.hops + 1)
    cut = response.truncated is not None
    try:
        text, capped_at = inflate(data, response.header(b"content-encoding"), robots.MAX_SIZE, partial=cut)
    except CodingError as error:
        return Failure(Outcome.BAD_RESPONSE, str(error))
    return robots.whole_lines(text) if cut or capped_at else text
