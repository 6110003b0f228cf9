"""The part of getting ready that is done at each shard, on the machine that holds it."""

from collections.abc import Sequence
from contextlib import ExitStack

from crawler import clock
from crawler.frontier.changes import LostRecords, Message, NewRun, Retry
from crawler.frontier.frontier import Frontier, NewSeed
from crawler.store import database
from crawler.store.amendments import Amendment
from crawler.store.folder import Folder, Manifest
from crawler.store.store import Store


def _nobody(shard: int, message: Message) -> None:
    raise AssertionError("no shard is running")


class Setup:
    """Owns a shard's store while no crawl runs. Nothing that it does counts until `begin_run` or `apply`."""

    def __init__(self, folder: Folder, manifest: Manifest, shard: int, *, create: bool = False) -> None:
        self._settings, self._manifest = manifest.in_force(), manifest
        if create:
            folder.clear_false_start(shard, manifest.shards)
        else:
            database.own(folder, manifest, shard)
        with ExitStack() as stack:
            self._store = store = stack.enter_context(Store.open(folder, shard, manifest.shards))
            self._meta, self._roots, self._origins = store.meta, store.roots, store.origins
            self._meta.set("crawl", manifest.id)
            self._frontier = Frontier(self._settings, store, _nobody)
            self._roots_before = self._roots.count()
            self._stack = stack.pop_all()

    def stranger(self, seeds: Sequence[NewSeed]) -> str | None:
        """The first host that is of none of the crawl's own sites."""
        return next((seed.info.host for seed in seeds if not self._is_known(seed)), None)

    def _is_known(self, seed: NewSeed) -> bool:
        return self._frontier.is_own_site(seed.info) or self._roots.is_removed(seed.url)

    def add_seeds(self, seeds: Sequence[NewSeed]) -> int:
        """Count those that have been removed. Only an amendment brings one back."""
        self._frontier.add_seeds(seeds)
        return sum(self._roots.is_removed(seed.url) for seed in seeds)

    def has_new_seeds(self) -> bool:
        return self._roots.count() > self._roots_before

    def has_revisits(self) -> bool:
        return self._origins.has_unlimited_work()

    def begin_run(self, run: NewRun, *, resumes: bool) -> None:
        """If it `resumes` a recrawl that was stopped, the changes that they find count as one run's."""
        if not resumes:
            self._meta.set("changes_since", clock.now())
        self._meta.set("amended", self._manifest.amended)
        self._meta.set("stated", self._manifest.stated)  # In case the manifest is lost.
        self._store.begin_run(self._settings, clock.now())
        self.apply(run)

    def amend(self, amendment: Amendment) -> None:
        if amendment.number > self._meta.get("amended", 0):  # It may have had it from a run that was killed.
            self.apply(amendment)

    def apply(self, change: NewRun | Amendment | Retry | LostRecords) -> int:
        requeued = self._frontier.apply(change, clock.now())
        self._store.commit()
        return requeued

    def close(self) -> None:
        self._stack.close()
