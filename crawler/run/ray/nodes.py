"""Shards on the disks of a Ray cluster's nodes: which node holds each, and calling what runs there.

A node is known by a resource that it alone has: one named `disk:...` if it was started with one, or else the
`node:ADDRESS` that Ray gives it. Ray's own node ids would not do, since they change with each start.
"""

import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

from crawler import __version__
from crawler.errors import Away, CrawlError, UsageError
from crawler.extras import require
from crawler.store.folder import Folder

_SHARE = 0.001  # Of a node's resource or of a core: enough to pin an actor, and to leave room for others.
_JOINING = 20.0  # How long a new crawl waits for a core for each shard, before it makes do with fewer.


def connect(address: str) -> Any:
    """The `ray` module, attached to the cluster. A program that has attached to one already keeps that."""
    if sys.version_info >= (3, 15) and find_spec("ray") is None:
        raise UsageError("--cluster needs Ray, which has no build for Python 3.15 yet: install Amble on 3.14")
    require("ray", "--cluster")
    os.environ.setdefault("RAY_AUTH_MODE", "token")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ.setdefault("RAY_DISABLE_FAILURE_SIGNAL_HANDLER", "1")  # It takes SIGTERM for a crash.
    import ray

    if not ray.is_initialized():
        # Ray has no switch for this. It would print its news of nodes into the middle of an export.
        vars(ray._private.worker)["print_to_stdstream"] = lambda *lines, **how: None
        ours = signal.getsignal(signal.SIGTERM)
        try:
            if address != "auto":  # Ray would go on trying for many minutes.
                host, _, port = address.rpartition(":")
                socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except Exception as error:
            raise CrawlError(f"cannot join the Ray cluster at {address}: {str(error).strip()[:1000]}") from None
        finally:
            if signal.getsignal(signal.SIGTERM) is not ours:  # Ray puts in its own.
                signal.signal(signal.SIGTERM, ours)
    return ray


def place(ray: Any, shards: int, log: Callable[[str], None]) -> list[str]:
    """Have Ray spread a new crawl's shards, and return the node of each."""
    deadline = time.monotonic() + _JOINING
    if _cores(ray) < shards:
        log(f"The cluster has {_cores(ray):g} cores for {shards} workers. Waiting {_JOINING:g} s for more.")
    while _cores(ray) < shards and time.monotonic() < deadline:
        time.sleep(0.5)
    if not _cores(ray):
        raise CrawlError("no node of the cluster offers a core: start some with `ray start --address`")
    group = ray.util.placement_group([{"CPU": 1 if _cores(ray) >= shards else _SHARE}] * shards, "SPREAD")
    try:
        if not group.wait(_JOINING):
            raise CrawlError(f"the cluster has no room for {shards} workers: other jobs hold its cores")
        chosen = ray.util.placement_group_table(group)["bundles_to_node_id"]
    finally:
        ray.util.remove_placement_group(group)
    names = {node["NodeID"]: _name(node) for node in ray.nodes()}
    return [names[chosen[shard]] for shard in range(shards)]


def _cores(ray: Any) -> float:
    return float(ray.cluster_resources().get("CPU", 0))


def _name(node: dict[str, Any]) -> str:
    disks = (name for name in node["Resources"] if name.startswith("disk:"))
    return min(disks, default=f"node:{node['NodeManagerAddress']}")


def wait_for(ray: Any, nodes: Sequence[str], log: Callable[[str], None], stopped: Callable[[], bool]) -> None:
    told: set[str] = set()
    while absent := {*nodes} - ray.cluster_resources().keys():
        if stopped():
            raise Away(min(absent))
        if absent != told:
            log(f"Waiting for {', '.join(sorted(told := absent))}: part of this crawl is on its disk.")
        time.sleep(0.5)


def start(ray: Any, node: str, actor: type, *arguments: object, restarts: int = -1) -> Any:
    """An actor that runs on that node or not at all, and that Ray restarts there."""
    pinned = ray.remote(actor).options(num_cpus=0, resources={node: _SHARE}, max_restarts=restarts)
    return pinned.remote(*arguments)


def require_version(drivers: str) -> None:
    if drivers != __version__:
        raise CrawlError(f"it runs Amble {__version__}, not {drivers}")


@contextmanager
def errors(node: str) -> Iterator[None]:
    """Turn the failures of a call to an actor into messages. Only `Away` may pass with time."""
    from ray.exceptions import RayError, RayTaskError

    try:
        yield
    except RayTaskError as error:
        if isinstance(error.cause, CrawlError):
            raise type(error.cause)(f"on {node}: {error.cause}") from None
        raise CrawlError(f"on {node}: a worker failed:\n{error}") from None
    except RayError as error:
        if getattr(error, "actor_init_failed", False):  # Ray never tries that again.
            why = str(error).strip().splitlines()[-1]
            raise CrawlError(f"on {node}: cannot start a worker. Is Amble installed there? {why}") from None
        raise Away(node) from None


class _Holder:
    """An actor that owns any one object.

    It makes that at the first call, so that a failure reaches the caller.
    """

    def __init__(self, folder: Folder, make: Callable[[], object], version: str) -> None:
        self._folder, self._make, self._version = folder, make, version
        self._held: object = None

    def call(self, method: str, *arguments: object, **options: object) -> object:
        require_version(self._version)
        with self._folder.errors():
            self._held = self._held or self._make()
            return getattr(self._held, method)(*arguments, **options)


class Remote:
    """Owns an actor on a node, and stands for the object in it. A call raises `Away` if the node is."""

    def __init__(
        self, ray: Any, node: str, folder: Folder, make: Callable[[], object], *, restartable: bool
    ) -> None:
        """An object that holds a transaction is not `restartable`: a new one would carry on without it."""
        self._ray, self._node = ray, node
        self._actor = start(ray, node, _Holder, folder, make, __version__, restarts=-1 if restartable else 0)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)

    def _call(self, method: str, *arguments: object, **options: object) -> Any:
        # Not `ray.wait`, which swallows the exit code that a signal's handler chose.
        answer = self._actor.call.remote(method, *arguments, **options).future()
        while not futures.wait([answer], timeout=0.5).done:
            if self._node not in self._ray.cluster_resources():
                raise Away(self._node)
        with errors(self._node):
            return answer.result()

    def close(self) -> None:
        self._ray.kill(self._actor)  # Its locks go with its process.
