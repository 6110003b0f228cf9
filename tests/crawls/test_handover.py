"""Handing a crawl over, and taking part of it back: `export wacz`, `cat` and `purge`."""

import gzip
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing, suppress
from hashlib import sha256
from zipfile import ZipFile

import pytest

from crawler.export import wacz
from tests.support.web import Reply, moved, page, text, validating

MARKER = "zqxmarker"
KILL_AT_STEP = """
import os, sys
from crawler import Crawl
from crawler.run.purge import _Shard
step = getattr(_Shard, sys.argv[2])
setattr(_Shard, sys.argv[2], lambda *arguments: (step(*arguments), os.kill(os.getpid(), 9)))
Crawl(sys.argv[1]).purge("b.test")
"""


def secret(version):
    link = f"<a href='http://elsewhere.test/{MARKER}'>{MARKER}</a>"
    return Reply(f"<title>{MARKER}</title><p>{MARKER} {version}</p>{link}")


@pytest.fixture
def two_sites(web, crawl):
    """Crawled by one worker and then again by two, so that both of those know the first archive."""
    ours = {"/": page("/old", "/oak", "/secret"), "/old": moved("/oak"), "/oak": page(body="An oak.")}
    theirs = {"/robots.txt": text(f"User-agent: *\nDisallow: /{MARKER}"), "/": secret(1)}
    ours["/secret"] = page(body="hushhush")
    web.sites["a.test"], web.sites["b.test"] = validating(ours), validating(theirs)
    crawl.fast(web.url("b.test"), web.url("a.test"))
    ours["/oak"], theirs["/"] = page(body="A felled oak."), secret(2)
    crawl("recrawl", "--all", "--workers", 2)


def holders(crawl, marker=MARKER):
    """The files that have the marker, once they and the blobs in them are inflated."""
    found = []
    for path in [path for path in crawl.folder.rglob("*") if path.is_file()]:
        with suppress(FileNotFoundError):  # A write-ahead log goes once its database has been looked at.
            data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            if path.suffix == ".sqlite":
                with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
                    blobs = db.execute("SELECT links FROM outside UNION ALL SELECT body FROM robots")
                    data += b"".join(zlib.decompress(blob) for (blob,) in blobs)
            found += [path.name] * (marker.encode() in data)
    return found


def unpacked(path):
    """The pages, and the record that each line of the index leads to."""
    with ZipFile(path) as file:
        assert all(entry.extra for entry in file.infolist())  # Or ReplayWeb.page misplaces their data.
        for each in json.loads(file.read("datapackage.json"))["resources"]:
            assert each["hash"] == "sha256:" + sha256(file.read(each["path"])).hexdigest()
        if "indexes/index.idx" in file.namelist():
            lines = gzip.decompress(file.read("indexes/index.cdx.gz")).splitlines()
        else:
            lines = file.read("indexes/index.cdx").splitlines()
        data, pages = file.read("archive/data.warc.gz"), file.read("pages/pages.jsonl").splitlines()[1:]
    assert lines == sorted(lines)
    entries = [json.loads(line.split(b" ", 2)[2]) for line in lines]
    records = [(e["url"], gzip.decompress(data[int(e["offset"]) :][: int(e["length"])])) for e in entries]
    assert all(f"WARC-Target-URI: {url}\r\n".encode() in record for url, record in records)
    return {each["url"]: each for each in map(json.loads, pages)}, records


def test_a_wacz_lists_its_pages_and_has_nothing_excluded(web, crawl, two_sites):
    crawl("exclude", "b.test", web.url("a.test", "/secret"))
    crawl("export", "wacz", "-o", "all.wacz")
    pages, records = unpacked(crawl.home / "all.wacz")
    assert set(pages) == {web.url("a.test"), oak := web.url("a.test", "/oak")}
    assert (pages[oak]["title"], pages[oak]["text"]) == ("A page", "A felled oak.")
    assert not any(MARKER.encode() in record or b"hushhush" in record for _, record in records)


def test_a_filtered_wacz_has_the_originals_of_its_revisits(web, crawl, two_sites, monkeypatch):
    monkeypatch.setattr(wacz, "_MOST_PLAIN", 0)
    monkeypatch.setattr(wacz, "_BLOCK_LINES", 2)
    crawl.api.export("wacz", crawl.home / "some.wacz", hosts=["a.test"], statuses=[304])
    pages, records = unpacked(crawl.home / "some.wacz")
    assert set(pages) == {web.url("a.test"), web.url("a.test", "/secret")}
    assert any(b"hushhush" in record for _, record in records)


def test_cat_gives_any_version_and_follows_redirects(web, crawl, two_sites):
    oak = web.url("a.test", "/oak")
    first = next(request.started_at for request in crawl.log() if request.url == oak)
    assert crawl("cat", web.url("a.test", "/old")).stdout == page(body="A felled oak.").body
    assert crawl.api.cat(oak, at=first) == page(body="An oak.").body.encode()
    assert crawl("cat", oak, "--text").stdout == "A felled oak.\n"
    assert first in crawl("cat", oak, "--at", "2001-01-01", code=1).stderr
    assert "not in the archive" in crawl("cat", web.url("a.test", "/elm"), code=1).stderr


def test_a_purge_leaves_no_trace_and_the_rest_as_it_was(web, crawl, two_sites):
    changes = crawl.export("changes", "--host", "a.test")
    assert "--yes" in crawl("purge", "b.test", code=2, stdin="").stderr
    assert holders(crawl)
    crawl("purge", "b.test", "--yes")
    assert holders(crawl) == []
    assert not any("b.test" in (record.url or "") for record in crawl.records())
    assert crawl.api.check().is_sound
    assert [row["diff"] for row in crawl.export("changes")] == [row["diff"] for row in changes]
    audit = crawl.api.audit("b.test")
    assert (audit.requests, audit.breaches) == (asked := len(web.hits("b.test")), [])
    crawl("exclude", "--remove", "b.test", code=2)
    crawl("purge", web.url("a.test", "/secret"), "--yes")
    crawl("recrawl", "--all")
    assert holders(crawl, "hushhush") == []
    assert len(web.hits("b.test")) == asked
    assert crawl.fetched() == {web.url("a.test"), web.url("a.test", "/oak")}


@pytest.mark.parametrize("step", ["forget", "excise", "follow", "delete", "compact"])
def test_a_killed_purge_is_finished_by_the_next_crawl(web, crawl, two_sites, step):
    killed = subprocess.run([sys.executable, "-c", KILL_AT_STEP, crawl.folder, step], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert crawl.records() and crawl.api.check().is_sound
    assert "Finishing the purge" in crawl("--workers", 1).stderr
    assert holders(crawl) == []
    assert crawl.api.check().is_sound
    assert set(crawl.archived().values()) == {1, 2}


def test_a_purge_names_what_it_could_not_reach(web, crawl, two_sites):
    first = crawl.archives()[0]
    shutil.move(first, crawl.home / "away")
    assert first.name in crawl("purge", "b.test", "--yes", code=1).stderr
    first.write_bytes(gzip.compress(gzip.decompress((crawl.home / "away").read_bytes())))
    assert crawl.api.purge("b.test").damaged == [str(first.relative_to(crawl.folder))]
    shutil.move(crawl.home / "away", first)
    assert crawl.api.purge("b.test").complete
    assert holders(crawl) == []
    assert crawl.api.check().is_sound


def test_a_purge_only_excludes_while_the_folder_is_in_use(web, crawl, two_sites):
    with crawl.view() as view, view.folder.locked():
        assert "stop it" in crawl("purge", "b.test", "--yes", code=1).stderr
    assert [entry.name for entry in crawl.api.exclusions()] == ["b.test"]


def test_a_filtered_wacz_has_the_images_of_other_hosts(web, crawl):
    image = web.url("b.test", "/oak.png")
    web.sites["a.test"] = {"/": page(body=f"<img src='{image}'>")}
    web.sites["b.test"] = {"/oak.png": Reply(b"\x89PNG\r\n\x1a\n" + bytes(5000), type="image/png")}
    crawl.fast(web.url("a.test"), "--profile", "image")
    crawl("export", "wacz", "--host", "a.test", "--type", "text/html", "-o", "some.wacz")
    pages, records = unpacked(crawl.home / "some.wacz")
    assert (set(pages), image in dict(records)) == ({web.url("a.test")}, True)


def test_a_filtered_wacz_has_only_the_files_that_its_pages_need(web, crawl):
    for name in "ab":
        sheet = web.url("cdn.test", f"/{name}")
        web.sites[f"{name}.test"] = {"/": page(head=f"<link rel=stylesheet href={sheet}>")}
        web.sites.setdefault("cdn.test", {}).update({
            f"/{name}": moved(f"/{name}.css"),
            f"/{name}.css": Reply(f"p {{ background: url({name}.png) }}", type="text/css"),
            f"/{name}.png": Reply(b"\x89PNG", type="image/png"),
        })  # fmt: skip
    crawl.fast(web.url("a.test"), web.url("b.test"), "--profile", "archive")
    crawl("export", "wacz", "--host", "a.test", "-o", "a.wacz")
    theirs = {url for url, _ in unpacked(crawl.home / "a.wacz")[1] if "a.test" not in url}
    assert theirs == {web.url("cdn.test", target) for target in ("/a", "/a.css", "/a.png")}


def test_a_purge_says_where_the_page_really_is_and_takes_no_url_for_its_site(web, crawl, two_sites):
    assert "give a.test" in crawl("purge", web.url("a.test"), "--yes", code=2).stderr
    for spelling in ("/old", "/oak/"):
        said = crawl("purge", web.url("a.test", spelling), "--yes").stderr
        assert f"stored as {web.url('a.test', '/oak')}, which stays" in said
    assert "Nothing is stored" in crawl("purge", web.url("a.test", "/elm"), "--yes").stderr
    assert web.url("a.test", "/oak") in crawl.fetched()
