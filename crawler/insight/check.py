"""Comparing the archive with the state: is every record where the state says, and whole?"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from crawler.errors import CrawlError
from crawler.store.reading import listing, totals
from crawler.store.reading.view import Shard, View, steps

MISSING, DAMAGED = "missing", "damaged"


class LostRecord(NamedTuple):
    problem: str  # `missing` if its file is not in the crawl folder, and otherwise `damaged`.
    url: str
    warc_file: str
    warc_offset: int
    warc_length: int


class Findings(NamedTuple):
    records: int  # That the state knows of.
    lost: list[LostRecord]
    missing_files: list[str]
    invalid_files: list[str]  # A WARC reader would fail somewhere in these, though none of `lost` is in them.
    manifest_restored: bool = False
    requeued: int | None = None  # URLs, after a repair.

    @property
    def is_sound(self) -> bool:
        return not self.lost

    def lost_parts(self) -> dict[str, list[int]]:
        """The offsets of the lost records, by file."""
        parts: dict[str, list[int]] = {}
        for record in self.lost:
            parts.setdefault(record.warc_file, []).append(record.warc_offset)
        return parts

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"lost": [record._asdict() for record in self.lost]}


def check(view: View) -> Findings:
    records, lost = 0, []
    files: dict[str, Shard] = {}
    for shard in view.shards:
        if (answer := shard.rows("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise CrawlError(f"the state in {view.folder.path} is damaged: {' '.join(answer.split())}")
        files |= dict.fromkeys(totals.archives(shard), shard)
        for batch in _records(shard):
            records += len(batch)
            for (url, *place), is_sound in zip(batch, shard.are_sound(batch), strict=True):
                if not is_sound:
                    lost.append(LostRecord(MISSING if is_sound is None else DAMAGED, url, *place))
    missing = {record.warc_file for record in lost if record.problem == MISSING}
    suspects = sorted(files.keys() - {record.warc_file for record in lost})
    invalid = [name for name in suspects if files[name].is_valid_file(name) is False]
    return Findings(records, lost, sorted(missing), invalid)


def _records(shard: Shard) -> Iterator[list[Any]]:
    for bounds in steps(shard, "requests"):
        yield listing.archived_requests(shard, bounds)
    for bounds in steps(shard, "urls", 50_000):
        yield listing.archived_renderings(shard, bounds)
