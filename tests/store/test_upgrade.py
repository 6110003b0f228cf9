"""Folders that earlier versions wrote. In each, `pages.jsonl` is what that version exported from it.

`format-N` is a crawl of two sites by two workers, stopped half way. The others were made by 0.1.0 with
`--delay 0`, from the sites below, and stopped while the server held back an answer.
"""

import json
import signal
import sqlite3
import subprocess
import sys
import tarfile
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import pytest

from crawler.errors import CrawlError
from crawler.model import Band
from crawler.policy import purposes
from crawler.policy.reservations import TDMREP
from crawler.store import database, outbox, upgrade
from crawler.store.folder import FORMAT, Folder, lock
from tests.support.browsers import app, script
from tests.support.web import Reply, moved, page, sitemap, text, tree, validating

PORT = 18402
A, C = f"http://a.test:{PORT}", f"http://c.test:{PORT}"  # Of two workers, each has one.
DATED = f"""<urlset><url><loc>{C}/undated</loc></url>
            <url><loc>{C}/dated</loc><lastmod>2026-01-02</lastmod></url></urlset>"""

CRAWLED = tree(8) | {
    "/robots.txt": text(f"User-agent: *\nDisallow: /private\nSitemap: {A}/index.xml"),
    "/": page("/1", "/2", "/3", "/private", "/old"),
    "/old": moved("/new"),
    "/index.xml": sitemap(A + "/map.xml", index=True),
    "/map.xml": sitemap(A + "/1", A + "/listed"),
    "/new": page(),
    "/listed": page(),
}
RECRAWLED = tree(4) | {
    "/robots.txt": text(f"Sitemap: {A}/one.xml\nSitemap: {A}/two.xml"),
    "/": page("/1", "/2", "/3", "/missing"),
    "/one.xml": sitemap(A + "/1"),
    "/two.xml": sitemap(A + "/2"),
}
CHANGED = RECRAWLED | {
    "/1": page(body="<p>Other words"),
    "/3": page(body="<p>Yet other words"),
    "/two.xml": sitemap(A + "/2", A + "/listed"),
    "/listed": page(),
}
RENDERED = {
    "/": app("app.innerHTML = '<a href=/shop>Shop</a>'"),
    "/shop": app("", "/first.js", "/second.js"),
    "/first.js": script("document.title = 'Shop'"),
    "/second.js": script("app.innerHTML = '<a href=/oak>Oak</a>'"),
    "/oak": page(),
}
SENDING = {
    "/robots.txt": text(f"Sitemap: {A}/index.xml\nSitemap: {C}/named.xml"),
    "/": page(C + "/1", C + "/2", "/away", "/last"),
    "/away": moved(C + "/moved"),
    "/index.xml": sitemap(A + "/map.xml", C + "/map.xml", index=True),
    "/map.xml": Reply(DATED, type="application/xml"),
    "/last": page(),
}
RECEIVING = {target: page() for target in ("/", "/1", "/2", "/moved", "/undated", "/dated", "/3", "/4")} | {
    "/named.xml": sitemap(C + "/3"),
    "/map.xml": sitemap(C + "/4"),
}

# The command, which is killed at the nth statement, or renaming of a file, that has some words in it.
KILLED = """
import os, signal, sqlite3, sys
from crawler.cli.main import main

words, left, connect = sys.argv.pop(1), int(sys.argv.pop(1)), sqlite3.connect

def see(step):
    global left
    left -= words in step
    if not left:
        os.kill(os.getpid(), signal.SIGKILL)

def traced(*arguments, **how):
    db = connect(*arguments, **how)
    db.set_trace_callback(see)
    return db

sqlite3.connect = traced
sys.addaudithook(lambda event, paths: event == "os.rename" and see(str(paths[1])))
main()
"""


def _unpack(crawl, name):
    with tarfile.open(Path(__file__).parents[1] / "data" / f"format-{name}.tar.xz") as archive:
        archive.extractall(crawl.home, filter="data")


def _serve(web, sites):
    """A folder's URLs have their port in them, and another test may have that at some of the addresses."""
    web.sites |= sites
    for address in web.addresses:
        with suppress(OSError):
            web.serve_tls(None, [address], PORT)
            web.names |= {host: [address] for host in sites}
            return
    pytest.fail(f"port {PORT} is in use")


def _exported(crawl, what):
    return [json.loads(line) for line in (crawl.folder / f"{what}.jsonl").read_text().splitlines()]


def _rows(crawl, query):
    with crawl.view() as view:
        return [row for shard in view.shards for row in shard.rows(query)]


def _queue(crawl):
    query = "SELECT target, band, tries FROM urls WHERE band IS NOT NULL ORDER BY band, priority, id"
    return _rows(crawl, query)


def _records(crawl):
    return {record.headers["WARC-Record-ID"]: record.body for record in crawl.records()}


def _opens_whole(crawl):
    then, now = _exported(crawl, "pages"), crawl.pages()
    assert len(now) == len(then)
    assert all(page.items() <= now[page["url"]]._asdict().items() for page in then)
    for old, new in zip(_exported(crawl, "log"), crawl.log(), strict=True):
        assert old.items() <= new._asdict().items()
    assert all(b"<head>" in page.body for page in crawl.api.pages())
    assert Folder(crawl.folder).require().format == FORMAT


def _finishes(web, crawl, records):
    """What it asks for, apart from the files that speak for a whole site. No earlier record is lost."""
    crawl()
    assert records.items() <= _records(crawl).items()
    assert _queue(crawl) == _rows(crawl, "SELECT * FROM outbox") == []
    assert _rows(crawl, "SELECT url FROM origins WHERE waiting OR unlimited") == []
    assert crawl.status()["outcomes"] == Counter(page.outcome for page in crawl.pages().values())
    return sorted(target for target in web.targets() if target not in ("/robots.txt", TDMREP))


def _once(origin, site):
    return {
        origin + target: 1 for target, reply in site.items() if reply.status == 200 and target != "/robots.txt"
    }


def _shape(db):
    objects = db.execute("SELECT type, name, sql FROM sqlite_schema ORDER BY name").fetchall()
    return [
        db.execute(f"PRAGMA table_xinfo({name})").fetchall()
        if kind == "table"
        else " ".join((sql or "").split())
        for kind, name, sql in objects
    ]


@pytest.mark.usefixtures("no_tdmrep")  # The port that these folders were crawled at is closed.
@pytest.mark.parametrize("version", range(1, FORMAT))
async def test_an_earlier_folder_opens_whole_and_resumes(web, crawl, version):
    _unpack(crawl, version)
    then, now = _exported(crawl, "pages"), crawl.pages()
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


def test_a_crawl_that_was_killed_finishes(web, crawl):
    """One worker, with `robots.tdmrep=true`, was killed while it waited for /5."""
    _unpack(crawl, "2-crawl")
    records = _records(crawl)
    _opens_whole(crawl)
    assert _queue(crawl) == [(target, Band.PAGE, 0) for target in ("/5", "/6", "/7")]
    assert "tdmrep.json are unknown" not in crawl("export", "pages", "--unreserved").stderr

    _serve(web, {"a.test": CRAWLED})
    assert _finishes(web, crawl, records) == ["/5", "/6", "/7"]
    assert crawl.archived() == _once(A, CRAWLED)


def test_a_recrawl_that_was_killed_finishes(web, crawl):
    """After a whole crawl the site changed, and `recrawl --all` was killed while it waited for /2."""
    _unpack(crawl, "2-recrawl")
    records = _records(crawl)
    _opens_whole(crawl)
    assert _queue(crawl) == [
        ("/2", Band.REVISIT, 0),
        ("/3", Band.REVISIT, 0),
        ("/missing", Band.REVISIT, 1),  # It is known to fail, so another failure is not held against its host.
        ("/two.xml", Band.SITEMAP_REVISIT, 0),
    ]

    _serve(web, {"a.test": validating(CHANGED)})
    assert _finishes(web, crawl, records) == ["/2", "/3", "/listed", "/missing", "/two.xml"]
    assert "if-none-match" in web.hits(target="/2")[0].headers
    assert crawl.archived() == _once(A, CHANGED) | {A + "/1": 2, A + "/3": 2, A + "/two.xml": 2}
    changed = "SELECT target FROM histories JOIN urls ON id = url WHERE changed AND outcome = 'fetched'"
    assert sorted(_rows(crawl, changed)) == [("/1",), ("/3",)]


def test_a_rendering_that_was_stopped_finishes(web, crawl, chromium):
    """A crawl with `--render` got SIGTERM while /shop, in the browser, waited for /second.js."""
    _unpack(crawl, "2-render")
    records = _records(crawl)
    _opens_whole(crawl)
    assert _queue(crawl) == [("/second.js", Band.NEEDED, 0)]
    assert crawl.pages()[A + "/shop"].rendering == "pending"

    _serve(web, {"a.test": RENDERED})
    assert _finishes(web, crawl, records) == ["/oak", "/second.js"]
    assert crawl.archived() == _once(A, RENDERED)
    assert [record.url for record in crawl.records() if record.type == "conversion"] == [A + "/", A + "/shop"]
    shop = crawl.pages()[A + "/shop"]
    assert (shop.rendering, shop.title) == ("rendered", "Shop")


def _delivers_its_links(web, crawl, records):
    _serve(web, {"a.test": SENDING, "c.test": RECEIVING})
    assert _finishes(web, crawl, records) == sorted(RECEIVING.keys() - {"/"})
    assert crawl.archived() == _once(A, SENDING) | _once(C, RECEIVING)


def test_links_that_were_on_their_way_to_another_worker_arrive(web, crawl):
    """Of two workers, that of c.test was frozen by SIGSTOP. The other did all of a.test, and both were killed."""
    _unpack(crawl, "2-outbox")
    records = _records(crawl)
    _opens_whole(crawl)
    waiting = [links for (batch,) in _rows(crawl, "SELECT links FROM outbox") for links in outbox.unpack(batch)]
    assert [(links.urls.replace(C, ""), links.purpose, links.hops) for links in waiting] == [
        ("/named.xml", purposes.SITEMAP, 0),
        ("/1\n/2", purposes.LINK, 0),
        ("/moved", purposes.LINK, 1),
        ("/map.xml", purposes.LISTED_SITEMAP, 5),
        ("/undated\n/dated", purposes.LINK, 0),
    ]

    _delivers_its_links(web, crawl, records)
    undated, dated = (crawl.pages()[C + target] for target in ("/undated", "/dated"))
    assert (undated.lastmod, dated.lastmod) == (None, "2026-01-02")
    assert (dated.via, dated.seed, dated.depth) == (A + "/map.xml", A + "/", 1)


def _kill_upgrade(crawl, words, nth):
    """The format of each shard afterwards."""
    killed = subprocess.run(
        [sys.executable, "-c", KILLED, words, str(nth), "status"], cwd=crawl.home, check=False
    )
    assert killed.returncode == -signal.SIGKILL
    assert Folder(crawl.folder).require().format == 2
    formats = []
    for path in sorted(crawl.folder.rglob("*.sqlite")):
        with closing(database.open_for_reading(path)) as db:
            formats += db.execute("PRAGMA user_version").fetchone()
    return formats


@pytest.mark.parametrize(
    ("words", "nth", "formats"),
    [
        pytest.param("CREATE TRIGGER url_moved", 1, [2, 2], id="late in the first script"),
        pytest.param("PRAGMA journal_mode", 2, [FORMAT, 2], id="between the shards"),
        pytest.param("DROP place", 2, [FORMAT, 2], id="inside the second script"),
        pytest.param("crawl.json", 1, [FORMAT, FORMAT], id="before the manifest"),
    ],
)
def test_the_next_command_finishes_an_upgrade_that_was_killed(web, crawl, words, nth, formats):
    _unpack(crawl, "2-outbox")
    records = _records(crawl)
    (crawl.folder / "exclusions.txt").write_text("http://b.test/page\n")
    assert _kill_upgrade(crawl, words, nth) == formats

    assert crawl.status()["pages"] == 3
    _opens_whole(crawl)
    lines = (crawl.folder / "exclusions.txt").read_text().splitlines()
    assert [line.split()[0] for line in lines] == ["http://b.test/page", "b.test"]
    _delivers_its_links(web, crawl, records)


def test_a_manifest_that_is_lost_between_two_shards_is_written_again(crawl):
    _unpack(crawl, "2-outbox")
    assert _kill_upgrade(crawl, "PRAGMA journal_mode", 2) == [FORMAT, 2]
    (crawl.folder / "crawl.json").unlink()
    crawl("check", "--repair")
    _opens_whole(crawl)


def test_a_shard_is_not_upgraded_under_a_worker_that_still_has_it(crawl, monkeypatch):
    """A worker outlives its killed parent for a moment, and has only its shard's lock."""
    _unpack(crawl, "2-outbox")
    monkeypatch.setattr(upgrade, "_PATIENCE", 0)
    held = Folder(crawl.folder).database(1, 2).with_suffix(".lock")
    with lock(held, "", patience=0), pytest.raises(CrawlError, match="in use by another process"):
        crawl.pages()
    _opens_whole(crawl)
