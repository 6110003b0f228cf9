"""`crawl exclude` and `crawl slow`, as the server's log shows them."""

import json
import time

import pytest

from crawler import Crawl
from tests.support.crawls import wait_until
from tests.support.web import moved, tree


@pytest.mark.parametrize("workers", [1, 2])
def test_an_exclusion_stops_a_running_crawl_within_a_second_and_lasts_until_it_is_lifted(web, crawl, workers):
    web.sites |= {host: tree(60) for host in ("www.a.test", "b.test", "c.test", "d.test")}
    web.names |= {"b.test": ["127.0.0.2"], "c.test": ["127.0.0.3", "127.0.0.5"], "d.test": ["127.0.0.6"]}
    process = crawl.start("--delay", "0.08", "--workers", workers, *map(web.url, web.sites))
    wait_until(lambda: all(len(web.hits(host)) > 2 for host in web.sites))
    Crawl(crawl.folder).exclude("https://A.test/", "127.0.0.2", "127.0.0.4/31")
    excluded = time.time()
    assert "excluded" in crawl.finish(process).stderr
    assert {hit.host for hit in web.log if hit.arrived > excluded + 1} == {"d.test"}
    assert {page.host for page in crawl.pages().values()} == {"d.test"}

    seen = len(web.log)
    crawl.fast()
    assert len(web.log) == seen
    assert crawl("exclude", "--list").stdout.split() == ["a.test", "127.0.0.2", "127.0.0.4/31"]
    crawl("exclude", "--remove", "www.a.test", "127.0.0.2", "127.0.0.4/31")
    crawl.fast()
    assert len(crawl.fetched()) == 240 and set(crawl.archived().values()) == {1}


def test_a_shared_file_serves_a_crawl_from_its_first_request_even_through_redirects(web, crawl):
    web.sites |= {"a.test": {"/": moved(web.url("b.test"))}, "b.test": tree(1), "d.test": tree(1)}
    web.sites["c.test"] = {"/robots.txt": moved(web.url("b.test", "/robots.txt"))}
    (crawl.home / "jobs").mkdir()
    (crawl.home / "jobs/job.yaml").write_text("politeness: {exclusions: never.txt}")
    seeds = ("--config", "jobs/job.yaml", "--max-time", "2", *map(web.url, web.sites))
    assert "exclusions: cannot read" in crawl.fast(*seeds, code=2).stderr
    (crawl.home / "jobs/never.txt").write_text("b.test\nnot a host\n")
    assert "never.txt, line 2" in crawl.fast(*seeds, code=2).stderr
    (crawl.home / "jobs/never.txt").write_text("# They wrote in May.\r\n *.B.test \r\n", "utf-16")
    crawl.fast(*seeds)
    assert {hit.host for hit in web.log} == {"a.test", "c.test", "d.test"}
    assert "b.test" not in {name for name, _ in web.lookups}
    assert "never.txt" in crawl("exclude", "--remove", "b.test", code=2).stderr


def test_slow_lengthens_one_sites_gap_in_a_running_crawl(web, crawl):
    web.sites |= {"a.test": tree(500), "b.test": tree(500)}
    web.names["b.test"] = ["127.0.0.2"]
    process = crawl.start("--delay", "0.05", *map(web.url, web.sites))
    wait_until(lambda: len(web.log) > 6)
    crawl("slow", "a.test", "0.5s")
    time.sleep(1)
    before = {host: len(web.hits(host)) for host in web.sites}
    wait_until(lambda: len(web.hits("a.test")) >= before["a.test"] + 3)
    process.terminate()
    crawl.finish(process, 143)
    assert min(web.gaps("a.test")[before["a.test"] :]) >= 0.5 > min(web.gaps("b.test")[before["b.test"] :])
    [entry] = json.loads(crawl("exclude", "--list", "--json").stdout)
    assert (entry["name"], entry["gap"]) == ("a.test", 0.5)
    assert [(host.host, host.gap) for host in crawl.api.status().slow] == [("a.test", 0.5)]


def test_an_exclusion_is_not_filed_where_there_is_no_crawl(crawl):
    assert "no crawl in" in crawl("exclude", "a.test", code=2).stderr
    assert not crawl.folder.exists()
