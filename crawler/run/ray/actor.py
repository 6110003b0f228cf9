"""A shard as a Ray actor: the counterpart of `worker`."""

import asyncio
import pickle
from contextlib import AsyncExitStack
from typing import Any

from ray.exceptions import RayError

from crawler import memory
from crawler.config.secrets import Secrets
from crawler.config.settings import Settings
from crawler.engine.messages import Control, Message, Report
from crawler.frontier.changes import ShardRestarted
from crawler.run import local
from crawler.run.ray import nodes
from crawler.run.scoring import Scoring
from crawler.store import database
from crawler.store.folder import Folder, Manifest

_GATHER = 0.02  # Messages wait this long, to go in a batch: a call costs far more than they do.
_RETRY = 0.5


class Actor:
    """Owns a shard, and the messages that wait to go to its peers.

    Ray neither keeps an async actor's calls in order nor says whether a failed one ran. So messages go to a
    peer one batch at a time, stamped with this actor's incarnation and a number, and again until they are
    taken.
    """

    def __init__(self, folder: Folder, settings: Settings, scoring: Scoring | None, shard: int) -> None:
        self._folder, self._settings, self._scoring, self._shard = folder, settings, scoring, shard
        self._stack = AsyncExitStack()
        self._local: local.Local | None = None
        self._peers: list[Any] = []
        self._waiting: dict[int, list[Message]] = {}
        self._senders: dict[int, asyncio.Task[None]] = {}
        self._sent = 0
        self._heard: dict[int, tuple[int, int]] = {}
        self._stopped = False

    async def start(
        self, version: str, manifest: Manifest, peers: list[Any], *secrets: tuple[str, Secrets]
    ) -> None:
        """Apart from `report`: this call may wait long for its node, and a control message must be fresh.

        Ray keeps a constructor's arguments, and may spill a large argument to disk. So the secrets come here,
        each host's by themselves.
        """
        if self._local is not None or self._stopped:
            return
        nodes.require_version(version)
        with self._folder.errors():
            database.own(self._folder, manifest, self._shard)
        memory.tune()
        self._peers = peers
        settings = self._settings.with_secrets(dict(secrets))
        running = local.running(self._folder, settings, self._scoring, self._shard, self._send)
        self._local = await self._stack.enter_async_context(running)
        for peer in {*range(len(peers))} - {self._shard}:  # An empty batch tells them of a new incarnation.
            self._waiting.setdefault(peer, [])
            self._start_sender(peer)

    async def report(self, control: Control) -> Report | None:
        """None from an incarnation that has yet to be started."""
        with self._folder.errors():
            return await self._local.report(control) if self._local else None

    def _send(self, peer: int, message: Message) -> None:
        self._waiting.setdefault(peer, []).append(message)
        self._start_sender(peer)

    def _start_sender(self, peer: int) -> None:
        if peer not in self._senders:
            self._senders[peer] = asyncio.create_task(self._carry(peer))

    async def _carry(self, peer: int) -> None:
        while peer in self._waiting:
            await asyncio.sleep(_GATHER)
            assert self._local is not None
            self._sent += 1
            batch = (
                self._shard,
                (self._local.shard.incarnation, self._sent),
                pickle.dumps(self._waiting.pop(peer)),
            )
            while not await self._hand_over(peer, batch):
                await asyncio.sleep(_RETRY)
        del self._senders[peer]

    async def _hand_over(self, peer: int, batch: tuple[object, ...]) -> bool:
        try:
            return bool(await self._peers[peer].deliver.remote(*batch))
        except RayError:  # Not only a death: the peer's node may be short of memory, or have lost the batch.
            return False

    async def deliver(self, sender: int, stamp: tuple[int, int], packed: bytes) -> bool:
        if self._local is None:
            return False
        last = self._heard.get(sender, (0, 0))
        if stamp > last:
            self._heard[sender] = stamp
            # Before the new incarnation's own messages, or a permit that it has just been given would be
            # revoked.
            news = [ShardRestarted(sender)] if stamp[0] != last[0] and stamp[0] > 1 else []
            self._local.shard.mailbox.deliver([*news, *pickle.loads(packed)])
        return True

    async def stop(self) -> bool:
        """True if this incarnation had work, all of which is now committed."""
        self._stopped = True
        await self._stack.aclose()
        return self._local is not None
