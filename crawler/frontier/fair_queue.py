"""A queue that is fair between sites."""

from collections import OrderedDict, deque


class FairQueue[T]:
    """Owns the items that wait.

    Sites alternate, so one with a thousand hosts is served as often as one with a single host.
    """

    __slots__ = ("_sites", "_size")

    def __init__(self) -> None:
        self._sites: OrderedDict[str, deque[T] | list[T]] = OrderedDict()
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def join(self, site: str, item: T, *, urgent: bool = False) -> None:
        """`urgent` goes first in its site, and puts that site first unless it was queued already."""
        self._size += 1
        waiting = self._sites.get(site)
        if waiting is None:
            self._sites[site] = [item]
            if urgent:
                self._sites.move_to_end(site, last=False)
            return
        if isinstance(waiting, list):  # Most sites have one host, and a deque is ten times the size.
            waiting = self._sites[site] = deque(waiting)
        if urgent:
            waiting.appendleft(item)
        else:
            waiting.append(item)

    def pop(self) -> T:
        self._size -= 1
        site, waiting = self._sites.popitem(last=False)
        if isinstance(waiting, list):
            return waiting[0]
        item = waiting.popleft()
        if waiting:
            self._sites[site] = waiting
        return item
