"""Folders that earlier versions wrote. Each is a crawl of two sites by two workers, stopped half way."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from crawler.store import database
from crawler.store.folder import FORMAT


def _shape(db):
    objects = db.execute("SELECT type, name, sql FROM sqlite_schema ORDER BY name").fetchall()
    return [
        db.execute(f"PRAGMA table_xinfo({name})").fetchall()
        if kind == "table"
        else " ".join((sql or "").split())
        for kind, name, sql in objects
    ]


@pytest.mark.parametrize("version", range(1, FORMAT))
async def test_an_earlier_folder_opens_whole_and_resumes(web, crawl, version):
    with tarfile.open(Path(__file__).parents[1] / "data" / f"format-{version}.tar.xz") as archive:
        archive.extractall(crawl.home, filter="data")
    then = [json.loads(line) for line in (crawl.folder / "pages.jsonl").read_text().splitlines()]
    now = crawl.pages()
    assert len(now) == len(then) > 10
    assert all(page.items() <= now[page["url"]]._asdict().items() for page in then)
    assert [page.title for page in crawl.api.pages() if b"<a" in page.body] == ["A page"] * 6
    audit = crawl.api.audit("a.test")
    assert audit.unjudged == audit.requests * (version == 1) and audit.requests > 0 and len(audit.robots) == 1

    with (
        closing(sqlite3.connect(next(crawl.folder.rglob("*.sqlite")))) as upgraded,
        closing(database.open_for_writing(crawl.home / "new.sqlite")) as new,
    ):
        assert _shape(upgraded) == _shape(new)

    web.sites["b.test"] = {"/": b"HTTP/1.0 200 OK\r\n\r\nhello"}
    await crawl.run(web.url("b.test"), workers=1, max_pages=7)
    assert len(crawl.fetched()) == 7 and set(crawl.archived().values()) == {1}
