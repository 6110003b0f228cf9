"""What a crawl stores."""

import gzip
import json
import random
import zlib

import pytest

from tests.support.web import Reply, moved, page, text, tree


@pytest.mark.usefixtures("no_tdmrep")
def test_a_site_is_archived_whole_and_each_page_once(web, crawl):
    web.sites["a.test"] = site = tree(40)
    result = crawl.fast(web.url("a.test", secure=True))
    expected = {web.url("a.test", target, secure=True) for target in site}
    assert crawl.archived() == dict.fromkeys(expected, 1)
    assert crawl.fetched() == expected
    assert sorted(web.targets()) == sorted([*site, "/robots.txt", "/sitemap.xml"])
    assert result.stdout == ""
    assert "Finished." in result.stderr and "40 pages fetched" in result.stderr


def test_records_hold_headers_and_bodies_as_they_came(web, crawl):
    packed = gzip.compress(
        b"<a href=/chunked></a><a href=/raw></a><a href=/old></a>" + random.Random(0).randbytes(140_000)
    )
    raw = zlib.compressobj(wbits=-15)
    web.sites["a.test"] = {
        "/robots.txt": text("User-agent: *\nDisallow: /no"),
        "/": Reply(packed, headers={"Content-Encoding": "gzip", "x-ODD": "caf\udce9"}),
        "/chunked": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n"
        b"3\r\n<p>\r\n2\r\nhi\r\n0\r\n\r\n",
        "/raw": Reply(raw.compress(b"<a href=/deep>") + raw.flush(), headers={"Content-Encoding": "deflate"}),
        "/old": moved("/"),
    }
    crawl.fast(web.url("a.test"), "--contact", "me@example.org")
    records = crawl.records()
    responses = {r.url.removeprefix(web.url("a.test", "")): r for r in records if r.type == "response"}
    assert responses["/"].body == packed
    assert b"\r\nx-ODD: caf\xe9\r\n" in gzip.decompress(crawl.archives()[0].read_bytes())
    assert responses["/"].headers.protocol == "WARC/1.1"
    assert responses["/"].headers["WARC-IP-Address"] == "127.0.0.1"
    assert responses["/chunked"].body == b"<p>hi"
    assert responses["/chunked"].http["Transfer-Encoding"] is None
    assert (responses["/old"].status, responses["/robots.txt"].status, responses["/deep"].status) == (
        301,
        200,
        404,
    )
    request = next(r for r in records if r.type == "request" and r.url == web.url("a.test"))
    assert request.headers["WARC-Concurrent-To"] == responses["/"].headers["WARC-Record-ID"]
    assert {name.lower(): value for name, value in request.http.headers} == web.hits(target="/")[0].headers


def test_the_export_tells_each_urls_story(web, crawl):
    web.sites["a.test"] = {
        "/": page("/next", "/gone"),
        "/next": Reply("<html lang=sv><title> Två\n ord </title>"),
    }
    crawl.fast(seed := web.url("a.test"))
    rows = {row["url"]: row for row in map(json.loads, crawl("export", "pages").stdout.splitlines())}
    row = rows[seed + "next"]
    assert (row["seed"], row["via"], row["host"], row["depth"]) == (seed, seed, "a.test", 1)
    assert (row["outcome"], row["status"], row["content_type"]) == ("fetched", 200, "text/html")
    assert (row["title"], row["language"], row["size"], row["truncated"]) == ("Två ord", "sv", 40, False)
    member = (crawl.folder / row["warc_file"]).read_bytes()[row["warc_offset"] :][: row["warc_length"]]
    assert f"WARC-Date: {row['fetched_at']}\r\n".encode() in gzip.decompress(member)
    assert f"WARC-Payload-Digest: {row['digest']}\r\n".encode() in gzip.decompress(member)
    assert (rows[seed + "gone"]["outcome"], rows[seed + "gone"]["status"]) == ("http_error", 404)
    assert rows[seed]["via"] is None


@pytest.mark.usefixtures("no_tdmrep")
def test_noindex_keeps_a_body_out_but_its_links_are_followed_and_recorded(web, crawl):
    web.sites["a.test"] = {
        "/": page("/a", head='<meta name="robots" content="noindex">', body="SECRET"),
        "/a": page("/b", body="SECRET", headers={"X-Robots-Tag": "noindex"}),
        "/b": page(),
    }
    crawl.fast(web.url("a.test"))
    assert crawl.outcomes() == {"/": "noindex", "/a": "noindex", "/b": "fetched", "/sitemap.xml": "no_sitemap"}
    assert b"SECRET" not in gzip.decompress(crawl.archives()[0].read_bytes())
    links = {r.url: json.loads(r.body) for r in crawl.records() if r.type == "metadata"}
    assert links[web.url("a.test")] == [web.url("a.test", "/a"), "link", False]

    crawl("--set", "store.noindex=true")
    assert crawl.archived() == {web.url("a.test", target): 1 for target in ("/", "/a", "/b")}


def test_without_bodies_only_links_are_kept(web, crawl):
    web.sites["a.test"] = {
        "/": page("/a", body='BODY<a rel=nofollow href="http://z.test/">Z</a>'),
        "/a": page(),
    }
    crawl.fast(web.url("a.test"), "--set", "store.bodies=false")
    assert len(crawl.fetched()) == 2 and not crawl.archived()
    front = next(r for r in crawl.records() if r.url == web.url("a.test"))
    assert [json.loads(line) for line in front.body.splitlines()] == [
        ["http://z.test/", "Z", True],
        [web.url("a.test", "/a"), "link", False],
    ]


def test_archives_rotate(web, crawl):
    web.sites["a.test"] = tree(30)
    crawl("--delay", "0.03", web.url("a.test"), "--set", "store.warc_size=5kB")
    assert len(crawl.archives()) > 2
    assert list(crawl.archived().values()) == [1] * 30


def test_bodies_past_the_memory_budget_are_whole(web, crawl):
    big = page("/end", body="word " * 600_000)
    web.sites["a.test"] = {"/": big, "/end": page()}
    crawl.fast(web.url("a.test"), "--set", "fetch.memory=100kB")
    assert next(r.body for r in crawl.records() if r.status == 200) == big.body.encode()
    assert crawl.outcomes()["/end"] == "fetched"


@pytest.mark.usefixtures("no_tdmrep")
def test_only_text_is_fetched_unless_types_say_more(web, crawl):
    feed = '<link rel=alternate type="application/rss+xml" href="/feed"><link rel=alternate href="/sv">'
    web.sites["a.test"] = {
        "/": page("/paper.PDF", "/download", "/notes.txt", head=feed),
        "/paper.PDF": Reply("%PDF", type="application/pdf"),
        "/download": Reply("%PDF", type="application/pdf"),
        "/notes.txt": text("<a href=/not-a-link>"),
        "/sv": page(),
    }
    crawl.fast(web.url("a.test"))
    assert set(web.targets()) == {"/robots.txt", "/sitemap.xml", "/", "/download", "/notes.txt", "/sv"}
    assert crawl.outcomes()["/paper.PDF"] == crawl.outcomes()["/download"] == "skipped_type"
    assert len(crawl.archived()) == 3

    crawl("--set", "fetch.types=text/*,application/pdf")
    assert list(crawl.archived().values()) == [1] * 5
