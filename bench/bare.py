"""The least that a crawler on our libraries can cost: python bench/bare.py SEEDS

It fetches over resumed TLS sessions, appends each body to a file, builds the tree, and queues new links in
memory. It has no robots.txt, delay, scope, sandbox, WARC or state, and it stays on 64 hosts, as wget2 does.
"""

import asyncio
import ssl
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path

import aiohttp
import uvloop
from ada_url import join_url
from isal import isal_zlib
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser
from yarl import URL

from crawler import memory

HOSTS = 64
latest = {}  # Each host's last TLS connection.


class Resuming(ssl.SSLContext):
    def wrap_bio(self, incoming, outgoing, *, server_side, server_hostname):
        session = latest[server_hostname].session if server_hostname in latest else None
        latest[server_hostname] = super().wrap_bio(incoming, outgoing, server_side, server_hostname, session)
        return latest[server_hostname]


async def crawl(client, archive, seed):
    queue, seen = deque([seed]), set()
    while queue:
        url = queue.popleft()
        async with client.get(URL(url, encoded=True)) as reply:
            body = await reply.read()
        if reply.headers.get("Content-Encoding") != "gzip":
            continue
        archive.write(body)
        tree = LexborHTMLParser(isal_zlib.decompress(body, 31), options=LexborDocumentOptions.WO_EVENTS)
        hrefs = {anchor.attributes.get("href") or "" for anchor in tree.tags("a")} - seen
        seen |= hrefs
        for href in hrefs:
            with suppress(ValueError):
                if (link := join_url(url, href)).startswith(seed):
                    queue.append(link)
        del tree  # Or each host would keep one while it waits.


async def main(seeds):
    tls = Resuming(ssl.PROTOCOL_TLS_CLIENT)
    tls.load_default_certs()
    tls.set_ecdh_curve("X25519")
    connector = aiohttp.TCPConnector(ssl=tls, limit=0, force_close=True, ttl_dns_cache=None)
    async with aiohttp.ClientSession(connector=connector, auto_decompress=False) as client:
        with Path("bodies").open("wb") as archive:
            await asyncio.gather(*(crawl(client, archive, seed) for seed in seeds[:HOSTS]))


if __name__ == "__main__":
    memory.tune()
    uvloop.run(main(Path(sys.argv[1]).read_text().split()))
