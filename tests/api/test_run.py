"""The Python API, in an ordinary event loop."""

import asyncio
import gzip

import pytest

from crawler import UsageError
from crawler.store.reading import tracing
from tests.support.web import Reply, text, tree


@pytest.mark.parametrize("workers", [1, 2])
async def test_each_page_is_yielded_once_and_reads_back_the_same(web, crawl, monkeypatch, workers):
    monkeypatch.setenv("SSL_CERT_FILE", str(web.ca_file))
    body = gzip.compress("<title>Дуб</title>".encode("cp1251"))
    web.sites |= {"a.test": tree(30), "d.test": tree(5)}
    web.sites["d.test"]["/4"] = Reply(
        body, type="text/html; charset=cp1251", headers={"Content-Encoding": "gzip"}
    )
    run = crawl.run(web.url("a.test", secure=True), web.url("d.test"), workers=workers)
    pages = [page async for page in run]
    assert len({page.url for page in pages}) == len(pages) == 35 and run.ending == "finished"
    assert sorted(crawl.api.pages(), key=str) == sorted(pages, key=str)
    [oak] = [page for page in crawl.api.pages(hosts=["d.test"]) if page.title == "Дуб"]
    assert (oak.html, oak.headers["content-encoding"], oak.depth) == ("<title>Дуб</title>", "gzip", 2)
    assert [page async for page in crawl.run()] == []
    status = crawl.api.status()
    assert (status.running, status.finished, status.pages, status.queued) == (False, True, 35, 0)


@pytest.mark.parametrize("how", ["with", "break", "cancel"])
async def test_leaving_early_stops_the_crawl_and_frees_the_folder(web, crawl, how):
    async def read():
        if how == "with":
            async with crawl.run(web.url("a.test"), delay=0.05) as run:
                async for _ in run:
                    break
            assert not crawl.api.status().running
            return
        async for _ in crawl.run(web.url("a.test"), delay=0.05):
            if how == "break":
                break
            asyncio.current_task().cancel()

    web.sites["a.test"] = tree(200)
    tasks = asyncio.all_tasks()
    [ending] = await asyncio.gather(read(), return_exceptions=True)
    assert ending is None or (how == "cancel" and isinstance(ending, asyncio.CancelledError))
    async with asyncio.timeout(20):
        while crawl.api.status().running or asyncio.all_tasks() != tasks:
            await asyncio.sleep(0.01)
    assert 0 < len(crawl.fetched()) < 200
    assert await crawl.run() == "finished"
    assert len(crawl.archived()) == 200 and set(crawl.archived().values()) == {1}


async def test_awaiting_a_run_that_was_left_waits_for_its_end_and_starts_no_other(web, crawl):
    web.sites["a.test"] = tree(200)
    run = crawl.run(web.url("a.test"), delay=0.05)
    async for _ in run:
        break
    assert await run == "stopped" and not crawl.api.status().running
    with crawl.view() as view:
        assert len(tracing.runs(view.shards[0])) == 1


async def test_bad_input_raises_and_changes_nothing(web, crawl):
    for seeds, options, message in [
        (__file__, {}, "is a file"),
        (["no url"], {}, "space"),
        (crawl.home / "absent.txt", {}, "absent.txt"),
        (web.url("a.test"), {"delay": "soon"}, "expected a duration"),
        (web.url("a.test"), {"max_page": 1}, "unknown option max_page"),
    ]:
        with pytest.raises(UsageError, match=message):
            await crawl.api.run(seeds, **options)
    assert not crawl.folder.exists()


async def test_the_time_left_is_that_of_the_slowest_host_though_another_is_always_due_first(web, crawl):
    web.sites |= {"a.test": tree(40), "b.test": tree(11, fanout=10)}
    web.sites["a.test"]["/robots.txt"] = text("User-agent: *\nCrawl-delay: 0.1")
    async with crawl.run(*map(web.url, web.sites), settings={"politeness.default_delay": 40}) as run:
        async for page in run:
            if page.depth == 3:
                assert 400 < run.progress.longest <= 441 and 400 < crawl.api.status().seconds_left <= 441
                break
    assert page.depth == 3


async def test_the_time_left_leaves_out_what_the_limit_of_a_site_will_hold(web, crawl):
    for host in ("a.test", "b.test"):
        web.sites[host] = tree(3001, fanout=3000) | {"/robots.txt": text("User-agent: *\nCrawl-delay: 0.1")}
    async with crawl.run(*map(web.url, web.sites), max_pages_per_site=500) as run:
        async for _ in run:
            if run.progress.past_site_limit > 3000 and (seen := crawl.api.status()).seconds_left:
                break
    room = 2 * 500 - seen.pages
    assert run.progress.past_site_limit == pytest.approx(5000, abs=100)
    assert seen.seconds_left == pytest.approx(room / seen.pages_per_second, rel=0.25)
