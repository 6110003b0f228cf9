from contextlib import AsyncExitStack
from itertools import count

from crawler import clock
from crawler.net import dns


async def test_the_channel_is_replaced_before_its_own_cache_grows_large(web, monkeypatch):
    monkeypatch.setattr(dns, "_MOST_ASKED", 2)
    monkeypatch.setattr(clock, "now", count(step=1000).__next__)  # Our own cache has always expired.
    web.sites["a.test"] = {}
    async with AsyncExitStack() as stack:
        resolver = dns.Resolver([f"127.0.0.1:{web.dns_port}"])
        stack.push_async_callback(resolver.close)
        for _ in range(9):
            assert await resolver.resolve("a.test") == ["127.0.0.1"]
    assert web.lookups.count(("a.test", "A")) >= 4
