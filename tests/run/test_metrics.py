import asyncio
import socket
from collections import Counter

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from crawler import clock
from crawler.config import layers
from crawler.errors import CrawlError, UsageError
from crawler.extract.seeds import parse
from crawler.run import metrics
from crawler.run.crawl import crawl
from crawler.run.prepare import prepared
from crawler.run.shards import opened
from crawler.run.supervisor import Progress
from crawler.store.folder import Folder
from crawler.store.heartbeat import STUCK_AFTER
from crawler.store.reading.view import meta
from tests.support.web import Reply, page

CALM = Progress(1, Counter(), 0, 0, 0, 0, None, False, 0)


def setting(value):
    return layers.combine(layers.of_call(settings={"run.metrics": value})).run.metrics


def test_it_listens_on_loopback_unless_a_host_is_given():
    assert [setting(value) for value in ("none", 9464, ":9464", " 0.0.0.0:80 ", "[::1]:9464")] == [
        None,
        "127.0.0.1:9464",
        "127.0.0.1:9464",
        "0.0.0.0:80",
        "[::1]:9464",
    ]


@pytest.mark.parametrize("value", ["true", 0, 70000, "localhost", "http://localhost:9464", "a..b:80"])
def test_anything_else_is_refused(value):
    with pytest.raises(UsageError, match="PORT or HOST:PORT"):
        setting(value)


def test_health_fails_only_once_a_worker_has_long_been_silent(tmp_path):
    monitor = metrics.Monitor(Folder(tmp_path), now=0)
    monitor.note(CALM._replace(network_down=True), now=100)
    assert monitor.health(101) == "network_down"
    monitor.note(CALM._replace(away=1), now=100 + STUCK_AFTER)
    assert monitor.health(100 + STUCK_AFTER) == "ok" and monitor.health(101 + STUCK_AFTER) == "stuck"
    monitor.note(CALM, now=200)
    assert monitor.health(200) == "ok"


async def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(CrawlError, match=f"{address}: Address already in use"):
            async with metrics.serving(address, Folder(tmp_path), print):
                pass


async def test_a_crawl_serves_its_progress_rests_without_writing_and_closes_the_port(tmp_path, web):
    web.sites["127.0.0.1"] = {"/": page("/a", "/b"), "/b": Reply(status=429, headers={"Retry-After": 3600})}
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    assignments = [f"run.metrics={port}", f"network.dns=127.0.0.1:{web.dns_port}"]
    given = layers.of_call(delay=0, settings=layers.assigned(assignments))
    folder, stop, shown = Folder(tmp_path / "data"), asyncio.Event(), asyncio.Queue()
    with prepared(folder, given, [parse(web.url("127.0.0.1"))], print) as settings, opened(folder) as view:
        running = asyncio.create_task(crawl(folder, settings, stop, shown.put_nowait, print))
        while not ((wait := meta(view.shards[0], "wait")) and wait[0] > clock.now() + 3000):
            await asyncio.wait_for(shown.get(), 30)
        heartbeats = set()
        for _ in range(15):
            await shown.get()
            heartbeats.add(tuple(meta(view.shards[0], "heartbeat")))
        async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session:
            health = await session.get("/health")
            assert (health.status, await health.json()) == (200, {"status": "ok"})
            families = text_string_to_metric_families(await (await session.get("/metrics")).text())
        stop.set()
        await running
    values = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert values["amble_urls", "fetched"] == values["amble_urls", "http_error"] == 1
    assert values["amble_requests_total",] == len(web.log) and values["amble_next_request_seconds",] > 3000
    assert len(heartbeats) <= 2
    socket.create_server(("127.0.0.1", port)).close()
