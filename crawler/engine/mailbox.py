"""Messages in and out. One that a shard sends to itself takes the same way as any other."""

from collections.abc import Callable, Iterable

from crawler.engine.messages import Message, Send
from crawler.engine.tasks import Tasks


class Mailbox:
    """Owns the counts by which the supervisor knows that no message is under way."""

    def __init__(self, shard: int, send_away: Send, take: Callable[[Message], None], tasks: Tasks) -> None:
        """It is fine for `send_away` to lose a message if the shard that it is for restarts."""
        self._shard = shard
        self._send_away = send_away
        self._take = take
        self._tasks = tasks
        self.taken = 0
        self.under_way = 0  # To ourselves.

    def send(self, shard: int, message: Message) -> None:
        if shard == self._shard:
            self.under_way += 1
            self._tasks.soon(self._take_own, message)
        else:
            self._send_away(shard, message)

    def _take_own(self, message: Message) -> None:
        self.under_way -= 1
        self.deliver([message])

    def deliver(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self.taken += 1
            self._tasks.guarded(self._take, message)
        self._tasks.wake()
