"""One URL, fetched now. It is a crawl of its own, so it passes the same gate as any other."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import ExitStack

from crawler import clock
from crawler.clock import MINUTE
from crawler.config import layers, sites
from crawler.config.settings import Settings
from crawler.config.units import show_duration
from crawler.errors import CrawlError
from crawler.extract.seeds import Seed
from crawler.policy import politeness
from crawler.policy.exclusions import Entry, Exclusions, Pause
from crawler.run.prepare import prepared
from crawler.run.shards import opened
from crawler.run.sites import missing_secrets
from crawler.run.supervisor import Ending, supervise
from crawler.store import exclusions
from crawler.store.folder import Folder, lock
from crawler.store.reading import tracing
from crawler.store.reading.view import View, meta, skew

PATIENCE = 5 * MINUTE
_ALONE = {
    "agent.variant": "inspection",
    "scope.media": False,
    "scope.news": False,
    "scope.mode": "host",
    "scope.focus": (),
    "scope.include": (),
    "scope.exclude": (),
    "limits.max_depth": 0,
    "limits.max_pages": None,
    "limits.max_time": PATIENCE,
    "robots.tdmrep": False,
    "store.bodies": True,
    "store.noindex": True,
    "run.workers": 1,
    "run.cluster": None,
}


class _Borrowing(Exclusions):
    """Holds the hosts that an inspection has asked for.

    Each is paused here until the real crawl has let go of it, and its gap there has passed.
    """

    def __init__(self, entries: Iterable[Entry]) -> None:
        super().__init__(entries)
        self.wanted: asyncio.Queue[str] = asyncio.Queue()
        self.asked: set[str] = set()

    def under(self, entries: Iterable[Entry]) -> _Borrowing:
        """The same loans, with other entries."""
        gate = _Borrowing(entries)
        gate.wanted, gate.asked, gate.pauses = self.wanted, self.asked, self.pauses
        return gate

    def paused_until(self, host: str) -> float:
        if host not in self.asked:
            self.asked.add(host)
            self.wanted.put_nowait(host)
        return self.pauses.get(host) or clock.now() + 0.1


async def fetch(
    seed: Seed, settings: Settings, folder: Folder, scratch: Folder, log: Callable[[str], None]
) -> None:
    """Crawl `seed` alone into `scratch`, in turn with the crawl in `folder` if there is one."""
    from crawler.run import local  # The network stack is slow to import.

    gate = _Borrowing(exclusions.check(exclusions.paths_of(folder, settings)))
    watch = exclusions.Watch(folder, log)

    def in_force() -> Exclusions:
        """A site may be excluded while we wait out its gap."""
        nonlocal gate
        if (entries := watch(settings).entries) != gate.entries:
            gate = gate.under(entries)
        return gate

    values = {**settings.flat(), "network.proxy": settings.network.proxy, **_ALONE}
    given = layers.from_stored(values)
    for host, secrets in settings.secrets.items():
        given += layers.from_assignments(sites.flat_secrets(host, secrets))
    if seed.host in missing_secrets(folder.read(), settings):  # Nothing is stored, so nothing can be replaced.
        log(f"The crawl has a login or headers for {seed.host}. This goes without: give them with --config.")
    with ExitStack() as stack:
        view = None
        if folder.read():
            view = stack.enter_context(opened(folder))
            stack.enter_context(
                lock(folder.path / "inspect.lock", "another inspection is under way", patience=1)
            )
            stack.callback(_give_back, gate, folder, scratch)
        alone = stack.enter_context(prepared(scratch, given, [seed], log))
        stop = asyncio.Event()
        borrowing = asyncio.create_task(_borrow(gate, view, log))
        borrowing.add_done_callback(lambda _: stop.set())
        try:
            async with local.running(scratch, alone) as shard:
                if await supervise([shard], alone.limits, in_force, stop, lambda _: None) == Ending.STOPPED:
                    borrowing.result()
        finally:
            borrowing.cancel()


def _ready_at(view: View, host: str) -> float:
    return politeness.ready_at(*tracing.pace(view, host, own=False)) - skew(view.shard_of(host))


def _has_let_go(view: View, pause: Pause) -> bool:
    shard = view.shard_of(pause.host)
    crawling = view.folder.in_use() and meta(shard, "running")
    return not crawling or meta(shard, "paused", {}).get(pause.host) == pause.until


async def _borrow(gate: _Borrowing, view: View | None, log: Callable[[str], None]) -> None:
    while host := await gate.wanted.get():
        ready = clock.now()
        if view is not None:
            ready = max([ready, *(until for name, until in exclusions.pauses(view.folder) if name == host)])
            pause = Pause(host, ready + 2 * PATIENCE)  # If we are killed, it lapses.
            exclusions.pause(view.folder, pause)
            while not _has_let_go(view, pause):
                await asyncio.sleep(0.05)
            ready = max(ready, _ready_at(view, host))
        gate.pauses[host] = ready
        if (wait := ready - clock.now()) > PATIENCE:
            raise CrawlError(f"the crawl must leave {host} alone for another {show_duration(wait)}")
        if wait > 2:
            log(f"Waiting {show_duration(wait)} for the crawl's gap at {host}.")


def _give_back(gate: _Borrowing, folder: Folder, scratch: Folder) -> None:
    """The real crawl's next request keeps the gap that our last one earned."""
    if gate.asked:
        with opened(scratch) as view:
            for host in gate.asked:
                ready = max(_ready_at(view._replace(exclusions=gate), host), gate.pauses.get(host, 0))
                exclusions.pause(folder, Pause(host, ready))
