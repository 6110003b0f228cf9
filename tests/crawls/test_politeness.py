"""Politeness, as the server's log shows it."""

import asyncio
import signal
import time
from email.utils import formatdate
from itertools import pairwise

import pytest

from tests.support.crawls import wait_until
from tests.support.web import Reply, in_turn, moved, page, sitemap, text, tree

pytestmark = pytest.mark.usefixtures("no_tdmrep")


def test_by_default_the_first_page_comes_at_once_and_the_view_explains_the_wait(web, crawl):
    web.sites["a.test"] = tree(5)
    result = crawl(web.url("a.test"), "--max-time", "7")
    assert web.targets() == ["/robots.txt", "/"]
    assert web.gaps("a.test")[0] >= 1
    assert "Scope: site" in result.stderr and "--delay" in result.stderr
    assert "to a.test (the delay between requests, 40 s)" in result.stderr
    assert "Stopped at --max-time" in result.stderr and "1 cut short" in result.stderr
    assert "stop after 7 s too: `--max-time none`" in result.stderr and "for the queue" not in result.stderr

    crawl("--max-time", "2")  # The gap outlives the restart.
    assert len(web.log) == 2


def test_crawl_delay_replaces_the_default_and_is_never_cut_down(web, crawl):
    for host in ("a.test", "b.test"):
        web.sites[host] = tree(2) | {"/robots.txt": text("User-agent: *\nCrawl-delay: 1.2")}
    crawl(web.url("a.test"))
    crawl.fast(web.url("b.test"))
    for host in ("a.test", "b.test"):
        assert len(web.hits(host)) == 4 and min(web.gaps(host)) >= 1.2


def test_a_host_has_one_gap_whatever_the_scheme_port_or_trailing_dot(web, crawl):
    web.sites["a.test"] = {"/": page(web.url("a.test", "/s", True), web.url("a.test.", "/dot"), "/go")}
    web.sites["a.test"] |= {"/go": moved("/there"), "/there": page(), "/s": page(), "/dot": page()}
    crawl("--delay", "0.15", "--set", "politeness.ip_delay=0", web.url("a.test"))
    assert {"/s", "/dot", "/there"} <= set(web.targets())
    assert min(web.gaps("a.test")) >= 0.15


def test_the_gap_runs_from_the_end_of_the_response(web, crawl):
    async def slowly(hit, writer):
        wire = page("/1", headers={"Connection": "close"}).wire()
        writer.write(wire[:-5])
        await asyncio.sleep(0.6)
        hit.ended = time.time()
        writer.write(wire[-5:])

    web.sites["a.test"] = {"/": slowly, "/1": page()}
    crawl("--delay", "0.3", web.url("a.test"))
    assert "/1" in web.targets() and min(web.gaps("a.test")) >= 0.3


@pytest.mark.parametrize("workers", [1, 3])
def test_hosts_on_one_address_share_its_gap(web, crawl, workers):
    hosts = [f"site{n}.test" for n in range(6)]
    web.sites |= dict.fromkeys(hosts, tree(3))
    crawl("--delay", "0.1", "--workers", workers, *map(web.url, hosts))
    assert len(web.log) == 30
    assert min(later.arrived - hit.arrived for hit, later in pairwise(web.log)) >= 0.1


def test_a_silent_host_blocks_its_address_for_five_seconds_only(web, crawl):
    async def silence(hit, writer):
        await asyncio.sleep(60)

    web.sites |= {"a.test": {"/robots.txt": silence}, "b.test": tree(3)}
    process = crawl.start("--delay", "0.05", web.url("a.test"), web.url("b.test"))
    wait_until(lambda: len(web.hits("b.test")) == 5)
    stuck = web.hits("a.test")[0]
    assert stuck.ended is None
    assert min(hit.arrived for hit in web.hits("b.test") if hit.arrived > stuck.arrived) - stuck.arrived >= 4.9
    process.terminate()
    crawl.finish(process, 143)


def test_new_sites_do_not_inherit_a_stored_short_delay(web, crawl):
    del crawl.env["CRAWL_NETWORK_ALLOW"]
    web.sites["127.0.0.1"] = tree(4)
    crawl.fast(web.url("127.0.0.1"))
    refusal = crawl(web.url("localhost"), code=2)
    assert "localhost is a new site" in refusal.stderr and "--delay" in refusal.stderr
    assert not web.hits("localhost") and crawl.status()["seeds"]["total"] == 1
    crawl(web.url("127.0.0.1", "/3"))  # Not a new site.
    crawl("--scope", "web", "--contact", "me@example.org", code=2)


def test_disallowed_nofollow_and_acting_links_are_never_requested(web, crawl):
    nofollow = '<a rel="ugc NOFOLLOW" href="/ugc">x</a>'
    web.sites["a.test"] = {
        "/robots.txt": text("User-agent: *\nDisallow: /private\n"),
        "/": page("/private/x", "/go", "/meta", "/header", "/logout", "/?add-to-cart=3", body=nofollow),
        "/go": moved("/private/y"),
        "/meta": page("/no1", head="<meta name=AmbleBot content=none>"),
        "/header": page("/no2", headers={"X-Robots-Tag": "nofollow", "Refresh": "0; url=/no3"}),
    }
    crawl.fast(web.url("a.test"))
    assert set(web.targets()) == {"/robots.txt", "/sitemap.xml", "/", "/go", "/meta", "/header"}
    blocked = crawl.pages()[web.url("a.test", "/private/y")]
    assert (blocked.outcome, blocked.detail) == ("robots_disallowed", "robots.txt, line 2")
    assert crawl.outcomes()["/logout"] == "skipped_action"


def test_requests_say_who_we_are_and_carry_no_cookies_or_credentials(web, crawl):
    secret = web.url("a.test", "/1").replace("//", "//user:secret@")
    web.sites["a.test"] = {"/": page(secret, headers={"Set-Cookie": "a=1"}), "/1": page()}
    crawl.fast(web.url("a.test"), "--contact", "me@example.org", "--set", "agent.token=OakLab")
    assert "/1" in web.targets()
    for hit in web.log:
        assert hit.headers["user-agent"].startswith("OakLab AmbleBot/")
        assert hit.headers["user-agent"].endswith(" (me@example.org)")
        assert (hit.headers["from"], hit.headers["accept-encoding"]) == ("me@example.org", "gzip, deflate")
        assert not {"cookie", "authorization"} & set(hit.headers)


@pytest.mark.parametrize(
    ("value", "least"),
    [(lambda: "3", 3), (lambda: formatdate(time.time() + 4, usegmt=True), 3), (lambda: "soon", 2)],
)
def test_retry_after_is_obeyed_and_the_page_is_not_lost(web, crawl, value, least):
    web.sites["a.test"] = {
        "/": in_turn(lambda hit: Reply(status=429, headers={"Retry-After": value()}), page())
    }
    crawl.fast(web.url("a.test"))
    assert web.targets()[1:3] == ["/", "/"] and web.gaps("a.test")[1] >= least
    assert crawl.outcomes()["/"] == "fetched"


def test_an_absurd_wait_parks_the_host_and_retry_cannot_shorten_it(web, crawl):
    web.sites["a.test"] = {"/": page("/1", "/2"), "/1": Reply(status=503, headers={"Retry-After": "9" * 400})}
    web.sites["b.test"] = {"/robots.txt": text("User-agent: *\nCrawl-delay: 99999999999999999999"), "/": page()}
    result = crawl.fast(web.url("a.test"), web.url("b.test"))
    assert "only parked hosts remain" in result.stderr and "asks for a wait of 30 days" in result.stderr
    seen = len(web.log)
    crawl("retry")
    crawl()
    assert len(web.log) == seen and web.targets("b.test") == ["/robots.txt"]
    assert crawl.pages()[web.url("a.test", "/2")].outcome == "parked"


def test_errors_double_the_gap_and_successes_ease_it(web, crawl):
    busy = Reply(status=503)
    web.sites["a.test"] = tree(8, 7) | {"/1": in_turn(busy, page()), "/2": in_turn(busy, page())}
    crawl.fast(web.url("a.test"))
    gaps = web.gaps("a.test")
    assert web.targets()[2:4] == ["/1", "/2"] and web.targets()[-2:] == ["/1", "/2"]
    assert gaps[2] >= 2 and gaps[3] >= 4 and gaps[4] >= 2 and gaps[5] >= 1
    assert len(crawl.fetched()) == 8


def test_a_host_that_refuses_twenty_requests_running_is_parked_with_its_urls(web, crawl):
    links = [f"/{n}" for n in range(30)]
    web.sites["a.test"] = lambda hit: page(*links) if hit.target == "/" else Reply(status=403)
    result = crawl.fast(web.url("a.test"))
    assert len(web.log) == 22
    assert crawl.status()["outcomes"]["parked"] == 11 and "refused 20 requests running" in result.stderr

    web.sites["a.test"] = lambda hit: page() if hit.target in links else None
    assert "30 URLs queued again" in crawl("retry", "--host", "A.test").stderr
    crawl()
    assert len(crawl.fetched()) == 31


def test_nothing_is_fetched_until_robots_txt_can_be_read(web, crawl):
    rules = text("User-agent: *\nDisallow: /2")
    web.sites["a.test"] = tree(3) | {"/robots.txt": in_turn(Reply(status=500), rules)}
    web.sites["b.test"] = tree(3) | {"/robots.txt": Reply(status=500)}
    result = crawl.fast(web.url("a.test"), web.url("b.test"))
    assert web.targets("a.test") == ["/robots.txt", "/robots.txt", "/", "/1", "/sitemap.xml"]
    assert web.targets("b.test") == ["/robots.txt"] * 4
    assert "its robots.txt cannot be read: HTTP 500" in result.stderr and "1 gave nothing" in result.stderr


@pytest.mark.parametrize("workers", [1, 4])
def test_robots_txt_may_redirect_to_another_host_and_waits_for_that_hosts_turn(web, crawl, workers):
    hosts = ["a.test", "c.test", "d.test"]
    web.sites["b.test"] = tree(6) | {"/rules": text("User-agent: *\nDisallow: /2")}
    for number, host in enumerate(hosts):
        web.sites[host] = tree(3) | {"/robots.txt": moved(web.url("b.test", "/rules"))}
        web.names[host] = [f"127.0.0.{number + 2}"]
    crawl("--delay", "0.2", "--workers", workers, *map(web.url, web.sites))
    assert min(web.gaps("b.test")) >= 0.2 and "/2" in web.targets("b.test")
    for host in hosts:
        assert web.targets(host) == ["/robots.txt", "/", "/1", "/sitemap.xml"]


def test_robots_txt_that_redirect_to_each_other_do_not_deadlock(web, crawl):
    web.sites["a.test"] = {"/robots.txt": moved(web.url("b.test", "/robots.txt")), "/": page()}
    web.sites["b.test"] = {"/robots.txt": moved(web.url("a.test", "/robots.txt")), "/": page()}
    crawl.fast(web.url("a.test"), web.url("b.test"))
    assert len(crawl.fetched()) == 2


def test_a_blog_behind_a_redirect_gives_its_first_page_within_the_warm_up(web, crawl):
    def blog(hit):
        if not hit.secure:
            return moved(web.url("a.test", hit.target, True))
        return {"/robots.txt": text("Sitemap: /map.xml"), "/map.xml": sitemap("/1"), "/": page()}.get(
            hit.target
        )

    web.sites["a.test"] = blog
    process = crawl.start(web.url("a.test"))
    wait_until(lambda: len(web.log) == 4, 30)
    process.send_signal(signal.SIGINT)
    crawl.finish(process, 130)
    assert [(hit.secure, hit.target) for hit in web.log] == [
        (False, "/robots.txt"),
        (True, "/robots.txt"),
        (False, "/"),
        (True, "/"),
    ]
    assert min(web.gaps("a.test")) >= 1 and len(crawl.fetched()) == 1


def test_tls_sessions_resume_and_names_are_looked_up_once_within_their_ttl(web, crawl):
    web.sites["a.test"] = lambda hit: page("/1", "/2", headers={"Connection": "close"})
    crawl.fast(web.url("a.test", secure=True))
    assert [hit.resumed for hit in web.log] == [False, True, True, True, True]
    assert web.lookups.count(("a.test", "A")) == 1


def test_a_name_is_looked_up_again_after_its_ttl_and_the_new_address_is_used(web, crawl):
    def front(hit):
        web.names["a.test"] = ["127.0.0.2"]
        return page("/1")

    web.ttl = 0
    web.sites["a.test"] = {"/": front, "/1": page()}
    crawl.fast(web.url("a.test"))
    assert [hit.address for hit in web.log[1:3]] == ["127.0.0.1", "127.0.0.2"]


def test_a_long_robots_chain_does_not_open_the_origins_that_it_passes(web, crawl):
    web.sites["a.test"] = {"/robots.txt": moved("/1"), **{f"/{n}": moved(f"/{n + 1}") for n in (1, 2, 3)}}
    web.sites["a.test"] |= {"/4": moved(web.url("x.a.test", "/robots.txt")), "/": page(web.url("x.a.test"))}
    web.sites["x.a.test"] = {"/robots.txt": moved("/rules"), "/rules": text("User-agent: *\nDisallow: /")}
    crawl.fast(web.url("a.test"))
    assert crawl.pages()[web.url("x.a.test")].outcome == "robots_disallowed"


def test_a_page_that_robots_txt_redirects_to_is_not_archived_twice(web, crawl):
    web.sites["a.test"] = {"/robots.txt": moved("/"), "/": page()}
    crawl.fast(web.url("a.test"))
    assert crawl.archived() == {web.url("a.test"): 1}


def test_refusals_count_over_all_of_a_hosts_origins(web, crawl):
    links = [web.url("a.test", f"/{n}", n % 2) for n in range(60)]
    web.sites["a.test"] = lambda hit: page(*links) if hit.target == "/" else Reply(status=403)
    crawl.fast(web.url("a.test"))
    assert sum(target not in ("/", "/robots.txt") for target in web.targets()) == 20


def test_dead_hosts_bring_no_connections_on_a_healthy_one(web, crawl):
    dead = [f"dead{n}.test" for n in range(4)]
    web.sites["a.test"] = tree(5)
    web.names = {host: [f"127.0.0.{20 + n}"] for n, host in enumerate(dead)}
    crawl(web.url("a.test"), *map(web.url, dead), "--max-time", "5")
    assert web.connections <= len(web.log) == 2
