"""Live sites that a browser shows, though their servers bend the rules."""

import asyncio
import gzip
import json
import sqlite3
import zipfile

import brotli
import dnslib
import pytest

from crawler import CrawlError
from crawler.extract.inflate import zstd
from crawler.store import database
from tests.support.web import Reply, moved, page, reset, sitemap, text, tree

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
CHUNKED = HEAD + b"Transfer-Encoding: chunked\r\n\r\n"
LINK = b"<title>Oak</title><a href=/after>on</a>"
XHTML = b'<html xmlns="http://www.w3.org/1999/xhtml"><head><script src="a.js"/><style/></head><body>' + LINK


def needs_language(hit):
    return Reply(LINK) if hit.headers.get("accept-language", "*")[:2].isalpha() else Reply(status=500)


def offers_markdown(hit):
    wants_text = "text/plain" in hit.headers["accept"] or "markdown" in hit.headers["accept"]
    return Reply("# Oak", type="text/markdown") if wants_text else Reply(LINK)


FRONT_PAGES = {
    "markdown": offers_markdown,
    "language": needs_language,
    "br": Reply(brotli.compress(LINK), headers={"Content-Encoding": "br"}),
    "zstd": Reply(zstd.compress(LINK[:9]) + zstd.compress(LINK[9:]), headers={"Content-Encoding": "zstd"}),
    "not-br": Reply(b"<html>" + LINK, headers={"Content-Encoding": "br"}),
    "no-semicolon": Reply(LINK, type="text/html charset=utf-8"),
    "unknown-type": Reply(LINK, type="unknown/unknown"),
    "bare-lf": CHUNKED + b"9\n%s\n%x\n%s\n0\n\n" % (LINK[:9], len(LINK) - 9, LINK[9:]),
    "padded-size": CHUNKED + b"%x ;a=b\r\n%s\r\n0\r\nX: y\r\n\r\n" % (len(LINK), LINK),
    "no-last-line": CHUNKED + b"%x\r\n%s\r\n0\r\n" % (len(LINK), LINK),
    "miscounted": HEAD + b"Content-Length: %d\r\n\r\n%s" % (len(LINK) + 2, LINK),
    "xhtml": Reply(XHTML, type="application/xhtml+xml"),
    "xhtml-as-html": Reply(XHTML),
}


async def test_each_gives_its_pages_at_the_first_request(web, crawl):
    web.sites = {f"{name}.test": {"/": reply, "/after": page()} for name, reply in FRONT_PAGES.items()}
    await crawl.run(*map(web.url, web.sites))
    assert crawl.fetched() == {web.url(host, target) for host in web.sites for target in ("/", "/after")}
    assert len(web.hits(target="/")) == len(web.sites)
    assert {hit.headers["accept-encoding"] for hit in web.log} == {"gzip, deflate"}
    assert {link.source for link in crawl.api.links()} == set(map(web.url, web.sites))
    assert [page.title for page in crawl.api.pages() if "/after>" in page.html] == ["Oak"] * len(web.sites)


async def test_a_charset_is_heeded_whatever_its_punctuation(web, crawl):
    types = ("text/html charset=koi8-r", "text/html, charset='koi8-r'", "text/html; charset = koi8-r")
    web.sites = {
        f"s{n}.test": {"/": Reply("<title>Да</title>".encode("koi8-r"), type=each)}
        for n, each in enumerate(types)
    }
    await crawl.run(*map(web.url, web.sites))
    assert [page.title for page in crawl.api.pages()] == ["Да"] * 3


@pytest.mark.parametrize(
    ("coding", "pack"), [("br", lambda data: brotli.compress(data, quality=1)), ("zstd", zstd.compress)]
)
async def test_robots_txt_sitemaps_and_bombs_may_come_in_any_coding(web, crawl, coding, pack):
    def packed(reply):
        return Reply(pack(reply.body.encode()), type=reply.type, headers={"Content-Encoding": coding})

    web.sites["a.test"] = {
        "/robots.txt": packed(text("User-agent: *\nDisallow: /no")),
        "/sitemap.xml": packed(sitemap(web.url("a.test", "/listed"))),
        "/": packed(page("/no", body=" " * 30_000_000, head="<a href=/no></a>")),
        "/listed": page(),
    }
    await crawl.run(web.url("a.test"), settings={"fetch.max_size": "1MB"})
    assert {"/listed": "fetched", "/no": "robots_disallowed"}.items() <= crawl.outcomes().items()
    assert crawl.pages()[web.url("a.test")].size == 1_000_000


RULES = b"User-agent: *\nDisallow: /1"


@pytest.mark.parametrize(
    ("body", "length", "coding", "pages"),
    [(RULES, len(RULES) + 2, "", 2), (gzip.compress(RULES), 500, "gzip", 2), (RULES[:14], len(RULES), "", 0)],
    ids=["miscounted", "length before compression", "really cut"],
)
async def test_robots_txt_that_ends_early_counts_only_if_its_length_is_at_fault(
    web, crawl, body, length, coding, pages
):
    robots = text(body, headers={"Content-Length": length, "Content-Encoding": coding or None}).wire()
    web.sites["a.test"] = tree(3) | {"/robots.txt": robots}
    await crawl.run(web.url("a.test"), max_time=None if pages else 4)
    assert len(crawl.fetched()) == pages and "/1" not in web.targets()


async def test_a_body_that_ends_with_a_reset_is_kept_but_not_taken_for_whole(web, crawl):
    def resetting(reply):
        async def answer(hit, writer):
            writer.write(reply)
            await asyncio.sleep(0.1)
            await reset(hit, writer)

        return answer

    robots, front = (
        resetting(b"HTTP/1.1 200 OK\r\n\r\n" + RULES),
        resetting(HEAD + b"\r\n<a href=/1></a>" + LINK),
    )
    web.sites["a.test"] = {"/robots.txt": robots, "/": front, "/after": page()}
    await crawl.run(web.url("a.test"))
    rows = map(json.loads, crawl("export", "pages").stdout.splitlines())
    assert {row["url"]: row["truncated"] for row in rows if row["outcome"] == "fetched"} == {
        web.url("a.test"): True,
        web.url("a.test", "/after"): False,
    }
    assert "/1" not in web.targets()


async def test_failing_dns_is_not_taken_for_a_missing_name(web, crawl):
    failures = [dnslib.RCODE.SERVFAIL] * 4
    web.names["a.test"] = lambda kind: failures.pop() if kind == "A" and failures else ["127.0.0.1"]
    web.sites["a.test"] = tree(2)
    await crawl.run(web.url("a.test"))
    assert len(crawl.fetched()) == 2 and not failures


def test_a_bare_domain_that_has_only_a_www_name_is_crawled_there(web, crawl):
    web.sites |= {"www.a.test": tree(2), "www.plain.test": tree(2), "www.typed.test": tree(2)}
    seeds = (f"a.test:{web.secure_port}", f"plain.test:{web.port}", web.url("typed.test"), "missing.test")
    crawl.fast(*seeds, "--scope", "host")
    assert {(hit.host, hit.secure) for hit in web.log} == {("www.a.test", True), ("www.plain.test", False)}
    outcomes = crawl.status()["outcomes"]
    assert (outcomes["fetched"], outcomes["www_only"], outcomes["host_not_found"]) == (4, 2, 2)
    assert crawl.status()["seeds"]["gave_nothing"] == 2


SECRET = "pass=open-sesame"


def gated(pages, way, robots=False):
    """A site that serves nothing without its cookie."""

    def answer(hit):
        path, _, back = hit.target.partition("?to=")
        setting = {"Set-Cookie": f"{SECRET}; Path=/"}
        if path == "/gate":
            return Reply(status=302, headers={"Location": back or "/"} | ({} if way == "early" else setting))
        if SECRET in hit.headers.get("cookie", "") or (path == "/robots.txt" and not robots):
            reply = pages.get(path)
            return reply and Reply(
                reply.body, type=reply.type, headers=setting if path != "/robots.txt" else {}
            )
        target = {"self": path, "shared": "/gate"}.get(way, f"/gate?to={path}")
        return Reply(status=302, headers={"Location": target} | (setting if way in ("self", "early") else {}))

    return answer


@pytest.mark.parametrize("way", ["self", "late", "early", "shared"])
@pytest.mark.usefixtures("no_tdmrep")
async def test_redirects_that_loop_for_want_of_a_cookie_give_their_pages_in_every_run(web, crawl, way):
    web.sites["a.test"] = gated(tree(6), way)
    web.sites["b.test"] = {"/": page("/1", headers={"Set-Cookie": "plain=1"}), "/1": page()}
    await crawl.run(web.url("a.test"), web.url("b.test"), max_pages_per_site=2)
    await crawl.run(max_pages_per_site=99)
    assert {page.url for page in crawl.api.pages(hosts=["a.test"])} == {
        web.url("a.test", each) for each in tree(6)
    }
    await crawl.api.recrawl(all=True)
    assert not list(crawl.api.changes()) and len(crawl.fetched()) == 8
    assert crawl.status()["seeds"]["gave_nothing"] == 0
    assert not any("cookie" in hit.headers for hit in web.hits("b.test"))
    kept = b"".join(
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for path in crawl.folder.rglob("*.*")
    )
    assert b"open-sesame" not in kept and b"plain=1" in kept


@pytest.mark.parametrize("way", ["self", "early"])
async def test_robots_txt_behind_a_cookie_is_read_and_obeyed(web, crawl, way):
    web.sites["a.test"] = gated(tree(3) | {"/robots.txt": text(RULES)}, way, robots=True)
    await crawl.run(web.url("a.test"))
    assert len(crawl.fetched()) == 2 and "/1" not in web.targets()


async def test_a_loop_that_no_cookie_ends_is_given_up(web, crawl):
    web.sites["a.test"] = {"/": Reply(status=302, headers={"Location": "/", "Set-Cookie": "a=1"})}
    web.sites["b.test"] = {"/": moved("/1"), "/1": moved("/")}
    await crawl.run(*map(web.url, web.sites))
    assert len(web.hits("a.test", "/")) == 3 and len(web.hits("b.test", "/")) == 1
    assert crawl.status()["outcomes"]["bad_redirect"] == 2


async def test_only_what_is_surely_a_session_is_stripped(web, crawl):
    def forum(hit):
        token = f"{len(web.log):032x}"
        cookie = {"Set-Cookie": f"bb_sessionhash={token}"}
        return page(f"/?s={token}", f"/topic?s={token}&n=1", headers=cookie) if "." not in hit.target else None

    stories = [
        f"/story?{key}={n:0{size}x}"
        for n in range(1, 4)
        for key, size in (("sid", 24), ("sid", 32), ("session_id", 32), ("cfid", 2))
    ]
    web.sites = {"a.test": {"/": page(*stories)} | dict.fromkeys(stories, page()), "forum.test": forum}
    await crawl.run(*map(web.url, web.sites))
    expected = {web.url("a.test", each) for each in ("/", *stories)} | {
        web.url("forum.test"),
        web.url("forum.test", "/topic?n=1"),
    }
    assert crawl.fetched() == expected


def test_a_ranked_list_may_be_zipped(web, crawl):
    web.sites = {"a.test": tree(1), "b.test": tree(1)}
    with zipfile.ZipFile(crawl.home / "top-1m.csv.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "top-1m.csv", "".join(f"{n},{host}:{web.secure_port}\r\n" for n, host in enumerate(web.sites, 1))
        )
        archive.writestr("__MACOSX/._top-1m.csv", "\0")
    crawl.fast("--seeds", "top-1m.csv.zip")
    assert len(crawl.fetched()) == 2
    with zipfile.ZipFile(crawl.home / "top-1m.csv.zip", "a") as archive:
        archive.writestr("more.csv", "c.test")
    assert "holds 2 files" in crawl.fast("--seeds", "top-1m.csv.zip", code=2).stderr


async def test_an_etag_that_brings_no_304_is_worked_around(web, crawl):
    date = "Sat, 02 Jan 2027 00:00:00 GMT"

    def apache(hit):
        return (
            Reply(status=304)
            if '"1"' in hit.headers.get("if-none-match", "")
            else page(headers={"ETag": '"1-gzip"'})
        )

    def balanced(hit):
        if "if-none-match" not in hit.headers and hit.headers.get("if-modified-since") == date:
            return Reply(status=304, headers={"ETag": f'"{len(web.log)}"'})
        return page(headers={"ETag": f'"{len(web.log)}"', "Last-Modified": date})

    web.sites = {"apache.test": {"/": apache}, "balanced.test": {"/": balanced}}
    await crawl.run(*map(web.url, web.sites))
    for _ in range(3):
        await crawl.api.recrawl(all=True)
    log = crawl.log()
    statuses = {host: [row.status for row in log if row.url == web.url(host)] for host in web.sites}
    assert statuses == {"apache.test": [200, 304, 304, 304], "balanced.test": [200, 200, 304, 304]}


async def test_a_retry_goes_to_another_address(web, crawl):
    web.sites["a.test"] = {"/": lambda hit: b"" if hit.address == "127.0.0.2" else page()}
    web.names["a.test"] = ["127.0.0.2", "127.0.0.3"]
    await crawl.run(web.url("a.test"))
    assert crawl.fetched() == {web.url("a.test")}


async def test_an_old_sqlite_is_named_and_nothing_is_written(web, crawl, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    database.require_sqlite.cache_clear()
    with pytest.raises(CrawlError, match=r"needs SQLite 3\.35 or later"):
        await crawl.run(web.url("a.test"))
    assert not crawl.folder.exists()
