"""What operators do to a crawl folder, and what happens to their machines."""

import asyncio
import gzip
import json
import random
import resource
import shutil
import time
from collections import Counter

import pytest

from crawler import clock
from crawler.clock import DAY, HOUR
from tests.support.crawls import wait_until
from tests.support.web import Reply, in_turn, page, text, tree, validating


def everything(web, host="a.test"):
    return {web.url(host, target): 1 for target in web.sites[host]}


def endless(hit):
    return page(f"/{int(hit.target[1:] or 0) + 1}") if "." not in hit.target else None


def move_archives(crawl, there, back=False):
    shutil.move(*(there, crawl.folder / "warc")[:: 1 if back else -1])


@pytest.mark.parametrize("how", ["to another disk", "with its folder", "on this disk"])
def test_the_open_archive_is_moved_during_a_run(web, crawl, how):
    web.sites["a.test"] = tree(80)
    process = crawl.start("--delay", "0.03", web.url("a.test"))
    wait_until(lambda: len(web.log) > 20 and crawl.archives())
    [path], away = crawl.archives(), crawl.home / "away.warc.gz"
    if how == "on this disk":
        path.rename(away)
    else:
        shutil.copy(path, away)
        shutil.rmtree(crawl.folder / "warc") if how == "with its folder" else path.unlink()
    said = crawl.finish(process).stderr
    if how == "on this disk":
        assert "Not in the crawl folder: 1 WARC file" in said and "missing" in crawl("check", code=1).stdout
        away.rename(path)
    else:
        assert "has been put back whole" in said
    assert crawl.archived() == everything(web)
    crawl("check")


def test_the_open_archive_is_emptied_during_a_run(web, crawl):
    web.sites["a.test"] = tree(80)
    process = crawl.start("--delay", "0.04", web.url("a.test"))
    wait_until(lambda: len(web.log) > 10 and len(crawl.fetched()) > 5)
    crawl.archives()[0].write_bytes(b"")
    assert "was changed while it was being written" in crawl.finish(process, 1).stderr
    crawl.fast()
    assert {page.url for page in crawl.api.pages() if page.body} == everything(web).keys()
    assert crawl.api.check().is_sound


def test_archives_that_are_moved_away_after_a_full_disk_are_not_fetched_again(web, crawl):
    web.sites["a.test"] = tree(120)
    for target, reply in web.sites["a.test"].items():
        reply.body += random.Random(target).randbytes(20_000).hex()
    limit = (1_500_000, 1_500_000)
    crawl(
        "--delay",
        "0.05",
        web.url("a.test"),
        code=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    before = crawl.archived()
    move_archives(crawl, crawl.home / "away")
    crawl.fast()
    assert before and before + crawl.archived() == everything(web)


@pytest.mark.parametrize("level", [0, 9])
def test_a_finished_archive_is_never_touched(web, crawl, level):
    web.sites["a.test"] = tree(20)
    crawl.fast(web.url("a.test"), "--max-pages", "10")
    [path] = crawl.archives()
    path.write_bytes(packed := gzip.compress(gzip.decompress(path.read_bytes()), level))
    crawl("--max-pages", "none")
    assert path.read_bytes() == packed and len(web.log) == 23
    assert crawl("check", code=1).stdout.count("damaged") >= 10


@pytest.mark.parametrize(("workers", "damage"), [(1, None), (2, None), (1, "{")])
def test_the_state_outlives_the_loss_of_crawl_json(web, crawl, workers, damage):
    web.sites["a.test"] = tree(9)
    crawl.fast(web.url("a.test"), "--max-pages", "4", "--workers", workers)
    manifest = crawl.folder / "crawl.json"
    before = json.loads(manifest.read_text())
    move_archives(crawl, crawl.home / "away")
    manifest.write_text(damage) if damage else manifest.unlink()
    for command in ([web.url("a.test")], ["status"], ["check"]):
        assert "`crawl check --repair`" in crawl(*command, code=1 if damage else 2).stderr
    move_archives(crawl, crawl.home / "away", back=True)
    crawl("check", "--repair")
    assert json.loads(manifest.read_text()) == before
    crawl("--max-pages", "none")
    assert crawl.archived() == everything(web)


def flip_a_bit(crawl, url):
    record = crawl.pages()[url]
    data = bytearray((path := crawl.folder / record.warc_file).read_bytes())
    data[record.warc_offset + record.warc_length - 30] ^= 4
    path.write_bytes(data)


@pytest.mark.parametrize("then", ["repair", "rereading", "recrawl"])
def test_a_damaged_record_is_named_and_fetched_again(web, crawl, then):
    web.sites["a.test"] = validating(tree(5))
    crawl.fast(web.url("a.test"), "--scope", "host")
    assert "all are whole" in crawl("check").stderr
    flip_a_bit(crawl, url := web.url("a.test", "/1"))
    assert crawl("check", code=1).stdout.split()[:2] == ["damaged", url]
    assert [page.url for page in crawl.api.pages() if page.body is None] == [url]
    assert "Incomplete" in crawl("export", "links", code=1).stderr
    if then == "repair":
        assert "1 URL queued again" in crawl("check", "--repair").stderr
    crawl(*{"repair": (), "rereading": ("--set", "scope.news=true"), "recrawl": ("recrawl", "--all")}[then])
    assert [bool(page.body) for page in crawl.api.pages()] == [True] * 5 and crawl.status()["pages"] == 5
    assert [(row.status, row.outcome) for row in crawl.log() if row.url == url] == [(200, "fetched")] * 2


def test_repair_fetches_again_what_a_deleted_file_held(web, crawl):
    web.sites["a.test"] = tree(6)
    crawl.fast(web.url("a.test"), "--max-pages-per-site", "6")
    shutil.rmtree(crawl.folder / "warc")
    found = json.loads(crawl("check", "--json", code=1).stdout)
    assert (
        everything(web).keys() <= {record["url"] for record in found["lost"]}
        and len(found["missing_files"]) == 1
    )
    crawl("check", "--repair")
    crawl()
    assert crawl.archived() == everything(web) and crawl.api.check().is_sound


def test_a_wider_scope_needs_no_archive(web, crawl):
    web.sites |= {"a.test": {"/": page(web.url("sub.a.test"))}, "sub.a.test": tree(2)}
    crawl.fast(web.url("a.test"), "--scope", "host")
    move_archives(crawl, crawl.home / "away")
    assert "Finished." in crawl("--scope", "site").stderr and len(crawl.fetched()) == 3


def test_settings_that_find_other_links_wait_for_archives_that_are_away(web, crawl):
    web.sites["a.test"] = {"/": page(body="<img src=/a.png>"), "/a.png": Reply(b"x", type="image/png")}
    crawl.fast(web.url("a.test"))
    move_archives(crawl, crawl.home / "away")
    for said in (crawl("--profile", "image").stderr, crawl().stderr, crawl("status").stdout):
        assert "Ended, incomplete: archives" in said
    move_archives(crawl, crawl.home / "away", back=True)
    assert "Finished." in crawl().stderr and len(crawl.fetched()) == 2


@pytest.mark.parametrize("accident", ["renamed", "deleted"])
def test_no_accident_lifts_an_exclusion(web, crawl, accident):
    web.sites |= {"a.test": endless, "b.test": endless}
    crawl("exclude", "b.test", "--dir", "crawl-data")
    process = crawl.start("--delay", "0.05", *map(web.url, web.sites))
    wait_until(lambda: len(web.log) > 5)
    if accident == "renamed":
        crawl.folder.rename(crawl.home / "renamed")
        assert "name its new place with --dir" in crawl.finish(process, 1).stderr
        assert not crawl.folder.exists()
        (crawl.home / "renamed").rename(crawl.folder)
    else:
        (crawl.folder / "exclusions.txt").unlink()
        wait_until(lambda: len(web.log) > 70)
        process.terminate()
        crawl.finish(process, 143)
        (crawl.folder / "exclusions.txt").unlink(missing_ok=True)
        crawl("exclude", "c.test")
        (crawl.folder / "exclusions.txt").unlink()
    assert "b.test" not in crawl("export", "pages").stdout
    crawl("--max-time", "1")
    assert not web.hits("b.test") and set(crawl.archived().values()) == {1}


def set_clock(crawl, ahead):
    (crawl.home / "sitecustomize.py").write_text(
        f"import time\n_time = time.time\ntime.time = lambda: _time() + {ahead}\n"
    )
    crawl.env |= {"PYTHONPATH": str(crawl.home), "PYTHONDONTWRITEBYTECODE": "1"}


@pytest.mark.parametrize("steps", [(0, HOUR), (0, -HOUR), (365 * DAY, 0)])
@pytest.mark.usefixtures("no_tdmrep")
def test_a_step_of_the_clock_between_runs_neither_cuts_a_gap_nor_stretches_it(web, crawl, steps):
    web.sites["a.test"] = tree(3) | {"/robots.txt": text("User-agent: *\nCrawl-delay: 2")}
    for pages, ahead in enumerate(steps, 1):
        set_clock(crawl, ahead)
        crawl.finish(crawl.start(web.url("a.test"), "--max-pages", pages))
    assert len(crawl.fetched()) == 2 and min(web.gaps("a.test")) >= 2
    assert crawl.api.audit("a.test").breaches == []
    web.sites["a.test"]["/"] = page(body="Revised")
    assert "1 changed, 0 gone, 0 new" in crawl.finish(crawl.start("recrawl", "--all")).stderr


async def test_after_a_reboot_a_gap_is_counted_from_the_boot(web, crawl, monkeypatch, later):
    web.sites["a.test"] = tree(2)
    await crawl.run(web.url("a.test"), max_pages=1)
    later(1)
    monkeypatch.setattr(clock, "boot", lambda: clock.Boot("another", clock.now()))
    booted = time.time()
    await crawl.run(max_pages=2, delay=1.5)
    assert web.hits(target="/1")[0].arrived - booted >= 1.5


@pytest.mark.parametrize("answer", [page("/1"), b""], ids=["answered", "dropped"])
async def test_a_night_of_sleep_is_not_taken_for_a_slow_host(web, crawl, later, answer):
    def asleep(hit):
        later(0.6)
        return answer

    web.sites["a.test"] = {"/": in_turn(asleep, page("/1")), "/1": page()}
    assert await crawl.run(web.url("a.test")) == "finished"
    assert len(crawl.fetched()) == 2 and "parked" not in crawl.status()["outcomes"]


async def test_hosts_that_exhaust_the_parser_hold_up_no_other(web, crawl):
    """Judged by order, not by time: the healthy site is through before half of the others have had a page read."""
    markup = gzip.compress(("<xmp></xmp>" + "<div>" * 100_000 + "</span>" * 100_000 + "<a href=x/>").encode())
    hostile = Reply(markup, headers={"Content-Encoding": "gzip"})
    web.sites = {f"h{n}.test": lambda hit: None if "." in hit.target else hostile for n in range(30)}
    web.sites["healthy.test"] = tree(60)
    run = crawl.run(*map(web.url, web.sites))
    crawling = asyncio.ensure_future(run)
    while len(web.hits("healthy.test")) < 63:
        await asyncio.sleep(0.01)
    read = Counter(hit.target for hit in web.log)["/x/"]
    run.stop()
    await crawling
    assert read < 15
