"""Stopping, dying, and running out of disk."""

import os
import random
import resource
import signal
import subprocess
import time

import pytest

from tests.support.crawls import wait_until
from tests.support.web import page, text, tree


@pytest.fixture
def sites(web):
    """Six sites, each with one page that only another site links to."""
    hosts = [f"site{n}.test" for n in range(6)]
    for number, host in enumerate(hosts):
        web.sites[host] = tree(40) | {"/39": page(web.url(hosts[number - 1], "/hidden")), "/hidden": page()}
        web.names[host] = [f"127.0.0.{number + 1}"]
    return {web.url(host, target): 1 for host in hosts for target in web.sites[host]}


def run_for_a_while(web, crawl, *arguments, requests=10):
    seen = len(web.log)
    process = crawl.start(*arguments)
    wait_until(lambda: len(web.log) >= seen + requests or process.poll() is not None)
    return process


def children(process):
    listing = subprocess.run(
        ["ps", "-A", "-o", "pid=,ppid="], capture_output=True, text=True, check=True
    ).stdout
    return [int(pid) for pid, parent in map(str.split, listing.splitlines()) if int(parent) == process.pid]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
@pytest.mark.parametrize("workers", [1, 2])
def test_a_signal_stops_the_crawl_and_the_same_command_resumes(web, crawl, sites, number, code, workers):
    command = ("--delay", "0.04", "--workers", workers, *map(web.url, web.sites))
    process = run_for_a_while(web, crawl, *command, requests=30)
    process.send_signal(number)
    assert "still queued" in crawl.finish(process, code).stderr
    assert crawl.status()["state"] == "stopped"
    assert "politeness.default_delay = 0.04s" in crawl(*command).stderr
    assert crawl.archived() == sites
    assert len(web.log) == len(sites) + 3 * len(web.sites)
    assert "This crawl is finished" in crawl(*command).stderr


@pytest.mark.parametrize("workers", [1, 2])
def test_kills_at_random_moments_lose_nothing_and_cut_no_gap_short(web, crawl, sites, workers):
    chance = random.Random(workers)
    web.sites["site0.test"]["/robots.txt"] = text("User-agent: *\nCrawl-delay: 0.25")
    command = (
        "--delay",
        "0.15",
        "--workers",
        workers,
        "--set",
        "store.warc_size=20kB",
        *map(web.url, web.sites),
    )
    for _ in range(6):
        process = run_for_a_while(web, crawl, *command, requests=chance.choice([0, 1, 20, 50]))
        time.sleep(chance.random() * 0.5)
        process.kill()
        process.wait()
    crawl(*command)
    assert crawl.archived() == sites and crawl.fetched() == set(sites)
    assert crawl.status()["outcomes"] == {"fetched": len(sites), "no_sitemap": 6, "no_tdmrep": 6}
    assert min(gap for host in web.sites for gap in web.gaps(host)) >= 0.15
    assert min(web.gaps("site0.test")) >= 0.25


def test_after_a_crash_a_host_first_waits_its_full_gap(web, crawl):
    web.sites["a.test"] = tree(2)
    process = run_for_a_while(web, crawl, "--delay", "3", web.url("a.test"), requests=1)
    process.kill()
    process.wait()
    restarted = time.time()
    run_for_a_while(web, crawl, requests=1)
    assert web.log[-1].arrived - restarted >= 3


@pytest.mark.parametrize("damage", ["garbage", "cut", "deleted"])
def test_a_torn_archive_tail_is_mended(web, crawl, sites, damage):
    process = run_for_a_while(web, crawl, "--delay", "0.1", *map(web.url, web.sites), requests=120)
    process.kill()
    process.wait()
    (path,) = crawl.archives()
    data = path.read_bytes()
    path.write_bytes(data + data[:333] if damage == "garbage" else data[: len(data) // 4])
    if damage == "deleted":
        path.unlink()
    crawl.fast()
    assert crawl.archived() == sites and crawl.status()["pages"] == len(sites)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_full_disk_stops_the_crawl_and_it_resumes_with_room(web, crawl, sites, workers):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))

    filler = random.Random(0).randbytes(30_000).hex()
    for site in web.sites.values():
        for reply in site.values():
            reply.body += filler
    result = crawl(
        "--delay", "0.1", "--workers", workers, *map(web.url, web.sites), code=1, preexec_fn=little_room
    )
    assert "the disk is full" in result.stderr
    assert set(crawl.archived()) == crawl.fetched()
    crawl.fast()
    assert crawl.archived() == sites


def test_a_killed_worker_is_restarted_and_loses_nothing(web, crawl, sites):
    web.names = {}  # One address, so that the worker dies holding or handing out turns.
    process = run_for_a_while(web, crawl, "--delay", "0.01", "--workers", "2", *map(web.url, web.sites))
    for worker in children(process):
        seen = len(web.log)
        wait_until(lambda seen=seen: len(web.log) > seen + 40)
        os.kill(worker, signal.SIGKILL)
    assert crawl.finish(process).stderr.count("is being restarted") == 2
    assert crawl.archived() == sites


def test_a_killed_parser_loses_nothing(web, crawl, sites):
    process = run_for_a_while(web, crawl, "--delay", "0.05", *map(web.url, web.sites), requests=50)
    os.kill(children(process)[0], signal.SIGKILL)
    crawl.finish(process)
    assert crawl.archived() == sites


def test_a_killed_parent_leaves_no_orphan(web, crawl, sites):
    process = run_for_a_while(web, crawl, "--delay", "1", "--workers", "2", *map(web.url, web.sites))
    process.kill()
    process.communicate(timeout=30)  # Every descendant holds its standard error, so this waits for all.
    assert len(web.log) < 30


def test_a_crawl_resumes_with_another_number_of_workers(web, crawl, sites):
    crawl.fast(*map(web.url, web.sites), "--max-pages", "30")
    for workers, pages in ((3, 90), (2, 200)):
        before, archives = crawl.pages(), crawl.archives()
        crawl("--workers", workers, "--max-pages", pages)
        after = crawl.pages()
        assert len(crawl.fetched()) == crawl.status()["pages"] == pages
        assert all(after[url] == page for url, page in before.items() if page.outcome != "queued")
        assert set(archives) < set(crawl.archives())
    crawl("--workers", "1", "--max-pages", "none")
    assert crawl.archived() == sites and len(web.hits(target="/robots.txt")) == 6
    assert [path.name for path in (crawl.folder / "state").iterdir()] == ["of-1"]
