import asyncio
import os
import random
import socket
import ssl
from contextlib import aclosing, closing, suppress

import pytest

from crawler.config.settings import DEFAULTS
from crawler.model import Fetch, Outcome
from crawler.net.body import Body, Budget
from crawler.net.fetch import Fetcher
from tests.support.web import Reply

UNFRAMED = b"HTTP/1.1 200 OK\r\n\r\nIt ends with the connection."


@pytest.fixture(params=[ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["1.2", "1.3"])
async def fetch(request, web, tmp_path, monkeypatch):
    async def fetch(port=web.secure_port, connect_timeout=60, **how):
        monkeypatch.setattr(fetcher, "_connect_timeout", connect_timeout)
        fetch = Fetch(f"https://a.test:{port}/", 0, address="127.0.0.1")
        with closing(Body(Budget(10**7, tmp_path))) as body:
            await fetcher.fetch(fetch, body, lambda response: 10**7, **how)
            return fetch, body.read()

    web.tls.maximum_version = request.param
    monkeypatch.setenv("SSL_CERT_FILE", str(web.ca_file))
    async with aclosing(Fetcher(DEFAULTS)) as fetcher:
        fetcher.tls.offer_more("a.test")  # In TLS 1.2, the curve of the server's certificate must be on offer.
        yield fetch


async def test_large_bodies_come_whole_on_new_resumed_and_kept_connections(web, fetch):
    body = random.Random(0).randbytes(3_000_000)
    web.sites["a.test"] = {"/": Reply(body)}
    for keep_alive in (False, True, True):
        assert (await fetch(keep_alive=keep_alive))[1] == body
    assert [(hit.connection, hit.resumed) for hit in web.log] == [(1, False), (2, True), (2, True)]


@pytest.mark.parametrize("says_goodbye", [True, False])
async def test_a_body_may_end_with_the_connection(web, fetch, says_goodbye):
    async def answer(hit, writer):
        writer.write(UNFRAMED)
        await asyncio.sleep(0.05)
        if not says_goodbye:
            writer.transport.abort()

    web.sites["a.test"] = {"/": answer}
    fetched, body = await fetch()
    assert (fetched.failure, fetched.response.truncated, body) == (None, None, b"It ends with the connection.")


@pytest.mark.parametrize("start", [UNFRAMED, Reply("x" * 99).wire()[:-9]])
@pytest.mark.parametrize("size", [32, 9], ids=["forged", "unfinished"])
async def test_a_bad_record_cuts_the_body_short(web, fetch, start, size):
    async def answer(hit, writer):
        writer.write(start)
        await asyncio.sleep(0.05)
        os.write(writer.get_extra_info("socket").fileno(), b"\x17\3\3\0\x20" + bytes(size))
        writer.transport.abort()

    web.sites["a.test"] = {"/": answer}
    fetched, _ = await fetch()
    assert (fetched.failure.outcome, fetched.response.truncated) == (Outcome.CONNECTION_LOST, "disconnect")


async def test_an_answer_that_comes_with_the_end_of_the_handshake_is_read(web, fetch):
    async def answer(reader, writer):
        incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        connection = web.tls.wrap_bio(incoming, outgoing, server_side=True)
        with closing(writer):
            while not connection.version():
                writer.write(outgoing.read())
                incoming.write(await reader.read(9999))
                with suppress(ssl.SSLWantReadError):
                    connection.do_handshake()
            connection.write(Reply(status=503).wire())
            writer.write(outgoing.read())
            await reader.read()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        assert (await fetch(server.sockets[0].getsockname()[1]))[0].response.status == 503


async def test_a_demand_for_a_client_certificate_is_named(web, fetch):
    def demand(listener):
        with listener.accept()[0] as plain, suppress(OSError), plain.dup() as kept_open:
            with suppress(ssl.SSLError):
                web.tls.wrap_socket(plain, server_side=True).close()
            while kept_open.recv(9999):
                pass

    web.tls.verify_mode = ssl.CERT_REQUIRED
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (fetched, _), _ = await asyncio.gather(
            fetch(listener.getsockname()[1]), asyncio.to_thread(demand, listener)
        )
    assert fetched.failure.detail.endswith(("CERTIFICATE_REQUIRED", "HANDSHAKE_FAILURE"))


async def test_records_may_be_split_anywhere(web, fetch):
    async def copy(reader, writer):
        with closing(writer):
            while piece := await reader.read(chance.randrange(1, 200)):
                writer.write(piece)
                await asyncio.sleep(0.001)

    async def relay(reader, writer):
        their_reader, their_writer = await asyncio.open_connection("127.0.0.1", web.secure_port)
        await asyncio.gather(copy(reader, their_writer), copy(their_reader, writer), return_exceptions=True)

    chance = random.Random(1)
    web.sites["a.test"] = {"/": Reply(b"words " * 1000)}
    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        assert (await fetch(server.sockets[0].getsockname()[1]))[1] == b"words " * 1000


async def test_a_handshake_that_gets_no_answer_leaves_no_connection_open(fetch):
    async def listen(reader, writer):
        with closing(writer):
            await reader.read()
        ended.set()

    ended = asyncio.Event()
    async with await asyncio.start_server(listen, "127.0.0.1", 0) as server:
        fetched, _ = await fetch(server.sockets[0].getsockname()[1], connect_timeout=1)
        await asyncio.wait_for(ended.wait(), 10)
    assert (fetched.failure.outcome, fetched.failure.unreached) == (Outcome.TIMED_OUT, True)
