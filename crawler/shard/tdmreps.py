"""Reading the TDMRep files that their origins keep somewhere else."""

from crawler import clock
from crawler.policy import reservations
from crawler.shard.files import Files
from crawler.shard.messages import Want
from crawler.shard.supplies import Wants
from crawler.shard.tasks import Tasks
from crawler.store.state import State

_AT_ONCE = 200


class TdmRedirects:
    """Owns the origins whose redirects are being followed.

    The state holds each until its file has been read.
    """

    def __init__(self, state: State, wants: Wants, tasks: Tasks) -> None:
        self._state, self._wants, self._tasks = state, wants, tasks
        self._following: set[int] = set()

    def follow(self) -> None:
        for origin, url, target in self._state.origins.tdmrep_redirects(_AT_ONCE):
            if origin not in self._following:
                self._following.add(origin)
                via = url + reservations.TDMREP
                found = self._state.urls.find(via)
                want = Want(
                    self._state.shard, target, clock.now() - clock.HOUR, via, found.seed if found else via, 0
                )
                self._tasks.spawn(self._read(origin, want))

    async def _read(self, origin: int, want: Want) -> None:
        file = await Files(self._wants, want, None, reservations.LARGEST_TDMREP).fetch(want.url)
        if not isinstance(file, str) and file.status in (200, 404, 410):
            is_one = file.status == 200 and reservations.tdmrep_rules(file.body)
            self._state.origins.keep_tdmrep(origin, file.body if is_one else None)
        self._state.origins.set_tdmrep_redirect(origin, None)
        self._following.remove(origin)
