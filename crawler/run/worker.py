"""A worker process: one shard, and its end of the socket to the parent."""

import asyncio
import os
import pickle
import signal
import socket
import traceback
from collections import defaultdict

import uvloop

from crawler import memory
from crawler.engine.messages import Message
from crawler.errors import CrawlError
from crawler.frontier.changes import ShardRestarted
from crawler.run import local
from crawler.sandbox import frames
from crawler.store.folder import Folder

# Messages wait this long, to go in a batch: waking two other processes costs more than they do.
_GATHER = 0.004


class _Outgoing:
    """Owns the messages that wait to go to the parent."""

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._waiting: defaultdict[int, list[Message]] = defaultdict(list)

    def write(self, *message: object) -> None:
        self._writer.write(frames.pack(message))

    def send(self, shard: int, message: Message) -> None:
        if not self._waiting:
            asyncio.get_running_loop().call_later(_GATHER, self.flush)
        self._waiting[shard].append(message)

    def flush(self) -> None:
        if self._waiting:  # Pickled apart, so that the parent passes them on unread.
            self.write(
                "messages", [(shard, pickle.dumps(messages)) for shard, messages in self._waiting.items()]
            )
            self._waiting.clear()


async def _serve(reader: asyncio.StreamReader, outgoing: _Outgoing) -> None:
    path, settings, scoring, shard = await frames.receive(reader)
    async with local.running(Folder(path), settings, scoring, shard, outgoing.send) as handle:
        while True:
            try:
                message = await frames.receive(reader)
            except EOFError:
                os._exit(1)  # The parent was killed. No orphan may go on crawling, and a crash loses nothing.
            match message:
                case ("messages", messages):
                    handle.shard.mailbox.deliver(pickle.loads(messages))
                case ("restarted", peer):
                    handle.shard.mailbox.deliver([ShardRestarted(peer)])
                case ("report", control):
                    outgoing.flush()
                    outgoing.write("report", await handle.report(control))
                case ("stop",):
                    return


async def _main() -> None:
    reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=os.dup(0)), limit=1 << 22)
    outgoing = _Outgoing(writer)
    try:
        await _serve(reader, outgoing)
        outgoing.write("stopped")
    except EOFError:
        return
    except CrawlError as error:
        outgoing.write("failed", str(error))
    except Exception:
        outgoing.write("failed", "a worker failed:\n" + traceback.format_exc())
    writer.close()
    await writer.wait_closed()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Service managers signal everyone; the parent stops us.
    memory.tune()
    uvloop.run(_main())
