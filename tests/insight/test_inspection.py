import asyncio
import json
from datetime import datetime
from time import time

import pytest

from tests.support.web import Reply, moved, page, text, tree

ROBOTS = "User-agent: *\nDisallow: /private  # Ours\n\nUser-agent: other\nDisallow: /\nAllow: /open$"


async def test_every_url_has_its_reason_and_its_chain_across_shards(web, crawl):
    a, d = (lambda target: web.url("a.test", target)), (lambda target: web.url("d.test", target))
    web.sites["a.test"] = {
        "/robots.txt": text(ROBOTS),
        "/": page("/1", "/private", "/tag/x", "/a.zip", "/gone"),
    }
    web.sites["a.test"]["/1"] = page(d("/old"), web.url("c.test"))
    web.sites["d.test"] = {"/": page(), "/old": moved("/far"), "/far": page("/deep")}
    await crawl.run(a("/"), d("/"), workers=2, max_depth=2, settings={"scope.exclude": "/tag/"})
    for url, outcome, why in [
        (d("/far#top"), "fetched", "it was fetched"),
        (a("/private"), "robots_disallowed", "forbids it in line 2: Disallow: /private"),
        (a("/private/never-linked"), "unknown", "forbids it in line 2"),
        (a("/tag/x"), "unknown", "matches /tag/ in scope.exclude"),
        (web.url("c.test"), "unknown", "no seed covers the host c.test (scope.mode = site)"),
        (a("/a.zip"), "skipped_type", "fetch.types"),
        (d("/deep"), "depth_limit", "limits.max_depth = 2"),
        (a("/gone"), "http_error", "HTTP 404"),
        (a("/other"), "unknown", "no page or sitemap read so far"),
        (a("/1").removeprefix("http://"), "fetched", "it was fetched"),
    ]:
        found = crawl.api.inspect(url)
        assert found.outcome == outcome and why in found.why, found
    found = json.loads(crawl("inspect", d("/far"), "--json").stdout)
    assert found["chain"] == [a("/"), a("/1"), d("/old"), d("/far")] and found["status"] == 200
    assert f"-> {d('/old')}" in crawl("inspect", d("/far")).stdout


async def test_a_queued_url_says_when_it_is_due_and_what_it_waits_for(web, crawl):
    web.sites["a.test"] = tree(4) | {"/1": Reply(status=503, headers={"Retry-After": "500"})}
    run = crawl.run(web.url("a.test"))
    async for _ in run:
        while "503" not in (found := crawl.api.inspect(web.url("a.test", "/1"))).why:
            await asyncio.sleep(0.02)
        run.stop()
    assert "queued behind 2" in found.why and "it asked us to wait" in found.why
    assert datetime.fromisoformat(found.due).timestamp() - time() > 450


async def test_a_host_in_a_long_line_for_its_address_is_not_said_to_be_due(web, crawl):
    web.sites = {f"s{number}.test": tree(2) for number in range(40)}
    async with crawl.run(*map(web.url, web.sites), settings={"politeness.ip_delay": "10m"}) as run:
        running = asyncio.ensure_future(run)
        while not run.progress or not (lines := crawl.api.status().lines) or lines[0].hosts < 39:
            await asyncio.sleep(0.02)
        found = crawl.api.inspect(web.url("s39.test"))
        run.stop()
        await running
    assert "hosts are in line for the address 127.0.0.1" in found.why and found.due is None
    assert lines[0].seconds >= 39 * 600 and crawl.api.status().lines == []


async def test_a_file_is_due_after_its_own_gap_and_one_page_gives_no_estimate(web, crawl):
    web.sites["a.test"] = {"/": page("/2", body="<img src=a.png><img src=b.png>")}
    gaps = {"politeness.default_delay": "500s", "politeness.file_delay": "100s", "scope.requisites": True}
    run = crawl.run(web.url("a.test"), settings=gaps)
    async for _ in run:
        dues = [crawl.api.inspect(web.url("a.test", target)).due for target in ("/b.png", "/2")]
        seen = crawl.api.status()
        run.stop()
    ended = web.hits(target="/")[0].arrived
    assert [round(datetime.fromisoformat(due).timestamp() - ended, -2) for due in dues] == [200, 500]
    assert (seen.pages, seen.pages_per_second, seen.seconds_left, seen.disk.seconds_left) == (
        1,
        None,
        None,
        None,
    )


@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        (["https://a.test/private/x"], [False, 2]),
        (["/open", "--agent", "Other/2.0"], [True, 6]),
        (["a.test/opened", "--agent", "other"], [False, 5]),
    ],
)
def test_a_robots_file_is_tested_offline(web, crawl, arguments, answer):
    (crawl.home / "robots.txt").write_text(ROBOTS)
    found = json.loads(crawl("inspect", *arguments, "--robots", "robots.txt", "--json").stdout)
    assert [found["allowed"], found["line"]] == answer and not web.lookups


def test_a_live_inspection_makes_one_fetch_and_shows_what_the_crawler_sees(web, crawl):
    target = page(
        "/1", body='<a href="/2" rel=nofollow>two\x1b</a>', head='<meta name=robots content="noindex">'
    )
    web.sites["a.test"] = {"/robots.txt": text(ROBOTS), "/": moved("/new"), "/new": target}
    seen = json.loads(crawl("inspect", "--live", web.url("a.test"), "--json", "--delay", "0.1").stdout)
    assert web.targets() == ["/robots.txt", "/", "/new"] and min(web.gaps("a.test")) >= 0.1
    assert [hop["status"] for hop in seen["redirects"]] == [301] and seen["robots"]["allowed"]
    assert (seen["directives"], [link["nofollow"] for link in seen["links"]]) == (["noindex"], [True, False])
    assert "line 2" in crawl("inspect", "--live", web.url("a.test", "/private"), "--delay", "0").stdout
    assert "/private" not in web.targets() and not crawl.folder.exists()


async def test_a_live_inspection_takes_turns_with_a_running_crawl_and_respects_exclusions(web, crawl):
    async def slowly(hit, writer):
        await asyncio.sleep(0.3)
        hit.ended = time()
        writer.write(page(*(f"/{n}" for n in range(99)), headers={"Connection": "close"}).wire())

    web.sites |= {"a.test": lambda hit: slowly, "b.test": {"/": moved(web.url("a.test", "/looked-at"))}}
    sight = None
    async with crawl.run(web.url("a.test"), delay=0.2) as run:
        async for _ in run:
            sight = sight or await crawl.api.inspect_live(web.url("b.test"))
            if "/looked-at" in web.targets("a.test")[:-1]:
                break
    assert sight.page.status == 200 and "/looked-at" in web.targets("a.test")[:-1]
    assert min(web.gaps("a.test")) >= 0.2

    crawl.api.exclude("a.test")
    seen = len(web.log)
    assert (await crawl.api.inspect_live(web.url("a.test"))).hops[0].outcome == "excluded"
    assert len(web.log) == seen


async def test_a_site_that_is_excluded_while_a_live_inspection_waits_is_not_fetched(web, crawl):
    web.sites["a.test"] = {"/robots.txt": text("User-agent: *\nCrawl-delay: 5"), "/": page()}
    looking = asyncio.create_task(crawl.api.inspect_live(web.url("a.test"), settings=crawl.network))
    while not (web.log or looking.done()):
        await asyncio.sleep(0.01)
    crawl.api.exclude("a.test")
    assert (await looking).hops[0].outcome == "excluded" and web.targets() == ["/robots.txt"]
