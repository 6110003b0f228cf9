"""Reading the TDMRep files that their origins keep somewhere else."""

from crawler import clock
from crawler.engine.subresources import SubresourceClient
from crawler.engine.tasks import Tasks
from crawler.frontier.changes import TdmrepRead
from crawler.frontier.frontier import Frontier
from crawler.model import Outcome, Visit
from crawler.policy import purposes, reservations
from crawler.store.origins import Origins

_AT_ONCE = 200


class TdmrepRedirects:
    """Owns the origins whose redirects are being followed.

    The state lists each until its file has been read.
    """

    def __init__(self, origins: Origins, frontier: Frontier, files: SubresourceClient, tasks: Tasks) -> None:
        self._origins, self._frontier, self._files, self._tasks = origins, frontier, files, tasks
        self._following: set[str] = set()

    def is_idle(self) -> bool:
        return not self._origins.tdmrep_redirects(1)

    def follow(self) -> None:
        for origin, target, seed in self._origins.tdmrep_redirects(_AT_ONCE):
            if origin not in self._following:
                self._following.add(origin)
                self._tasks.spawn(
                    self._read(Visit(0, origin, reservations.TDMREP, purposes.TDMREP, seed=seed), target)
                )

    async def _read(self, via: Visit, target: str) -> None:
        found = await self._files.get(target, purposes.TDMREP, via, clock.now() - clock.HOUR)
        file = (b"" if found == Outcome.NO_TDMREP else None) if isinstance(found, str) else found.body
        self._frontier.apply(TdmrepRead(via.origin, file), clock.now())
        self._following.remove(via.origin)
