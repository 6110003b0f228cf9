"""What has been learnt of each origin's templates, and what each site has shown."""

import sqlite3
from collections.abc import Iterable
from zlib import crc32

from crawler.policy.yields import Group, Template

_LEARNT = "name, kind, fetches, total, credit, goods, barren, noindex, views, held, proof"
_SAVE = f"""INSERT INTO templates (origin, number, {_LEARNT}) VALUES (?{", ?" * 12}) ON CONFLICT DO
            UPDATE SET ({_LEARNT}) = ({", ".join("excluded." + name for name in _LEARNT.split(", "))})"""


class Templates:
    """Owns the tables `templates` and `shown`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def of_origin(self, origin: int) -> list[Template]:
        rows = self._db.execute(
            f"SELECT number, {_LEARNT} FROM templates WHERE origin = ? ORDER BY 1", (origin,)
        )
        return [Template(number, name, Group(group), *rest) for number, name, group, *rest in rows]

    def save(self, origin: int, it: Template) -> None:
        given = (it.fetches, it.total, it.credit, it.goods, it.barren, it.noindex)
        self._db.execute(
            _SAVE, (origin, it.number, it.name, int(it.group), *given, it.views, it.held, it.proof)
        )

    def holding(self, origin: int | None = None) -> list[tuple[int, int]]:
        """The origin and the number of each template that holds any URL."""
        query = "SELECT origin, number FROM templates WHERE held_urls"
        return self._db.execute(
            *((query, ()) if origin is None else (query + " AND origin = ?", (origin,)))
        ).fetchall()

    def mirrors_of(self, name: str, host: str) -> list[int]:
        """The origins that have this template, of being copies of an origin on this host."""
        query = f"""SELECT origin FROM origins CROSS JOIN templates ON origin = origins.id
                    WHERE host IN (?2, 'www.' || ?2) AND kind = {Group.MIRRORED:d} AND name = ?1"""
        return [row[0] for row in self._db.execute(query, (name, host.removeprefix("www.")))]

    def has_shown(self, host: str, mark: int) -> bool:
        query = "SELECT 1 FROM shown WHERE site = ? AND hash = ?"
        return self._db.execute(query, (site_key(host), mark)).fetchone() is not None

    def show(self, host: str, slot: int, marks: Iterable[int]) -> set[int]:
        """Note that a site has shown these, and return those that it had not shown before."""
        marks = list(marks)
        rows = ", ".join(f"(?1, ?{3 + index}, ?2)" for index in range(len(marks)))
        insert = f"INSERT OR IGNORE INTO shown VALUES {rows} RETURNING hash"
        return (
            {mark for (mark,) in self._db.execute(insert, (site_key(host), slot, *marks))} if marks else set()
        )


def site_key(host: str) -> int:
    return crc32(host.removeprefix("www.").encode())
