"""The benchmark's web: HTTP, HTTPS and DNS for any number of hosts, each with an address of its own."""

import asyncio
import random
import re
import ssl
import time
from collections import Counter
from math import inf
from zlib import crc32

import trustme

# By the Public Suffix List, each name under this one is a registered domain. So one wildcard certificate
# serves them all, and yet they spread over workers as real sites do.
SUFFIX = "bench.ck"
_NO_PAGE = re.compile(rb"^/(sitemap\.xml|\.well-known/)|\.(css|js|png|jpe?g|gif|svg|ico|webp|woff2?)(\?|$)")
_REQUEST = re.compile(rb"GET (\S+) .*?\r\nhost: ([^\r:]+)", re.I | re.S)


def host(number):
    return f"h{number}.{SUFFIX}"


def robots(name):
    """Forty rules that no other host has, some with wildcards."""
    chance = random.Random(name)
    forms = ("Disallow: /%x/", "Disallow: /admin-%x", "Allow: /open/%x", "Disallow: /*?%x=", "Disallow: /*.%x$")
    rules = [chance.choices(forms, (6, 6, 2, 2, 1))[0] % chance.getrandbits(32) for _ in range(40)]
    return "\n".join(["User-agent: *", *rules, ""]).encode()


def address(name):
    label = name.partition(b".")[0]
    number = int(label[1:]) + 256 if re.fullmatch(rb"h\d+", label) else crc32(name) % 2**22 + 2**22
    return b"\x7f" + number.to_bytes(3)


class _Dns(asyncio.DatagramProtocol):
    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, query, client):
        labels, at = [], 12
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length])
            at += 1 + length
        name, question = b".".join(labels).lower(), query[12 : at + 5]
        known = name.endswith(SUFFIX.encode())
        found = known and query[at + 2] == 1
        head = query[:2] + bytes([0x81, 0x80 if known else 0x83, 0, 1, 0, found, 0, 0, 0, 0])
        answer = b"\xc0\x0c\0\1\0\1" + (3600).to_bytes(4) + b"\0\4" + address(name) if found else b""
        self.transport.sendto(head + question + answer, client)


class _Http(asyncio.Protocol):
    def __init__(self, web):
        self.web = web
        self.pending = b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.pending += data
        if not self.pending.endswith(b"\r\n\r\n"):
            return
        request, self.pending = self.pending, b""
        target, name = _REQUEST.match(request).groups()
        web = self.web
        if name in web.ended:  # Infinite while a request is in flight, so that an overlap shows.
            web.shortest_gap = min(web.shortest_gap, time.monotonic() - web.ended[name])
        web.ended[name] = inf
        close = not web.keep_alive or b"connection: close" in request.lower()
        if web.latency:
            asyncio.get_running_loop().call_later(
                random.uniform(*web.latency), self.answer, name, target, close
            )
        else:
            self.answer(name, target, close)

    def answer(self, name, target, close):
        web = self.web
        if target == b"/robots.txt":
            status, headers, body = 200, b"Content-Type: text/plain\r\n", robots(name)
        elif not _NO_PAGE.search(target):
            status, headers, body = (
                200,
                b"Content-Type: text/html\r\nContent-Encoding: gzip\r\n",
                web.page(name, target),
            )
            web.pages[name] += 1
        else:
            status, headers, body = 404, b"", b""
        headers += b"Connection: close\r\n" * close
        web.ended[name] = time.monotonic()
        if not self.transport.is_closing():
            self.transport.write(
                b"HTTP/1.1 %d OK\r\n%sContent-Length: %d\r\n\r\n%s" % (status, headers, len(body), body)
            )
            if close:
                self.transport.close()


class Web:
    """It listens on every address of a network namespace that has nothing but loopback."""

    async def start(self, folder):
        authority = trustme.CA()
        self.ca_file = folder / "ca.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.create_child_ca().issue_cert(f"*.{SUFFIX}").configure_cert(tls)
        loop = asyncio.get_running_loop()
        self.servers = [
            await loop.create_server(lambda: _Http(self), "0.0.0.0", 80, backlog=4096),
            await loop.create_server(lambda: _Http(self), "0.0.0.0", 443, backlog=4096, ssl=tls),
            await loop.create_datagram_endpoint(_Dns, ("127.0.0.1", 53)),
        ]

    def serve(self, page, *, keep_alive=False, latency=None):
        """`page` gives the gzipped body for a host and a target."""
        self.page, self.keep_alive, self.latency = page, keep_alive, latency
        self.pages = Counter()
        self.ended = {}
        self.shortest_gap = inf
