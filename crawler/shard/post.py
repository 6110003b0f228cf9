"""Links between shards. A parcel leaves once it is durable here, and is kept until it is durable there."""

from crawler import clock
from crawler.frontier.intake import Intake
from crawler.shard.messages import Parcel, Receipt, Send
from crawler.store import outbox
from crawler.store.state import State

_WINDOW = 32  # Parcels on their way to one shard. The rest wait on disk.


class Post:
    def __init__(self, state: State, intake: Intake, send: Send) -> None:
        self._state = state
        self._intake = intake
        self._send = send
        self._sent = [0] * state.shards  # The last parcel's id.
        self._unanswered: list[set[int]] = [set() for _ in range(state.shards)]
        self._taken: list[tuple[int, int]] = []

    def after_commit(self) -> None:
        for sender, parcel in self._taken:
            self._send(sender, Receipt(self._state.shard, parcel))
        self._taken.clear()
        for shard, unanswered in enumerate(self._unanswered):
            for parcel, links in self._state.outbox.parcels(
                shard, self._sent[shard], _WINDOW - len(unanswered)
            ):
                self._sent[shard] = parcel
                unanswered.add(parcel)
                self._send(shard, Parcel(self._state.shard, parcel, links))

    def on_parcel(self, parcel: Parcel) -> None:
        for links in outbox.unpack(parcel.links):
            self._intake.admit(links, clock.now())
        self._taken.append((parcel.sender, parcel.id))

    def on_receipt(self, receipt: Receipt) -> None:
        self._unanswered[receipt.sender].discard(receipt.id)
        self._state.outbox.remove(receipt.id)

    def on_restart(self, shard: int) -> None:
        self._sent[shard] = 0
        self._unanswered[shard].clear()

    def is_idle(self) -> bool:
        return not self._taken and self._state.outbox.is_empty()
