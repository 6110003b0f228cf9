"""A web on loopback: HTTP, HTTPS and DNS servers that keep a log of what they saw."""

import asyncio
import inspect
import socket
import ssl
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha1
from itertools import pairwise

import dnslib
import trustme

ADDRESSES = [f"127.0.0.{number}" for number in range(1, 9)]


@dataclass
class Hit:
    host: str
    target: str
    headers: dict
    address: str
    secure: bool
    resumed: bool
    connection: int
    arrived: float
    ended: float | None = None
    client: str = ""


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    type: str | None = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)

    def wire(self):
        body = self.body.encode() if isinstance(self.body, str) else self.body
        fields = {"Content-Type": self.type, "Content-Length": len(body)} | self.headers
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value is not None)
        return f"HTTP/1.1 {self.status} X\r\n{head}\r\n".encode("utf-8", "surrogateescape") + body


def page(*hrefs, head="", body="", **how):
    links = "".join(f'<a href="{href}">link</a>' for href in hrefs)
    return Reply(f"<!doctype html><html><head><title>A page</title>{head}</head><body>{body}{links}", **how)


def text(body, **how):
    return Reply(body, type="text/plain", **how)


def moved(location, status=301):
    return Reply(status=status, headers={"Location": location})


def sitemap(*urls, index=False):
    outer, inner = ("sitemapindex", "sitemap") if index else ("urlset", "url")
    entries = "".join(f"<{inner}><loc>{url}</loc><lastmod>2026-01-02</lastmod></{inner}>" for url in urls)
    return Reply(f"<?xml version='1.0'?><{outer}>{entries}</{outer}>", type="application/xml")


def in_turn(*replies):
    """Each reply once, and then the last for good."""
    left = list(replies)
    return lambda hit: left.pop(0) if len(left) > 1 else left[0]


def validating(pages):
    """A site that sends ETags, and honours them."""

    def answer(hit):
        if not isinstance(reply := pages.get(hit.target), Reply) or reply.status != 200:
            return reply
        etag = {"ETag": f'"{sha1(str(reply.body).encode()).hexdigest()}"'}
        if hit.headers.get("if-none-match") == etag["ETag"]:
            return Reply(status=304, type=None, headers={"Content-Length": None})
        return Reply(reply.body, 200, reply.type, reply.headers | etag)

    return answer


def tree(pages, fanout=3):
    """A site whose pages are /, /1, /2 and so on."""
    return {
        f"/{n or ''}": page("/", *(f"/{m}" for m in range(n * fanout + 1, min((n + 1) * fanout + 1, pages))))
        for n in range(pages)
    }


async def reset(hit, writer):
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.transport.abort()


class _Dns(asyncio.DatagramProtocol):
    def __init__(self, web):
        self.web = web

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, data, client):
        query = dnslib.DNSRecord.parse(data)
        name, kind = str(query.q.qname).rstrip(".").lower(), dnslib.QTYPE[query.q.qtype]
        self.web.lookups.append((name, kind))
        found = self.web.addresses_of(name)
        found = found(kind) if callable(found) else found
        if found is None:
            return
        reply = query.reply()
        if isinstance(found, int):
            reply.header.rcode = found
            found = []
        for address in found:
            if kind == "PTR" or (":" in address) == (kind == "AAAA"):
                record = getattr(dnslib, kind)(address)
                reply.add_answer(dnslib.RR(query.q.qname, query.q.qtype, rdata=record, ttl=self.web.ttl))
        self.transport.sendto(reply.pack(), client)


class Web:
    """`sites[host]` maps targets to replies, or is a function of the hit. `*.name` serves subdomains.

    A reply is a `Reply`, raw bytes, a function of the hit, or a coroutine function of the hit and the writer.
    """

    def __init__(self, folder, addresses=ADDRESSES):
        self.addresses = addresses
        self.sites = {}
        # To a list of addresses or PTR names, a DNS error code, None for silence, or a function of the record
        # type that gives one of those. Other sites are at 127.0.0.1.
        self.names = {}
        self.ttl = 300
        self.log = []
        self.lookups = []
        self.port = self.secure_port = self.dns_port = 0
        self.authority = trustme.CA()
        self.ca_file = folder / "ca.pem"
        self.authority.cert_pem.write_to_path(self.ca_file)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.authority.issue_cert("a.test", "b.test", "*.a.test", "localhost").configure_cert(self.tls)
        self._servers, self._writers, self._dns = [], set(), None
        self.connections = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.start_http()
        self.start_dns()

    def url(self, host, target="/", secure=False):
        return f"https://{host}:{self.secure_port}{target}" if secure else f"http://{host}:{self.port}{target}"

    def hits(self, host=None, target=None):
        return [hit for hit in self.log if host in (None, hit.host) and target in (None, hit.target)]

    def targets(self, host=None):
        return [hit.target for hit in self.hits(host)]

    def gaps(self, host):
        """From the end of each response to the next request. An overlap is negative."""
        return [later.arrived - (hit.ended or time.time()) for hit, later in pairwise(self.hits(host))]

    def _site(self, host):
        return self.sites.get(host, self.sites.get("*." + host.partition(".")[2]))

    def addresses_of(self, name):
        return self.names.get(name, dnslib.RCODE.NXDOMAIN if self._site(name) is None else self.addresses[:1])

    def _call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(10)

    def start_http(self):
        async def listen(port, tls):
            while True:
                servers, chosen = [], port
                try:
                    for address in self.addresses:
                        servers.append(await asyncio.start_server(self._serve, address, chosen, ssl=tls))
                        chosen = servers[0].sockets[0].getsockname()[1]
                except OSError:  # The port was free on the first address only.
                    for server in servers:
                        server.close()
                    await asyncio.sleep(0.05)
                    continue
                with suppress(OSError):
                    servers.append(await asyncio.start_server(self._serve, "::1", chosen, ssl=tls))
                self._servers += servers
                return chosen

        self.port = self._call(listen(self.port, None))
        self.secure_port = self._call(listen(self.secure_port, self.tls))

    def serve_tls(self, context, addresses, port=0):
        """Another HTTPS server for the same sites. Returns its port."""
        for address in addresses:
            self._servers.append(self._call(asyncio.start_server(self._serve, address, port, ssl=context)))
            port = self._servers[-1].sockets[0].getsockname()[1]
        return port

    def stop_http(self):
        async def stop():
            while self._servers:
                self._servers.pop().close()
            for writer in list(self._writers):
                writer.transport.abort()

        self._call(stop())

    def start_dns(self):
        opening = self._loop.create_datagram_endpoint(lambda: _Dns(self), (self.addresses[0], self.dns_port))
        self._dns = self._call(opening)[0]
        self.dns_port = self._dns.get_extra_info("sockname")[1]

    def stop_dns(self):
        self._loop.call_soon_threadsafe(self._dns.close)

    def close(self):
        async def cancel():
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

        self.stop_http()
        self.stop_dns()
        self._call(cancel())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _serve(self, reader, writer):
        self._writers.add(writer)
        self.connections += 1
        connection = self.connections
        with suppress(OSError, EOFError, asyncio.CancelledError):
            while await self._answer(await reader.readuntil(b"\r\n\r\n"), writer, connection):
                pass
        self._writers.discard(writer)
        writer.close()

    async def _answer(self, head, writer, connection):
        first, *lines = head.decode("latin-1").strip().split("\r\n")
        headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
        tls = writer.get_extra_info("ssl_object")
        host = headers["host"].rpartition(":")[0].strip("[]").rstrip(".")
        address = writer.get_extra_info("sockname")[0]
        resumed = bool(tls and tls.session_reused)
        hit = Hit(host, first.split(" ")[1], headers, address, bool(tls), resumed, connection, time.time())
        hit.client = writer.get_extra_info("peername")[0]
        self.log.append(hit)
        site = self._site(host) or {}
        reply = site if callable(site) else site.get(hit.target)
        while callable(reply) and not inspect.iscoroutinefunction(reply):
            reply = reply(hit)
        reply = Reply(status=404) if reply is None else reply
        if callable(reply):
            try:
                await reply(hit, writer)
            finally:
                hit.ended = hit.ended or time.time()
            return False
        hit.ended = time.time()
        writer.write(reply.wire() if isinstance(reply, Reply) else reply)
        await writer.drain()
        return isinstance(reply, Reply) and headers.get("connection") != "close"
