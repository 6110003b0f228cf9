import json
import sqlite3
import statistics
from contextlib import closing

import pytest

from tests.support.web import Reply, in_turn, moved, page, text, tree


def _change(crawl, statement, *values):
    with closing(sqlite3.connect(next(crawl.folder.rglob("*.sqlite")))) as db, db:
        assert db.execute(statement, values).rowcount


@pytest.fixture
async def crawled(web, no_tdmrep, crawl):
    rules = "User-agent: *\nDisallow: /secret\nCrawl-delay: 0.05"
    web.sites["a.test"] = tree(4) | {"/robots.txt": moved("/rules"), "/rules": text(rules)}
    web.sites["a.test"]["/1"] = page("/secret", web.url("www.a.test"), headers={"Retry-After": "0.2"})
    web.sites |= {"www.a.test": tree(1), "b.test": tree(2)}
    await crawl.run(web.url("a.test"), web.url("b.test"), delay=0.02)


async def test_it_agrees_with_the_servers_log_and_lists_each_robots_txt(web, crawl, crawled):
    changed = text("User-agent: *\nDisallow: /1\nDisallow: /secret")
    web.sites["a.test"] |= {
        "/robots.txt": in_turn(Reply(status=404), changed),
        "/new": page(),
        "/secret": page(),
    }
    for token in ("Oak", "Elm"):  # A new name has robots.txt read again.
        await crawl.run(web.url("a.test", f"/new?{token}"), delay=0.02, settings={"agent.token": token})
    audit = json.loads(crawl("audit", "https://www.A.test/page", "--json").stdout)
    assert audit["hosts"] == {host: len(web.hits(host)) for host in ("a.test", "www.a.test")}
    gaps = web.gaps("a.test") + web.gaps("www.a.test")
    assert 0.02 <= audit["shortest_gap"] <= min(gaps) + 0.001
    assert audit["shortest_gap"] < audit["median_gap"] <= statistics.median(gaps) + 0.001
    versions = [
        (v["rules"], v["crawl_delay"]) for v in audit["robots"] if v["url"] == web.url("a.test", "/robots.txt")
    ]
    assert versions == [(1, 0.05), (0, None), (2, None)]
    assert "/secret" in web.targets() and audit["breaches"] == []  # Each was allowed when it was made.
    reply = crawl("audit", "a.test").stdout
    assert "No request broke" in reply and "Elm AmbleBot/" in reply and "absent or empty" in reply


async def test_an_address_or_a_shared_suffix_covers_its_hosts_in_every_shard(web, crawl):
    names = [f"{name}.github.io" for name in ("oak", "elm", "ash", "fir")]
    web.sites |= {name: tree(2) for name in [*names, "notgithub.io"]}
    await crawl.run(*map(web.url, web.sites), workers=2)
    for site, hosts in [("github.io", names), ("127.0.0.1", web.sites), ("127.0.0.9", [])]:
        audit = crawl.api.audit(site)
        assert audit.hosts == {host: len(web.hits(host)) for host in hosts}
        assert (len(audit.robots), audit.breaches) == (len(hosts), [])


_AFTER = "started = (SELECT ended FROM requests WHERE url = ?2) + ?3"


@pytest.mark.parametrize(
    ("target", "change", "after", "why"),
    [
        ("/3", "url = replace(url, '/3', '/secret')", (), "forbidden by robots.txt, line 2"),
        ("/3", "url = replace(url, 'http:', 'https:')", (), "before robots.txt had been read"),
        ("/3", _AFTER, ("/2", 0.03), "gap of 0.030 s, when the site's Crawl-delay was 0.05 s"),
        ("/3", _AFTER, ("/2", -0.002), "while another was under way"),
        ("/2", _AFTER, ("/1", 0.1), "0.100 s before the time named by Retry-After"),
    ],
)
async def test_it_finds_a_breach_in_the_log(web, crawl, crawled, target, change, after, why):
    assert crawl.api.audit("a.test").breach_count == 0
    values = (web.url("a.test", after[0]), after[1]) if after else ()
    _change(crawl, f"UPDATE requests SET {change} WHERE url = ?1", web.url("a.test", target), *values)
    [breach] = crawl.api.audit("a.test").breaches
    assert why in breach.why


async def test_it_holds_us_to_our_own_delay_and_promises(crawl, crawled):
    _change(crawl, "UPDATE runs SET settings = ?", '{"politeness.min_delay": 0}')
    assert {breach.why[-18:] for breach in crawl.api.audit("b.test").breaches} == {"our delay was 40 s"}
    crawl.api.exclude("a.test")
    assert crawl.api.audit("a.test").breach_count == 1  # The www. host states no delay.
    (crawl.folder / "exclusions.txt").write_text("a.test # added 2020-01-01T00:00:00Z")
    audit = crawl.api.audit("a.test")
    assert audit.breach_count == audit.requests and audit.excluded
    assert "requests broke the rules" in crawl("audit", "a.test").stdout
