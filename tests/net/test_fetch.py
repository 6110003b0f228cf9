import asyncio
from contextlib import aclosing, closing

import pytest

from crawler.config.settings import DEFAULTS
from crawler.model import Fetch, Outcome
from crawler.net.body import Body, Budget
from crawler.net.fetch import Fetcher
from tests.support.web import page, reset


@pytest.fixture
async def fetch(tmp_path):
    async def fetch(url, address="127.0.0.1", **how):
        fetch = Fetch(url, 0, address=address)
        with closing(Body(Budget(1000, tmp_path))) as body:
            await fetcher.fetch(fetch, body, lambda response: 10**6, **how)
            return fetch, body.read()

    async with aclosing(Fetcher(DEFAULTS)) as fetcher:
        yield fetch


@pytest.mark.parametrize("target", ["/%7E?q=%2f", "/?", "//a/%2e%2e/b", "/a|b?c={d}"])
async def test_the_target_goes_out_as_it_was_checked(web, fetch, target):
    await fetch(web.url("a.test", target))
    assert web.targets() == [target]


async def test_only_the_leased_address_is_used_even_with_a_connection_kept_to_another(web, fetch):
    for address in ("127.0.0.2", "127.0.0.2", "127.0.0.3"):
        await fetch(web.url("a.test"), address, keep_alive=True)
    assert [(hit.address, hit.connection) for hit in web.log] == [
        ("127.0.0.2", 1),
        ("127.0.0.2", 1),
        ("127.0.0.3", 2),
    ]
    assert not web.lookups


async def test_a_reset_is_not_sent_again(web, fetch):
    web.sites["a.test"] = {"/": reset}
    fetch, _ = await fetch(web.url("a.test"))
    assert fetch.failure.outcome == Outcome.CONNECTION_LOST and len(web.log) == 1


async def test_a_response_may_come_a_byte_at_a_time(web, fetch):
    reply = page(body="x" * 1500)

    async def trickle(hit, writer):
        wire = b"HTTP/1.1 100 Continue\r\n\r\n" + reply.wire()
        for piece in (*(wire[n : n + 1] for n in range(150)), wire[150:]):
            writer.write(piece)
            await asyncio.sleep(0.001)

    web.sites["a.test"] = {"/": trickle}
    fetch, body = await fetch(web.url("a.test"))
    assert (fetch.response.status, fetch.failure, body) == (200, None, reply.body.encode())
