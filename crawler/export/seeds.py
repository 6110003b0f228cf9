"""What became of each seed."""

import re
from collections.abc import Iterator
from itertools import batched
from typing import NamedTuple

from crawler.export import readings
from crawler.export.account import Account
from crawler.export.contents import Contents
from crawler.export.excluded import Excluded
from crawler.model import FAILURES, LIMITS, Outcome
from crawler.policy import urls
from crawler.store.reading import listing
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import View
from crawler.store.scratch import Seeds

_REFUSAL = re.compile(r"HTTP (401|403|429|451)\b|bot check|consent wall")
_SHELL_VARIES = 1000  # An app answers every URL with one shell, give or take a title.
_REASONS: dict[str, str] = {
    **dict.fromkeys((*FAILURES, Outcome.PARKED, Outcome.NO_HTTPS, Outcome.WWW_ONLY), "dead"),
    **dict.fromkeys(LIMITS, "limit"),
    Outcome.CHALLENGED: "refused",
    Outcome.QUEUED: "waiting",
    Outcome.ROBOTS_DISALLOWED: "robots_txt",
    Outcome.REDIRECTED: "moved",
    Outcome.SITEMAP: "no_pages",
    Outcome.FETCHED: "no_pages",
}


class SeedRecord(NamedTuple):
    seed: str
    host: str
    site: str  # The host without `www.`.
    led_to: str | None
    moved: bool  # To another registered domain.
    outcome: str
    detail: str | None
    status: int | None
    fetched: int
    waiting: int
    skipped: int
    same_as: str | None  # The seed that reached `led_to` first, and so has its pages.
    reason: str | None  # Why it gave no text.
    held: int  # By a limit, for low yield, or because it was removed.
    removed: bool


class _End(NamedTuple):
    seed: str
    url: str
    abroad: int
    filed_under: str
    outcome: str
    detail: str | None
    status: int | None
    address: str | None
    size: int | None
    warc_file: str | None
    warc_offset: int | None
    warc_length: int | None
    fetched: int
    waiting: int
    skipped: int
    held: int
    largest: int

    @property
    def may_be_shell(self) -> bool:
        """It led to a page, and to none that has much more in it."""
        alone = self.fetched > 0 and self.largest <= (self.size or 0) + _SHELL_VARIES
        return self.outcome == Outcome.FETCHED and alone


def seeds(
    view: View, selection: Selection = EVERYTHING, account: Account | None = None
) -> Iterator[SeedRecord]:
    """The hosts of `selection` are the seeds' own. Its other filters judge the URL that each led to."""
    account, excluded = account or Account(), Excluded.of(view)
    with Seeds() as store, Contents(view, account) as contents:
        for shard, bounds in account.walk(view, "urls"):
            store.add_yields(listing.yields(shard, bounds))
        for shard in view.shards:
            for rows in listing.roots(shard, selection):
                store.add_roots(rows)
        removed = listing.removed(view.shards[0])
        every = map(_End._make, store.ends())
        ends = (end for end in every if selection.covers(urls.host_of(end.seed)) and not excluded.url(end.seed))
        for batch in batched(ends, 5000):
            answers = contents.read(readings.needs_rendering, (end for end in batch if end.may_be_shell))
            shells = {end.seed for end, is_shell in answers if is_shell}
            for end in batch:
                yield _record(end, end.seed in shells, end.seed in removed, excluded)


def _record(end: _End, is_shell: bool, is_removed: bool, excluded: Excluded) -> SeedRecord:
    host = urls.host_of(end.seed)
    start = (end.seed, host, host.removeprefix("www."))
    if excluded.url(end.url):
        return SeedRecord(
            *start,
            None,
            bool(end.abroad),
            Outcome.EXCLUDED.value,
            None,
            None,
            0,
            0,
            0,
            None,
            "excluded",
            0,
            is_removed,
        )
    same_as = excluded.hide(end.filed_under) if end.filed_under != end.seed else None
    detail = excluded.hide(end.detail) if end.outcome == Outcome.REDIRECTED else end.detail
    reason = "needs_rendering" if is_shell else _reason(end)
    fate = (end.url, bool(end.abroad), end.outcome, detail, end.status)
    return SeedRecord._make(
        (*start, *fate, end.fetched, end.waiting, end.skipped, same_as, reason, end.held, is_removed)
    )


def _reason(end: _End) -> str | None:
    if end.fetched:
        return None
    if end.outcome == Outcome.FETCHED and end.filed_under != end.seed:
        return "duplicate"
    if end.outcome in (Outcome.SITEMAP, Outcome.NOINDEX) and end.waiting:
        return "waiting"
    reason = _REASONS.get(end.outcome, end.outcome)
    return "refused" if reason == "dead" and _REFUSAL.search(end.detail or "") else reason
