"""Links between shards. A batch leaves once it is durable here, and is kept until it is durable there."""

from crawler import clock
from crawler.engine.messages import Ack, LinkBatch, Send
from crawler.frontier.frontier import Frontier
from crawler.store.outbox import Outbox, unpack

_WINDOW = 32  # Batches on their way to one shard. The rest wait on disk.


class LinkExchange:
    """Owns which batches have been sent, and which have been taken but not yet acknowledged."""

    def __init__(self, outbox: Outbox, frontier: Frontier, shard: int, shards: int, send: Send) -> None:
        self._outbox, self._frontier, self._shard, self._send = outbox, frontier, shard, send
        self._last_sent = [0] * shards
        self._unacknowledged: list[set[int]] = [set() for _ in range(shards)]
        self._taken: list[LinkBatch] = []

    def after_commit(self) -> None:
        for batch in self._taken:
            self._send(batch.sender, Ack(self._shard, batch.id))
        self._taken.clear()
        for shard, under_way in enumerate(self._unacknowledged):
            for number, links in self._outbox.batches(shard, self._last_sent[shard], _WINDOW - len(under_way)):
                self._last_sent[shard] = number
                under_way.add(number)
                self._send(shard, LinkBatch(self._shard, number, links))

    def receive(self, message: LinkBatch | Ack) -> None:
        if isinstance(message, Ack):
            self._unacknowledged[message.sender].discard(message.id)
            self._outbox.remove(message.id)
            return
        for links in unpack(message.links):
            self._frontier.add(links, clock.now())
        self._taken.append(message._replace(links=""))

    def on_restart(self, shard: int) -> None:
        self._last_sent[shard] = 0
        self._unacknowledged[shard].clear()

    def is_idle(self) -> bool:
        return not self._taken and self._outbox.is_empty()
