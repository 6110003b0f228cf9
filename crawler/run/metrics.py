"""`/metrics` for Prometheus and `/health` for whatever restarts us, served from the crawl's own event loop."""

import logging
import os
import shutil
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CollectorRegistry, Metric
from prometheus_client.aiohttp import make_aiohttp_handler
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from crawler import clock
from crawler.errors import CrawlError
from crawler.model import Outcome
from crawler.run.supervisor import Progress
from crawler.store.folder import Folder
from crawler.store.heartbeat import STUCK_AFTER

_OF_URLS = [outcome for outcome in Outcome if outcome not in (Outcome.ROBOTS, Outcome.INTERRUPTED)]


class Monitor(Collector):
    """Owns the latest progress, so that a scrape costs the shards nothing."""

    def __init__(self, folder: Folder, now: float) -> None:
        self._folder = folder
        self._progress = Progress(0, Counter(), 0, 0, 0, 0, None, False, 0)
        self._all_answered = now
        self._requests = 0

    def note(self, progress: Progress, now: float) -> None:
        # A worker that is restarted counts from nothing again, and a counter must never fall.
        self._requests += max(progress.requests - self._progress.requests, 0)
        self._progress = progress
        if not progress.away:
            self._all_answered = now

    def health(self, now: float) -> str:
        if now - self._all_answered > STUCK_AFTER:
            return "stuck"
        return "network_down" if self._progress.network_down else "ok"

    def collect(self) -> Iterator[Metric]:
        progress, now = self._progress, clock.now()
        urls = GaugeMetricFamily("amble_urls", "URLs by outcome, over the crawl's life.", labels=["outcome"])
        for outcome in _OF_URLS if progress.tally else ():  # Until a shard reports, zero would be a lie.
            urls.add_metric([outcome], progress.tally[outcome])
        yield urls
        yield CounterMetricFamily("amble_requests", "Requests made in this run.", self._requests)
        wait = max(progress.wait.due - now, 0) if progress.wait else 0
        for name, meaning, value in (
            ("requests_in_flight", "Requests under way.", progress.in_flight),
            ("hosts_active", "Hosts in memory.", progress.hosts),
            ("hosts_queuing", "Hosts in line for a shared address or a domain's budget.", progress.queuing),
            ("next_request_seconds", "Time until the next request is due.", wait),
            ("network_down", "1 while no host at all answers.", progress.network_down),
            ("workers_away", "Workers that did not answer when last asked.", progress.away),
            ("run_seconds", "Time since this run began.", progress.elapsed),
            ("disk_free_bytes", "Room on the crawl folder's disk.", shutil.disk_usage(self._folder.path).free),
        ):
            yield GaugeMetricFamily(f"amble_{name}", meaning, value)


def application(monitor: Monitor) -> web.Application:
    async def health(request: web.Request) -> web.Response:
        state = monitor.health(clock.now())
        # A restart would not bring the network back, so an outage is no failure of ours.
        return web.json_response({"status": state}, status=503 if state == "stuck" else 200)

    registry = CollectorRegistry()
    registry.register(monitor)
    app = web.Application()
    app.add_routes([web.get("/metrics", make_aiohttp_handler(registry)), web.get("/health", health)])
    return app


@asynccontextmanager
async def serving(
    address: str, folder: Folder, show: Callable[[Progress], None]
) -> AsyncIterator[Callable[[Progress], None]]:
    """Listen on HOST:PORT. What this yields is to be called in place of `show`."""
    monitor = Monitor(folder, clock.now())

    def watch(progress: Progress) -> None:
        monitor.note(progress, clock.now())
        show(progress)

    # A malformed request is its sender's problem, and no reason for a traceback in the crawl's output.
    unheard = logging.Logger(__name__, logging.CRITICAL)
    runner = web.AppRunner(application(monitor), access_log=None, logger=unheard, shutdown_timeout=1)
    await runner.setup()
    try:
        host, _, port = address.rpartition(":")
        try:
            await web.TCPSite(runner, host.strip("[]"), int(port)).start()
        except OSError as error:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or error
            raise CrawlError(
                f"cannot serve metrics on {address}: {why}. Set run.metrics to another port, or to none."
            ) from None
        yield watch
    finally:
        await runner.cleanup()
