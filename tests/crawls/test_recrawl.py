"""Recrawls, in this process, whose clock is moved on by days."""

import asyncio
import json
import sqlite3
import time
from contextlib import closing

import pytest

from crawler import clock
from crawler.insight.status import status
from crawler.store.folder import Folder
from tests.support.web import Reply, moved, page, sitemap, text, tree, validating


async def recrawl(web, crawl, **how):
    """The targets that it asked for, and the changes that it found."""
    web.log.clear()
    await crawl.api.recrawl(**how)
    changes = {"/" + url.split("/", 3)[3]: change for url, change, _, _ in crawl.api.changes()}
    return [target for target in web.targets() if target != "/robots.txt"], changes


def listing(web, lastmods):
    entries = (
        f"<url><loc>{web.url('a.test', path)}</loc><lastmod>{at}</lastmod></url>"
        for path, at in lastmods.items()
    )
    return Reply(f"<urlset>{''.join(entries)}</urlset>", type="application/xml")


def test_the_command_stores_revisits_lists_changes_and_exports_each_latest_version_once(web, crawl):
    dated = {"Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}
    site = tree(3) | {"/": page("/1", "/2", "/3", "/4"), "/3": page(), "/4": page()}
    web.sites["a.test"] = validating(site)
    web.sites["d.test"] = {
        "/": page("/clock", headers=dated),
        "/clock": lambda hit: page(body=f"At {time.time()}"),
    }
    assert "no crawl in" in crawl("recrawl", code=2).stderr
    crawl.fast(*map(web.url, web.sites), "--workers", 2)
    seen = len(web.log)
    assert "Nothing was due" in crawl("recrawl", "--workers", 1).stderr and len(web.log) == seen

    site |= {
        "/1": page("/new", body="<p>Other words"),
        "/new": page(),
        "/2": Reply(status=410),
        "/3": moved("/"),
    }
    assert "1 changed, 2 gone, 1 new" in crawl("recrawl", "--all", "--workers", 2).stderr
    changes = [json.loads(line) for line in crawl("export", "changes").stdout.splitlines()]
    expected = {"/1": "changed", "/new": "new", "/2": "gone", "/3": "gone"}
    assert {row["url"]: row["change"] for row in changes} == {
        web.url("a.test", k): v for k, v in expected.items()
    }
    assert web.hits("d.test", "/")[1].headers["if-modified-since"] == dated["Last-Modified"]

    records = crawl.records()
    originals = {record.headers["WARC-Record-ID"]: record for record in records if record.type == "response"}
    profiles = {}
    for record in (record for record in records if record.type == "revisit"):
        original = originals[record.headers["WARC-Refers-To"]]
        assert record.headers["WARC-Refers-To-Date"] == original.headers["WARC-Date"] and record.body == b""
        assert record.headers["WARC-Payload-Digest"] == original.headers["WARC-Payload-Digest"]
        profiles[record.url] = record.headers["WARC-Profile"].rpartition("/")[2]
    assert profiles == {
        web.url("a.test"): "server-not-modified",
        web.url("a.test", "/4"): "server-not-modified",
        web.url("d.test"): "identical-payload-digest",
    }
    pages = list(crawl.api.pages())
    assert len(pages) == len({each.url for each in pages}) == 6 and {each.status for each in pages} == {200}
    assert [each.url for each in pages if "Other words" in each.html] == [web.url("a.test", "/1")]
    assert crawl("export", "cdxj").stdout.count("warc/revisit") == 3
    assert crawl.api.audit("a.test").breaches == []


async def test_each_page_earns_its_own_interval(web, crawl, later):
    web.sites["a.test"] = validating(
        site := {"/": page("/still", "/lively"), "/still": page(), "/lively": page()}
    )
    await crawl.run(web.url("a.test"))
    later(0.9)
    assert await recrawl(web, crawl) == ([], {})
    visits = []
    for day in range(14):
        later(1.01)
        site["/lively"] = page(body=f"News of days {day // 3}")
        visits += (await recrawl(web, crawl))[0]
    assert visits.count("/") == 14 and 1 < visits.count("/still") < 7
    assert visits.count("/lively") > visits.count("/still")
    since = "2000-01-01"
    assert {change.change for change in crawl.api.changes(since=since)} == {"new"}


async def test_a_newer_lastmod_makes_a_page_due_until_the_site_has_lied_too_often(web, crawl):
    paths = [f"/{number}" for number in range(9)]
    lastmods = dict.fromkeys(paths, "2020-01-01")
    site = {path: page() for path in ("/", *paths)}
    web.sites["a.test"] = validating(site)
    site["/sitemap.xml"] = listing(web, lastmods)
    await crawl.run(web.url("a.test"))
    assert await recrawl(web, crawl) == (["/sitemap.xml"], {})

    site |= {"/1": page(body="Revised"), "/more": page()}
    lastmods |= {"/1": "2020-01-02T10:00:00+01:00", "/2": "2019-01-01", "/more": "2020-01-02"}
    site["/sitemap.xml"] = listing(web, lastmods)
    asked, changes = await recrawl(web, crawl)
    assert sorted(asked) == ["/1", "/more", "/sitemap.xml"] and changes == {"/1": "changed", "/more": "new"}

    for year, believed in [(2021, 4), (2022, 0)]:
        site["/sitemap.xml"] = listing(web, dict.fromkeys(paths, f"{year}-01-01"))
        assert len((await recrawl(web, crawl))[0]) == 1 + believed
    site |= {path: page(body="Truly new") for path in paths}
    await recrawl(web, crawl, all=True)
    site |= {"/3": page(body="Again"), "/sitemap.xml": listing(web, {"/3": "2023-01-01"})}
    assert await recrawl(web, crawl) == (["/sitemap.xml", "/3"], {"/3": "changed"})


async def test_no_failure_or_new_rule_takes_a_stored_page_and_a_page_that_returns_is_new(web, crawl, later):
    async def past_the_back_off(**how):
        running = asyncio.ensure_future(recrawl(web, crawl, **how))
        while not running.done():
            await asyncio.sleep(0.3)
            later(0.0001)
        return running.result()

    web.sites["a.test"] = site = tree(6, fanout=5)
    await crawl.run(web.url("a.test"))
    cut = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 99\r\n\r\nHalf"
    site |= {
        "/robots.txt": text("User-agent: *\nDisallow: /1"),
        "/2": Reply(status=403),
        "/3": Reply(status=404),
    }
    site |= {"/4": page(head="<meta name=robots content=noindex>"), "/5": cut}
    later(2)
    asked, changes = await past_the_back_off()
    assert "/1" not in asked and asked.count("/5") == 3 and changes == {"/3": "gone", "/4": "gone"}
    assert [each.html for each in crawl.api.pages()] == [
        tree(6, 5)[path].body for path in ("/", "/1", "/2", "/5")
    ]
    site |= {"/3": page(), "/5": tree(6, 5)["/5"]}
    assert (await past_the_back_off(all=True))[1] == {"/3": "new"}


@pytest.mark.parametrize("limit", ["max_pages", "max_pages_per_site"])
async def test_a_crawl_that_is_at_its_limit_is_revisited_and_stays_there(web, crawl, limit):
    web.sites["a.test"] = site = tree(20)
    await crawl.run(web.url("a.test"), **{limit: 4})
    site["/1"] = page(body="Revised")
    assert await recrawl(web, crawl, all=True) == (["/", "/1", "/2", "/3"], {"/1": "changed"})
    site["/2"] = Reply(status=404)
    assert (await recrawl(web, crawl, all=True))[1] == {"/2": "gone", "/4": "new"}
    site["/2"] = page()
    await recrawl(web, crawl, all=True)
    assert len(crawl.fetched()) == 4


async def test_following_sleeps_until_the_next_is_due(web, crawl, later):
    web.sites["a.test"] = site = tree(2)
    await crawl.run(web.url("a.test"))
    site["/1"] = page(body="Revised")

    async def wait_a_day(run):
        while not (run.progress and run.progress.wait):
            await asyncio.sleep(0.01)
        assert run.progress.wait.why == "the next revisit" and run.progress.requests == 0
        later(1)

    async with crawl.api.recrawl(follow=True) as run, asyncio.timeout(30), asyncio.TaskGroup() as group:
        group.create_task(wait_a_day(run))
        async for revised in run:
            assert "Revised" in revised.html
            run.stop()
    assert run.ending == "stopped"


async def test_a_stopped_recrawl_keeps_every_page_and_resumes(web, crawl):
    web.sites["a.test"] = validating(site := tree(30))
    await crawl.run(web.url("a.test"))
    web.log.clear()
    site |= {target: page(body="Revised") for target in site}
    assert await crawl.api.recrawl(all=True, delay=0.1, max_time=0.3) == "max_time"
    assert len(crawl.fetched()) == 30 and 0 < crawl.status()["queued"] < 31
    await crawl.run(workers=2, max_time="none")
    assert sorted(web.targets()) == sorted(tree(30)) and crawl.status()["queued"] == 0
    assert [row.change for row in crawl.api.changes()] == ["changed"] * 30


async def test_a_body_that_was_not_kept_is_asked_for_outright(web, crawl):
    web.sites["a.test"] = validating(tree(1))
    await crawl.run(web.url("a.test"), settings={"store.bodies": False})
    await recrawl(web, crawl, all=True)
    assert "if-none-match" in web.log[0].headers
    assert (await recrawl(web, crawl, all=True, settings={"store.bodies": True}))[1] == {}
    assert next(crawl.api.pages()).html == tree(1)["/"].body


async def test_a_304_that_now_says_noindex_takes_the_page_out(web, crawl):
    web.sites["a.test"] = {"/": page(headers={"ETag": "1"})}
    await crawl.run(web.url("a.test"))
    barred = {"X-Robots-Tag": "noindex"}
    web.sites["a.test"] = lambda hit: page(
        status=304 if "if-none-match" in hit.headers else 200, headers=barred
    )
    assert await recrawl(web, crawl, all=True) == (["/", "/"], {"/": "gone"})
    assert crawl.api.inspect(web.url("a.test")).due is not None


def cut_files(crawl):
    with crawl.view() as view:
        return status(view).truncated


async def test_a_file_that_was_cut_is_fetched_whole_once_the_cap_rises(web, crawl):
    web.sites["a.test"] = validating({"/": page("/long"), "/long": page(body="word " * 400)})
    await crawl.run(web.url("a.test"), settings={"fetch.max_size": 1000})
    assert cut_files(crawl) == 1
    web.log.clear()
    await crawl.run(settings={"fetch.max_size": 5000})
    assert web.targets() == ["/long"] and not crawl.pages()[web.url("a.test", "/long")].truncated
    assert cut_files(crawl) == 0


async def test_a_304_does_not_keep_another_devices_copy(web, crawl):
    def answer(hit):
        words = "Small" if "Mobile" in hit.headers["user-agent"] else "Large"
        return Reply(status=304) if "if-none-match" in hit.headers else page(body=words, headers={"ETag": "1"})

    web.sites["a.test"] = answer
    await crawl.run(web.url("a.test"), profile="desktop")
    assert await recrawl(web, crawl, all=True, profile="smartphone") == (["/"], {"/": "changed"})
    await recrawl(web, crawl, all=True)
    assert "if-none-match" in web.log[0].headers and "Small" in next(crawl.api.pages()).html


async def test_a_daily_run_misses_no_page_that_the_last_one_reached_late(web, crawl, later):
    web.sites["a.test"] = tree(3)
    await crawl.run(web.url("a.test"))
    with closing(sqlite3.connect(Folder(crawl.folder).database(0, 1))) as db, db:
        db.execute("UPDATE runs SET started = started - 0.3 * 86400")  # As if it had had a long list.
    later(0.69)
    assert (await recrawl(web, crawl))[0] == ["/", "/1", "/2"]


async def test_a_url_may_be_respelt_at_every_revisit(web, crawl):
    spellings = ["/%7Ea", "/~a"]
    web.sites["a.test"] = dict.fromkeys(
        spellings, lambda hit: page() if hit.target == spellings[0] else moved(spellings[0])
    )
    await crawl.run(web.url("a.test", "/%7Ea"))
    for _ in range(2):
        spellings.reverse()
        assert await recrawl(web, crawl, all=True) == (spellings[::-1], {})
    revisits = [record.headers for record in crawl.records() if record.type == "revisit"]
    assert [each["WARC-Refers-To-Target-URI"] for each in revisits] == [web.url("a.test", "/%7Ea")] * 2


async def test_a_seed_is_followed_wherever_it_moves(web, crawl):
    web.sites["a.test"] = site = {"/": moved(web.url("b.test"))}
    web.sites["b.test"] = web.sites["c.test"] = {"/": page()}
    await crawl.run(web.url("a.test"))
    for site["/"] in (page(), moved(web.url("c.test"))):
        await crawl.api.recrawl(all=True)
    assert crawl.fetched() == {web.url("b.test"), web.url("c.test")}


async def test_a_sitemap_that_turns_into_a_page_does_not_pass_the_limit(web, crawl):
    web.sites["a.test"] = site = {"/": page(), "/map.xml": sitemap("/")}
    await crawl.run(web.url("a.test", "/map.xml"), max_pages=1)
    site["/map.xml"] = page()
    await crawl.api.recrawl(all=True)
    assert crawl.fetched() == {web.url("a.test")}


async def test_sitemaps_take_one_turn_in_five_and_a_new_one_is_found_from_a_304(web, crawl, later):
    maps = {f"/{name}.xml": sitemap() for name in "abc"}
    site = tree(8) | maps | {"/robots.txt": text("".join(f"Sitemap: {each}\n" for each in maps))}
    web.sites["a.test"] = validating(site)
    await crawl.run(web.url("a.test"))
    asked, _ = await recrawl(web, crawl, all=True)
    assert [place for place, target in enumerate(asked) if target in maps] == [0, 5, 10]
    site |= {"/robots.txt": text("Sitemap: /d.xml"), "/d.xml": sitemap("/new"), "/new": page()}
    later(1.1)
    assert (await recrawl(web, crawl))[1] == {"/new": "new"}


async def test_a_lastmod_that_tells_of_a_change_already_seen_is_no_lie(web, crawl):
    paths = [f"/{number}" for number in range(6)]
    site = {path: page() for path in ("/", *paths)}
    web.sites["a.test"] = site
    site["/sitemap.xml"] = listing(web, dict.fromkeys(paths, "2020-01-01"))
    await crawl.run(web.url("a.test"))
    just_before = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(clock.now() - 60))
    site["/sitemap.xml"] = listing(web, dict.fromkeys(paths, just_before))
    await recrawl(web, crawl)
    site |= {"/1": page(body="Revised"), "/sitemap.xml": listing(web, {"/1": "2999-01-01"})}
    assert (await recrawl(web, crawl))[1] == {"/1": "changed"}


async def test_news_reads_its_feeds_again_and_takes_the_newest_before_any_revisit(web, crawl):
    def feed(*days):
        items = (f"<item><link>/{day}</link><pubDate>{day} Mar 2020 10:00 GMT</pubDate></item>" for day in days)
        return Reply(f"<rss><channel>{''.join(items)}</channel></rss>", type="application/rss+xml")

    links = "".join(f"<link rel=alternate type=application/rss+xml href=/{name}>" for name in "xy")
    web.sites["a.test"] = site = {f"/{day}": page() for day in range(1, 6)}
    site |= {"/": page(head=links), "/x": feed(1), "/y": feed(2)}
    await crawl.run(web.url("a.test"), profile="news")
    site |= {"/x": feed(1, 3, 5), "/y": feed(2, 4)}
    assert (await recrawl(web, crawl, all=True))[0] == ["/x", "/y", "/5", "/4", "/3", "/", "/2", "/1"]


async def test_a_host_that_has_vanished_does_not_hold_a_recrawl_for_a_day(web, crawl, later):
    web.sites["a.test"], web.sites["b.test"] = tree(1), tree(20)
    await crawl.run(web.url("a.test"), web.url("b.test"))
    del web.sites["b.test"]
    began, running = clock.now(), asyncio.ensure_future(crawl.api.recrawl(all=True))
    while not running.done() and clock.now() < began + clock.HOUR:
        await asyncio.sleep(0.15)
        later(0.002)
    assert running.done() and running.result() == "finished" and len(crawl.fetched()) == 21


async def test_urls_that_are_known_to_fail_do_not_slow_their_host_again(web, crawl):
    web.sites["a.test"] = {"/": page("/1"), "/1": Reply(status=404)}
    await crawl.run(web.url("a.test"))
    web.sites["a.test"]["/1"] = Reply(status=500)
    await crawl.api.recrawl(all=True)
    assert (await recrawl(web, crawl, all=True))[0] == ["/", "/1"]
    with closing(sqlite3.connect(next(crawl.folder.rglob("*.sqlite")))) as state:
        assert state.execute("SELECT backoff FROM hosts").fetchall() == [(0,)]


def test_a_recrawl_whose_revisits_all_fail_does_not_say_that_nothing_was_due(web, crawl):
    web.sites["a.test"] = {"/": page()}
    crawl.fast(web.url("a.test"))
    web.sites["a.test"] = {"/": Reply(status=500)}
    said = crawl("recrawl", "--all").stderr
    assert "No page could be revisited" in said and "Nothing was due" not in said
