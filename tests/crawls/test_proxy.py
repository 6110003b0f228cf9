"""Crawling through a real proxy on loopback."""

import gzip
import socket
import socketserver
import threading
from base64 import b64encode
from contextlib import suppress

import pytest

from tests.support.web import page, tree

SECRET = b64encode(b"ann:s3/cret")


def _pump(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        if not (head := self.request.recv(65536)):
            return
        if self.server.refusal:
            self.request.sendall(b"HTTP/1.1 " + self.server.refusal + b"\r\nContent-Length: 0\r\n\r\n")
            return
        method, target, rest = head.split(b" ", 2)
        if b"Proxy-Authorization: Basic " + SECRET not in rest:
            self.request.sendall(b"HTTP/1.1 407 No\r\nProxy-Authenticate: Basic\r\nContent-Length: 0\r\n\r\n")
            return
        self.server.log.append(f"{method.decode()} {target.decode()}")
        authority, _, path = target.removeprefix(b"http://").partition(b"/")
        with socket.create_connection(("127.0.0.1", int(authority.rpartition(b":")[2]))) as server:
            if method == b"CONNECT":
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                threading.Thread(target=_pump, args=(self.request, server), daemon=True).start()
            else:
                server.sendall(b"GET /" + path + b" " + rest[:-2] + b"Connection: close\r\n\r\n")
            _pump(server, self.request)


@pytest.fixture
def proxy():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as server:
        server.daemon_threads, server.log, server.refusal = True, [], None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_all_goes_through_the_proxy_with_gaps_and_guard_and_its_password_is_kept_nowhere(web, crawl, proxy):
    web.sites |= {"a.test": tree(3), "b.test": {"/": page("/1?x", web.url("inner.b.test")), "/1?x": page()}}
    web.names["inner.b.test"] = ["127.0.0.2"]
    crawl.env["CRAWL_NETWORK_ALLOW"] = "127.0.0.1"
    setting = f"network.proxy=ann:s3%2Fcret@127.0.0.1:{proxy.server_address[1]}"
    crawl("--delay", "0.1", "--set", setting, web.url("a.test", secure=True), web.url("b.test"))
    assert len(crawl.fetched()) == 5 and min(web.gaps("a.test") + web.gaps("b.test")) >= 0.1
    assert crawl.pages()[web.url("inner.b.test")].outcome == "address_refused"
    relayed = {f"GET {web.url('b.test', target)}" for target in web.targets("b.test")}
    assert set(proxy.log) == {f"CONNECT 127.0.0.1:{web.secure_port}", *relayed}
    assert web.connections == len(proxy.log)
    assert not any("proxy-authorization" in hit.headers for hit in web.hits("a.test"))

    kept = b"".join(path.read_bytes() for path in crawl.folder.rglob("*") if path.is_file())
    kept += b"".join(gzip.decompress(path.read_bytes()) for path in crawl.archives())
    assert SECRET not in kept and b"cret" not in kept + crawl("config").stdout.encode()

    for seed in (web.url("a.test", "/new", secure=True), web.url("b.test", "/new")):
        assert "wants a password" in crawl.fast(seed, code=1).stderr
    assert {page.outcome for url, page in crawl.pages().items() if url.endswith("/new")} == {"queued"}


def test_a_proxy_that_is_down_is_not_gone_around(web, crawl):
    web.sites["a.test"] = tree(1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        crawl.fast(
            "--set", f"network.proxy=127.0.0.1:{unused.getsockname()[1]}", "--max-time", "2", web.url("a.test")
        )
    assert web.connections == 0 and crawl.outcomes() == {"/": "queued"}


@pytest.mark.parametrize(
    "refusal",
    [
        b"401 No\r\nServer: tinyproxy/1.11.1",
        b"403 No\r\nX-Squid-Error: ERR_ACCESS_DENIED 0",
        b"403 No\r\nProxy-Status: gate; error=http_request_denied",
    ],
)
async def test_the_proxys_own_refusal_is_not_taken_for_a_missing_robots_txt(web, crawl, proxy, refusal):
    web.sites["a.test"], proxy.refusal = tree(1), refusal
    settings = {"network.proxy": f"127.0.0.1:{proxy.server_address[1]}"}
    await crawl.run(web.url("a.test"), max_time=1, settings=settings)
    found = crawl.api.inspect(web.url("a.test"))
    assert (found.robots, found.status) == (None, None) and not crawl.archives()
    assert f"answered HTTP {refusal[:3].decode()}" in found.why
