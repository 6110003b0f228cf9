"""What the commands say and do must be so."""

import json
import socket
from itertools import pairwise

import pytest
from warcio.archiveiterator import ArchiveIterator

from tests.support.crawls import wait_until
from tests.support.web import Reply, page, sitemap, text, tree, validating


async def test_the_latest_capture_of_an_unchanged_page_has_no_304_for_a_replay_tool_to_serve(web, crawl):
    web.sites["a.test"] = validating(tree(1))
    await crawl.run(web.url("a.test"))
    await crawl.api.recrawl(all=True)
    lines = crawl("export", "cdxj").stdout.splitlines()
    first, latest = (
        entry for line in lines if (entry := json.loads(line.split(" ", 2)[2]))["url"] == web.url("a.test")
    )
    first, latest = sorted((first, latest), key=lambda entry: entry["mime"])
    assert (latest["mime"], latest["status"], latest["digest"]) == ("warc/revisit", "200", first["digest"])
    with (crawl.folder / latest["filename"]).open("rb") as file:
        file.seek(int(latest["offset"]))
        revisit = next(ArchiveIterator(file))
    assert (revisit.rec_type, revisit.length, revisit.http_headers) == ("revisit", 0, None)
    assert any(
        record.headers["Content-Type"] == "application/warc-fields"
        and record.body.startswith(b"Status-Line: HTTP/1.1 304")
        for record in crawl.records()
    )


@pytest.mark.parametrize("workers", [1, 2])
def test_excluding_a_url_with_a_path_excludes_that_page_alone(web, crawl, workers):
    web.sites["a.test"] = tree(9) | {"/8": page("/a,1?b=2"), "/a,1?b=2": page()}
    crawl.fast(web.url("a.test"), "--max-pages", 2, "--workers", workers)
    said = crawl("exclude", web.url("a.test", "/1"), "https://www.a.test/3", "a.test/a,1?b=2").stderr
    assert said.count("that page alone") == 3
    crawl("--max-pages", "none")
    assert not {"/3", "/a,1?b=2"} & {*web.targets()} and len(crawl.fetched()) == 7
    for what in ("pages", "text", "links", "log", "cdxj"):
        assert web.url("a.test", '/1"') not in crawl("export", what).stdout, what
    assert crawl.api.inspect(web.url("a.test", "/3")).outcome == "excluded"
    assert "scope.exclude" in crawl("exclude", "a.test/private/*", code=2).stderr
    crawl("exclude", "--remove", *crawl("exclude", "--list").stdout.split())
    crawl()
    assert len(crawl.fetched()) == 10


def test_a_lone_site_that_starts_refusing_is_logged_and_backed_off_from(web, crawl):
    web.sites["a.test"] = tree(200)
    process = crawl.start("--delay", "0.05", web.url("a.test"))
    wait_until(lambda: len(web.log) > 5)
    web.stop_http()

    def refused():
        return [row for row in crawl.log() if row.outcome == "connection_failed"]

    wait_until(lambda: len(refused()) >= 4)
    process.terminate()
    crawl.finish(process, 143)
    seconds = [float(row.started_at[17:-1]) for row in refused()[:4]]
    assert all(
        (later - at) % 60 >= least
        for (at, later), least in zip(pairwise(seconds), (0.99, 1.99, 3.99), strict=True)
    )
    assert "connection_failed" not in crawl.status()["outcomes"]


def test_retry_reads_a_corrected_robots_txt(web, crawl):
    web.sites["a.test"] = tree(3) | {"/robots.txt": text("User-agent: *\nDisallow: /")}
    assert "`crawl retry` reads it again" in crawl.fast(web.url("a.test"), code=1).stderr
    crawl("retry")
    crawl(code=1)
    assert web.targets() == ["/robots.txt"] * 2
    web.sites["a.test"]["/robots.txt"] = text("User-agent: *\nDisallow: /2")
    assert "2 URLs queued again" in crawl("retry").stderr  # The seed, and /sitemap.xml.
    crawl()
    assert len(crawl.fetched()) == 2


@pytest.mark.parametrize(
    "proxy",
    [
        "http://me:hunter2@",
        "me:hun/ter2@proxy.test:3128",
        "http://me:hunter2",
        "socks5://me:hunter2@proxy.test",
        "http://me:1#hunter2@proxy.test",
        "http:/me:hunter2@[proxy",
    ],
)
def test_no_message_shows_a_proxys_password(crawl, proxy):
    (crawl.home / "job.yaml").write_text(f'network:\n  proxy: ["{proxy}"]')
    ways = [("--set", f"network.proxy={proxy}"), ("--config", "job.yaml")]
    if "@" in proxy:
        ways += [("--set", f"network.proxy:{proxy}"), ("--set", f"network.dns={proxy}")]
    for way in ways:
        assert "ter2" not in crawl("config", *way, code=2).stderr, way


def test_broken_links_include_images_and_dead_hosts(web, crawl):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = f"http://dead.a.test:{closed.getsockname()[1]}/page"
        web.names["dead.a.test"] = ["127.0.0.1"]
        web.sites["a.test"] = {"/": page(dead, body="<img src=/lost.png>")}
        crawl.fast(web.url("a.test"), "--profile", "image")
    broken = crawl("report", "-o", "-").stdout.partition("<h2>Broken links")[2]
    assert web.url("a.test", "/lost.png") in broken and dead in broken


def test_ccbot_is_known_by_its_published_addresses(crawl):
    assert "verified" in crawl("verify", "2600:1f28:365:80b0::7", "--bot", "CCBot").stdout
    assert "impostor" in crawl("verify", "2600:1f28:365:80c0::7", "--bot", "CCBot", code=1).stdout


SHORT = {
    "nofollow": ({"/": page("/1", head="<meta name=robots content=nofollow>")}, "nofollow kept us from"),
    "rel-nofollow": ({"/": page(body="<a href=//docs.a.test/ rel=nofollow>1</a>")}, "nofollow kept us from"),
    "needs_rendering": ({"/": Reply("<div id=root></div><script src=/app.js></script>")}, "--render"),
    "sitemap_cut": (
        {"/": page(), "/sitemap.xml": sitemap(*["http://far.test/" + "x" * 99] * 99)},
        "fetch.max_size",
    ),
}


@pytest.mark.parametrize("case", SHORT)
def test_a_crawl_that_may_have_missed_pages_says_so(web, crawl, case):
    web.sites["a.test"], advice = SHORT[case]
    said = crawl.fast(web.url("a.test"), "--set", "fetch.max_size=5kB").stderr
    assert "Finished, but some pages may have been missed" in said
    assert advice in said.partition("Finished")[2] and advice in crawl("status").stdout
    assert crawl.status()["shortfalls"] == {case.removeprefix("rel-"): 1}


def test_nofollow_that_hides_nothing_is_not_counted(web, crawl):
    links = "".join(f"<a href={href} rel=nofollow>x</a>" for href in ("/1", "/login", "http://far.test/"))
    web.sites["a.test"] = {"/": page("/1", body=links), "/1": page(head="<meta name=robots content=nofollow>")}
    assert "Finished.\n" in crawl.fast(web.url("a.test")).stderr


async def test_a_page_whose_links_could_not_be_read_is_counted(web, crawl, monkeypatch):
    monkeypatch.setattr("crawler.sandbox.pool.STREAMING_SECONDS", 0.01)
    web.sites["a.test"] = {"/": page("/1", body="<div>" * 400_000)}
    await crawl.run(web.url("a.test"))
    assert "1 page whose links were not read" in crawl("status").stdout


def test_an_excluded_seed_is_not_called_done(web, crawl):
    web.sites |= {"a.test": tree(2), "b.test": tree(2), "c.test": tree(2)}
    web.names["b.test"] = ["127.0.0.2"]
    crawl("exclude", "127.0.0.2", "--dir", "crawl-data")
    crawl.fast(*map(web.url, web.sites))
    crawl("exclude", "a.test")
    states = {seed["site"]: seed["state"] for seed in crawl.status()["coverage"]}
    assert states == {"a.test": "excluded", "b.test": "excluded", "c.test": "done"}
