"""A crawl's seeds, as they will be once its pending amendments are in force."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from crawler.cache import Cache
from crawler.errors import UsageError
from crawler.extract.seeds import Seed
from crawler.policy import domains, scope, urls
from crawler.policy.scope import Reach, Root
from crawler.store.amendments import Amendment
from crawler.store.reading import tracing
from crawler.store.reading.view import View

_EXAMPLES = 3
_SITES = 1000


class SeedList:
    """Holds the seeds that are about to be added or removed, and what has been read of each site's."""

    def __init__(self, view: View, pending: Iterable[Amendment]) -> None:
        self._view, self._mode = view, view.settings.scope.mode
        self._coming: defaultdict[str, dict[str, bool]] = defaultdict(dict)
        for amendment in pending:
            self._note([seed.url for seed in amendment.add], stays=True)
            self._note(amendment.remove, stays=False)
        self._forget()

    def _note(self, seeds: Iterable[str], *, stays: bool) -> None:
        for seed in seeds:
            self._coming[_root(seed).site][seed] = stays

    def _forget(self) -> None:
        self._seeds: Cache[str, dict[str, bool]] = Cache(_SITES)
        self._roots: Cache[str, set[Root]] = Cache(_SITES)

    def _seeds_of(self, site: str) -> dict[str, bool]:
        """Each with whether it is still in the crawl."""
        if (seeds := self._seeds.get(site)) is None:
            stored = tracing.seeds(self._view.shard_of(site), site)
            seeds = self._seeds.put(site, stored | self._coming.get(site, {}))
        return seeds

    def _roots_of(self, site: str) -> set[Root]:
        if (roots := self._roots.get(site)) is None:
            staying = (seed for seed, stays in self._seeds_of(site).items() if stays)
            roots = self._roots.put(site, {_root(seed).under(self._mode) for seed in staying})
        return roots

    def _reach(self, host: str) -> Reach:
        domain = domains.registered(host)
        roots = (root for site in domains.lineage(host, domain) for root in self._roots_of(site))
        return scope.reach_of(host, domain, roots, self._mode)

    def stranger(self, seeds: Iterable[Seed]) -> str | None:
        """The first host that is of none of the crawl's own sites."""
        return next((seed.host for seed in seeds if not self._reach(seed.host).own), None)

    def meant_by(self, typed: Seed) -> list[str]:
        """A host's name alone stands for every seed on that host, with or without `www.`.

        Those that have been removed already are left out.
        """
        known = self._seeds_of(_root(typed.url).site)
        if typed.bare and typed.url == f"https://{typed.host}/":
            found = list(known)
        else:
            found = [url for url in typed.spellings if url in known]
        if found:
            return [seed for seed in found if known[seed]]
        others = ", ".join([seed for seed, stays in known.items() if stays][:_EXAMPLES])
        hint = (
            f"Its host has {others}." if others else "To keep away from any site or page, use `crawl exclude`."
        )
        shown = typed.url.removeprefix("https://") if typed.bare else typed.url
        raise UsageError(f"{shown} is not a seed of this crawl. {hint}")

    def remove(self, seeds: Sequence[str]) -> list[str]:
        """Take these as gone, and return those of them that another seed keeps in scope."""
        self._note(seeds, stays=False)
        self._forget()
        reaches = ((seed, self._reach(urls.host_of(seed))) for seed in seeds)
        return [seed for seed, reach in reaches if reach.own and reach.covers(urls.split(seed)[1])]


def _root(seed: str) -> Root:
    host = urls.host_of(seed)
    return scope.root_of(seed, host, domains.registered(host))
