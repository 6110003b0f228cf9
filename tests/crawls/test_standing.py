"""`crawl add`, `remove`, `set` and `stop`, as the server's log shows them."""

import json
import time

import pytest

from crawler import Crawl, CrawlError, UsageError
from crawler.extract.seeds import typed
from crawler.run import standing
from crawler.store import amendments
from crawler.store.folder import Folder
from tests.support.crawls import wait_until
from tests.support.web import moved, page, tree


def since(web, host, moment):
    return [hit for hit in web.hits(host) if hit.arrived > moment]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_running_crawl_takes_each_change_and_its_old_command_undoes_none(web, crawl, workers):
    web.sites |= {"a.test": tree(400), "b.test": {"/": moved(web.url("d.test"))}, "d.test": tree(400)}
    web.sites["c.test"] = tree(3)
    command = ("--delay", "0.05", "--workers", workers, web.url("a.test"), web.url("b.test"))
    process = crawl.start(*command)
    wait_until(lambda: len(web.hits("d.test")) > 5)

    assert "short delay" in crawl("add", web.url("c.test"), code=2).stderr
    assert "every site" in crawl("add", "--delay", "0.01", web.url("c.test"), code=2).stderr
    assert "running crawl has the change" in crawl("add", "--delay", "0.05", web.url("c.test")).stderr
    wait_until(lambda: web.hits("c.test", "/2"))

    crawl("remove", "b.test")
    removed = time.time() + 0.5  # A request may have been on its way.
    said = crawl("set", "delay=0.3", "fetch.timeout=5s", "scope.exclude=/1").stderr
    slowed = time.time() + 0.5
    assert "fetch.timeout cannot change in a running crawl" in said
    wait_until(lambda: len(since(web, "a.test", slowed)) >= 2)
    process.kill()
    process.wait()

    process = crawl.start(*command)
    restarted = time.time()
    wait_until(lambda: len(since(web, "a.test", restarted)) >= 2)
    assert crawl("stop").stderr.startswith("Stopped")
    said = crawl.finish(process).stderr
    assert "As it was last set, politeness.default_delay = 0.3s" in said and "1 had been removed" in said
    assert "fetch.timeout = 5s" in said and "1 cut short, 1 removed" in said

    late = since(web, "a.test", slowed)
    assert min(web.gaps("a.test")[-len(late) :]) >= 0.3 and not any("/1" in hit.target for hit in late)
    assert not since(web, "d.test", removed)
    assert crawl.api.audit("a.test").breach_count == 0
    held = {page.outcome for page in crawl.pages().values() if page.host == "d.test"}
    assert {"fetched", "removed"} <= held and "queued" not in held

    crawl("set", "delay=0", "scope.exclude=none", "workers=3")
    crawl("add", "--delay", "0", web.url("b.test"))
    crawl()
    assert len(crawl.fetched()) == 803 and set(crawl.archived().values()) == {1}


@pytest.mark.parametrize("workers", [1, 2])
async def test_a_limit_on_pages_can_be_set_raised_and_lowered_from_the_loop_that_crawls(web, crawl, workers):
    web.sites |= {host: tree(300) for host in ("a.test", "b.test", "d.test")}
    run = crawl.run(*map(web.url, web.sites), delay=0.5, workers=workers)
    changes = [{"max_pages": 500}, {"max_pages": 600}, {"max_pages": 100, "delay": 0}]
    async for _ in run:
        if changes:
            assert crawl.api.set(**changes.pop(0)).effect == "soon"
    assert run.ending == "max_pages" and len(crawl.fetched()) == 100


async def test_a_stopped_crawl_shows_each_change_at_once_and_follows_links_that_a_new_seed_covers(web, crawl):
    web.sites["a.test"] = {"/x/": page("1", web.url("b.test", "/linked")), "/x/1": page(), "/y/": page("1")}
    web.sites["b.test"] = {"/": page(), "/linked": page()}
    x, y = web.url("a.test", "/x/"), web.url("a.test", "/y/")
    await crawl.run(x, y, scope="prefix", max_pages=2)
    api = crawl.api
    assert api.stop() is False
    with pytest.raises(UsageError, match=r"not a seed of this crawl. Its host has http://a.test"):
        api.remove(web.url("a.test", "/z/"))
    assert api.remove(y)[:2] == ("next_run", 1) and api.remove(y).seeds == 0
    assert "Stopped at --max-pages 2" in crawl("status").stdout
    assert api.add(web.url("b.test"), delay=0).effect == "next_run"
    seeds = crawl.status()["seeds"]
    assert (seeds["total"], seeds["removed"]) == (3, 1)
    api.set(max_pages=None)
    await api.run()
    assert web.hits("b.test", "/linked") and web.hits("a.test", "/x/1") and not web.hits("a.test", "/y/1")
    assert api.inspect(y + "1")[1:3] == ("removed", "its seed was removed; `crawl add` frees it")
    assert {row["seed"]: row["held"] for row in crawl.export("seeds") if row["removed"]} == {y: 1}

    api.add(y)
    api.set(scope="site")
    assert api.remove(y).still_covered == [y]
    await api.run()
    assert web.hits("a.test", "/y/1")

    api.set({"sites.b.test.delay": 3, "scope.exclude": "/a"})
    said = crawl("set", "--delay", "60", "scope.exclude=/b").stderr
    assert "scope.exclude = /b, in place of /a" in said and "still holds for b.test" in said
    assert "given twice" in crawl("set", "scope.exclude=/a", "scope.exclude=/b", code=2).stderr
    api.remove(["a.test", "b.test"])
    assert "the next is due" not in crawl("recrawl").stderr
    assert api.inspect(x).due is None and crawl.status()["seeds"]["cut_short"] == 0


def test_a_change_that_ends_the_run_is_acknowledged(web, crawl):
    web.sites["a.test"] = tree(5)
    process = crawl.start(web.url("a.test"))
    wait_until(lambda: web.hits("a.test", "/"))
    assert "running crawl has the change" in crawl("set", "max_time=0.1s").stderr
    said = crawl.finish(process).stderr
    assert "Stopped at --max-time" in said and "not yet in these figures" not in said


async def test_a_change_that_is_refused_leaves_nothing_behind(web, crawl, monkeypatch):
    assert "no crawl in" in crawl("add", "a.test", code=2).stderr and not crawl.folder.exists()
    web.sites["a.test"] = tree(1)
    await crawl.run(web.url("a.test"))
    before = (crawl.folder / "crawl.json").read_text()
    refused = {
        "limits.max_depth=deep": "cannot be 'deep'",
        "scope=web": "needs --contact",
        "cluster=auto": "cannot be moved",
        "network.proxy=http://me:secret@proxy.test:3128": "never stored",
        "sites.a.test.login=me:secret": "never stored",
        "sites.a.test.headers.Cookie=secret": "never stored",
        "sites.a.test.ca_file=absent.pem": "no such file",
        "politeness.exclusions=absent.txt": "cannot read",
        "delay": "expected section.key=value",
    }
    for assignment, why in refused.items():
        said = crawl("set", "limits.max_pages=5", assignment, code=2).stderr
        assert why in said and "secret" not in said
    with pytest.raises(UsageError, match="scope web adds new sites"):
        crawl.api.set(scope="web", contact="me@example.org")
    monkeypatch.setattr(standing, "_STEP", 1)
    with pytest.raises(UsageError, match=r"b.test is not a site of this crawl"):
        crawl.api.add([web.url("a.test", "/1"), web.url("www.a.test"), web.url("b.test")])
    assert (crawl.folder / "crawl.json").read_text() == before
    assert not list((crawl.folder / "amendments").iterdir()) and crawl.status()["seeds"]["total"] == 1


async def test_changes_that_no_crawl_took_up_wait_for_the_next_run_and_bind_later_ones(web, crawl, monkeypatch):
    web.sites |= {host: tree(2) for host in ("a.test", "b.test", "c.test")}
    await crawl.run(web.url("a.test"))
    folder, api = Folder(crawl.folder), Crawl(crawl.folder)
    monkeypatch.setattr(standing, "_STEP", 1)
    with folder.locked():  # As a crawl that is about to be killed.
        assert api.add([web.url("b.test"), web.url("c.test")], delay=0).effect == "soon"
        api.remove("c.test")
        api.add(web.url("b.test", "/1"))
        with pytest.raises(UsageError, match=r"c.test is not a site of this crawl"):
            api.add(web.url("c.test"))
    amendments.write(folder, 5, [amendments.Amendment([typed(web.url("c.test"))])])  # Past a gap: cut off.
    status = json.loads(crawl("status", "--json").stdout)
    assert (status["state"], status["changes_pending"]) == ("stopped", True)
    await api.run()
    assert {hit.host for hit in web.log} == {"a.test", "b.test"}
    api.set(max_depth=7)
    await api.run()
    assert not web.hits("c.test") and not crawl.status()["changes_pending"]

    (folder.amendments / "6.json").write_text("{")
    with pytest.raises(CrawlError, match=r"6.json is damaged"):
        await api.run()
