"""Broken servers, hostile pages and traps."""

import asyncio
import gzip
import itertools
import resource
import socket
import ssl
import time

import dnslib
import pytest

from tests.support.crawls import wait_until
from tests.support.web import Reply, in_turn, moved, page, reset, text, tree

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def forever(start, piece, pause=0):
    async def serve(hit, writer):
        writer.write(start)
        while True:
            writer.write(piece)
            await writer.drain()
            await asyncio.sleep(pause)

    return serve


async def cut_off(hit, writer):
    writer.write(HEAD + b"Content-Length: 999\r\n\r\n<a href=/after>")
    await asyncio.sleep(0.1)
    await reset(hit, writer)


async def hang_up(hit, writer):
    writer.close()


LINK = b"<a href=/after></a>"
# Each host's front page: its reply, outcome, number of requests, and whether it is truncated.
BROKEN = {
    "endless": (forever(HEAD + b"\r\n" + LINK, b"x" * 65536), "fetched", 1, True),
    "bomb": (
        Reply(gzip.compress(LINK + b" " * 60_000_000), headers={"Content-Encoding": "gzip"}),
        "fetched",
        1,
        True,
    ),
    "too-long": (HEAD + b"Content-Length: 9999\r\n\r\n" + LINK, "fetched", 3, True),
    "too-short": (HEAD + b"Content-Length: 19\r\n\r\n" + LINK + b"<p>and more", "fetched", 1, False),
    "no-length": (b"HTTP/1.0 200 OK\r\n\r\n" + LINK, "fetched", 1, False),
    "two-lengths": (HEAD + b"Content-Length: 19\r\nContent-Length: 19\r\n\r\n" + LINK, "fetched", 1, False),
    "bare-newlines": (b"HTTP/1.1 200\nContent-Type: text/html\n\n" + LINK, "fetched", 1, False),
    "both-framings": (
        HEAD + b"Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n13\r\n" + LINK + b"\r\n0\r\n\r\n",
        "fetched",
        1,
        False,
    ),
    "junk-headers": (
        HEAD + b"junk\r\nA B: \0\r\n: c\r\nContent-Length: -1\r\n\r\n" + LINK,
        "fetched",
        1,
        False,
    ),
    "bom": (b"\xef\xbb\xbf" + HEAD + b"\r\n" + LINK, "fetched", 1, False),
    "hints": (b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + HEAD + b"\r\n" + LINK, "fetched", 1, False),
    "reset": (cut_off, "fetched", 3, True),
    "bad-chunks": (HEAD + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n", None, 3, None),
    "no-trailer": (Reply(gzip.compress(LINK)[:-8], headers={"Content-Encoding": "gzip"}), "fetched", 3, True),
    "not-gzip": (Reply(LINK, headers={"Content-Encoding": "gzip"}), "fetched", 1, False),
    "big-headers": (Reply(LINK, headers={f"X-{n}": "v" * 300 for n in range(300)}), "fetched", 1, False),
    "header-flood": (forever(HEAD, b"X-More: " + b"x" * 1000 + b"\r\n"), "bad_response", 3, False),
    "header-line": (forever(HEAD + b"X-Long: ", b"x" * 9999), "bad_response", 3, False),
    "not-http": (b"SSH-2.0-OpenSSH\r\n", "bad_response", 3, False),
    "hang-up": (hang_up, "connection_lost", 3, False),
    "broken": (Reply(status=500), "server_error", 3, False),
    "nowhere": (Reply(status=302), "bad_redirect", 1, False),
    "to-mail": (moved("mailto:x@a.test"), "bad_redirect", 1, False),
    "to-itself": (moved("/"), "bad_redirect", 1, False),
}


@pytest.mark.usefixtures("no_tdmrep")
def test_broken_servers_each_get_a_named_outcome_and_no_hidden_resend(web, crawl):
    for name, (reply, *_) in BROKEN.items():
        web.sites[f"{name}.test"] = {"/": reply, "/after": page()}
    web.sites["healthy.test"] = tree(30)
    crawl.fast(*map(web.url, web.sites), "--set", "fetch.max_size=2MB")
    pages, archived = crawl.pages(), crawl.archived()
    for name, (_, outcome, requests, truncated) in BROKEN.items():
        url = web.url(host := f"{name}.test")
        assert pages[url].outcome in ([outcome] if outcome else ["bad_response", "connection_lost"]), name
        assert len(web.hits(host, "/")) == requests, name
        assert truncated in (None, pages[url].truncated), name
        assert archived[url] == archived[url + "after"] == (outcome == "fetched"), name
    assert pages[web.url("endless.test")].size == pages[web.url("bomb.test")].size == 2_000_000
    assert min(web.gaps("hang-up.test")[1:3]) >= 1
    assert len(web.hits("healthy.test")) == 32


@pytest.mark.usefixtures("no_tdmrep")
def test_an_answer_that_drips_for_ever_times_out(web, crawl):
    """Apart from the servers above, which must not time out however busy this machine is."""
    web.sites["body.test"] = {"/": forever(HEAD + b"\r\n", b"x", 0.2)}
    web.sites["head.test"] = {"/": forever(HEAD, b"x", 0.2)}
    crawl.fast(*map(web.url, web.sites), "--set", "fetch.timeout=1", code=1)
    found = [crawl.pages()[web.url(host)] for host in web.sites]
    assert [page.outcome for page in found] == ["timed_out"] * 2 and found[0].truncated
    assert not crawl.archived() and len(web.hits(target="/")) <= 6


def test_a_body_of_exactly_the_cap_is_not_truncated(web, crawl):
    web.sites["a.test"] = {"/": page("/at", "/over"), "/at": Reply("x" * 5000), "/over": Reply("x" * 5001)}
    crawl.fast(web.url("a.test"), "--set", "fetch.max_size=5kB")
    cut = {r.url: r.headers["WARC-Truncated"] for r in crawl.records() if r.type == "response"}
    assert (cut[web.url("a.test", "/at")], cut[web.url("a.test", "/over")]) == (None, "length")


@pytest.mark.usefixtures("no_tdmrep")
def test_a_dropped_keep_alive_connection_is_retried_only_through_the_gate(web, crawl):
    web.sites["a.test"] = {"/": in_turn(hang_up, page())}
    crawl.fast(web.url("a.test"))
    robots, dropped, again = web.log[:3]
    assert robots.connection == dropped.connection != again.connection
    assert again.target == "/" and again.arrived - dropped.ended >= 2


def test_a_half_read_robots_txt_is_not_taken_for_the_whole(web, crawl):
    whole = text("User-agent: *\nDisallow: /1\n")
    web.sites["a.test"] = tree(3) | {"/robots.txt": in_turn(whole.wire()[:-14], whole)}
    crawl.fast(web.url("a.test"))
    assert crawl.outcomes()["/1"] == "robots_disallowed"


HOSTILE_MARKUP = {
    "deep": "<div>" * 100_000,
    "attributes": "<p " + " ".join(f"a{n}=1" for n in range(60_000)) + ">",
    "unclosed": "".join(f"<b id={n}>" for n in range(3000)) + "<p>x" * 8000,
}


def test_markup_that_exhausts_the_parser_still_gives_its_links_and_directives(web, crawl):
    for name, markup in HOSTILE_MARKUP.items():
        shut = page("/never", body=markup + "<meta name=robots content=none>")
        web.sites[f"{name}.test"] = {"/": page("/after", "/shut", body=markup), "/after": page(), "/shut": shut}
    web.sites["healthy.test"] = tree(40)
    crawl.fast(*map(web.url, web.sites))
    assert len(crawl.fetched()) == 40 + 2 * len(HOSTILE_MARKUP) and "/never" not in web.targets()
    assert crawl.status()["outcomes"]["noindex"] == len(HOSTILE_MARKUP)
    assert crawl.pages()[web.url("deep.test")].title == "A page"


def test_a_page_with_very_many_links_loses_none(web, crawl):
    web.sites["a.test"] = {"/": Reply("".join(f"<a href={n}></a>" for n in range(150_000)))}
    crawl.fast(web.url("a.test"), "--max-pages", "1")
    assert crawl.status()["queued"] == 150_001


@pytest.mark.usefixtures("no_tdmrep")
def test_traps_are_bounded_and_named_while_honest_sites_are_crawled_whole(web, crawl):
    def trap(links):
        return lambda hit: None if hit.target in ("/robots.txt", "/sitemap.xml") else page(*links(hit))

    def number(hit):
        return int("0" + "".join(filter(str.isdigit, hit.target)))

    web.sites = {
        "calendar.test": trap(lambda hit: [f"/month/{number(hit) + 1}"]),
        "growing.test": trap(lambda hit: ["again/"]),
        "longer.test": trap(lambda hit: [hit.target + "x" * 100]),
        "facets.test": trap(lambda hit: [f"/find?f={number(hit) * 9 + n}" for n in range(1, 10)]),
        "session.test": trap(
            lambda hit: [f"/a;jsessionid={len(web.log)}?PHPSESSID={len(web.log)}&sid={len(web.log):032}"]
        ),
        "hosts.test": trap(lambda hit: [web.url("1.hosts.test")]),
        "*.hosts.test": trap(lambda hit: [web.url(f"{int(hit.host.split('.')[0]) + 1}.hosts.test")]),
        "hops.test": lambda hit: None if "." in hit.target else moved(f"/{number(hit) + 1}"),
        "chain.test": trap(lambda hit: [f"/page/{min(number(hit) + 1, 500)}"]),
        "catalogue.test": trap(lambda hit: [f"/item?id={n}" for n in range(200) if hit.target == "/"]),
    }
    limits = ("--set", "limits.max_query_variants=200", "--set", "limits.max_hosts_per_site=20")
    result = crawl.fast(*(web.url(host) for host in web.sites if "*" not in host), *limits)
    hosts = [page.host for page in crawl.pages().values() if page.outcome == "fetched"]
    expected = {
        "calendar": 1001,
        "growing": 4,
        "longer": 21,
        "facets": 201,
        "session": 2,
        "chain": 501,
        "catalogue": 201,
    }
    assert {name: hosts.count(f"{name}.test") for name in expected} == expected
    assert sum(host.endswith("hosts.test") for host in hosts) == 20 and len(web.hits("hops.test")) <= 23
    for setting in ("depth", "repeated_segments", "url_length", "query_variants", "hosts_per_site"):
        assert f"limits.max_{setting} =" in result.stderr
    assert "incomplete" in result.stderr and "5 cut short" in result.stderr


def test_a_dead_port_does_not_hold_up_its_host_and_links_cannot_scan_ports(web, crawl):
    closed = [socket.socket() for _ in range(12)]
    for sock in closed:
        sock.bind(("127.0.0.1", 0))
    dead = [f"http://a.test:{sock.getsockname()[1]}/" for sock in closed]
    web.sites["a.test"] = tree(10) | {"/9": page(*dead)} | {"/1": page(dead[0], "/4", "/5", "/6")}
    crawl.fast(web.url("a.test"))
    for sock in closed:
        sock.close()
    outcomes = crawl.status()["outcomes"]
    assert (outcomes["fetched"], outcomes["parked"], outcomes["port_limit"]) == (10, 9, 3)


def test_odd_names_and_addresses(web, crawl):
    names = ["xn--bcher-kva.test", "under_score.test", "two.test"]
    web.sites |= {host: {"/": page()} for host in names}
    # Nothing is on .10.
    web.names |= {
        "two.test": ["127.0.0.10", "127.0.0.3"],
        "lame.test": dnslib.RCODE.SERVFAIL,
    }
    seeds = ["BÜCHER.test", *names[1:], "lame.test", "missing.test", "x" * 70 + ".test"]
    crawl.fast(*map(web.url, seeds), web.url("two.test", secure=True))
    pages = crawl.pages()
    assert crawl.fetched() == set(map(web.url, names))
    assert pages[web.url("missing.test")].outcome == pages[web.url(seeds[-1])].outcome == "host_not_found"
    assert pages[web.url("lame.test")].outcome == "parked" and "DNS" in pages[web.url("lame.test")].detail
    assert "bad certificate" in pages[web.url("two.test", secure=True)].detail
    assert web.lookups.count(("missing.test", "A")) == 1


def test_ipv6(web, crawl):
    try:
        socket.create_connection(("::1", web.port)).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    web.sites |= {"::1": {"/": page()}, "six.test": {"/": page()}}
    web.names["six.test"] = ["::1"]
    crawl.fast(web.url("[::1]"), web.url("six.test"))
    assert len(crawl.fetched()) == 2 and {hit.address for hit in web.log} == {"::1"}


def test_a_crawl_that_reaches_nothing_fails_and_the_next_run_tries_again(web, crawl):
    web.sites["a.test"] = tree(2)
    web.stop_http()
    assert "connection refused" in crawl.fast(web.url("a.test"), code=1).stderr
    web.start_http()
    crawl()
    assert len(crawl.fetched()) == 2


@pytest.mark.parametrize("hosts", [1, 3])
@pytest.mark.parametrize("what", ["http", "dns", "captive dns"])
@pytest.mark.usefixtures("no_tdmrep")
def test_an_outage_of_our_own_burns_no_tries(web, crawl, what, hosts):
    web.ttl = 0
    web.sites |= {f"site{n}.test": tree(12) for n in range(hosts)}
    process = crawl.start("--delay", "0.1", "--set", "politeness.ip_delay=0", *map(web.url, web.sites))
    wait_until(lambda: len(web.log) >= 4 * hosts)
    if what == "captive dns":
        web.names = dict.fromkeys(web.sites, dnslib.RCODE.NXDOMAIN)
    else:
        getattr(web, f"stop_{what}")()
    time.sleep(7)  # Three tries of a URL would be over by now.
    if what == "captive dns":
        web.names = {}
    else:
        getattr(web, f"start_{what}")()
    result = crawl.finish(process)
    assert crawl.status()["outcomes"] == {"fetched": 12 * hosts, "no_sitemap": hosts}
    assert hosts == 1 or "our own network or DNS seems down" in result.stderr


def test_retry_requeues_only_the_failures_asked_for(web, crawl):
    web.sites |= {"a.test": {"/": page("/1")}, "b.test": {"/": page("/1")}}
    crawl.fast(web.url("a.test"), web.url("b.test"), web.url("c.test"))
    web.sites |= dict.fromkeys(("a.test", "b.test", "c.test"), tree(2))
    assert "0 URLs" in crawl("retry", "--outcome", "timed_out").stderr
    assert "1 URL " in crawl("retry", "--outcome", "http_error", "--host", "a.test").stderr
    crawl()
    assert len(crawl.fetched()) == 3
    crawl("retry")
    crawl()
    assert list(crawl.archived().values()) == [1] * 6


def test_a_missing_name_fails_at_once_though_the_hosts_of_an_earlier_run_are_gone(web, crawl):
    web.sites["a.test"] = tree(1)
    crawl.fast(web.url("a.test"))
    web.sites = {}
    assert "1 URL failed" in crawl.fast(web.url("typo.test")).stderr


def test_a_dead_host_whose_addresses_keep_changing_is_parked(web, crawl):
    addresses = itertools.cycle(f"127.0.0.{n}" for n in range(20, 250))
    web.ttl, web.addresses_of = 0, lambda name: [next(addresses), next(addresses)]
    crawl.fast(web.url("a.test"), code=1)
    assert crawl.outcomes() == {"/": "parked"}


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
@pytest.mark.usefixtures("no_tdmrep")
def test_a_server_without_x25519_or_new_ciphers_is_reached_and_no_try_is_lost(web, crawl, version):
    web.tls.set_ecdh_curve("secp384r1")
    web.tls.set_ciphers("ECDHE-ECDSA-AES128-SHA")
    web.tls.maximum_version = version
    web.sites["a.test"] = tree(3)
    crawl.fast(f"a.test:{web.secure_port}")
    assert crawl.status()["outcomes"] == {"fetched": 3, "no_sitemap": 1}


@pytest.mark.usefixtures("no_tdmrep")
def test_few_open_files_only_slow_a_crawl(web, crawl):
    async def slowly(hit, writer):
        await asyncio.sleep(0.1)
        writer.write(page(headers={"Connection": "close"}).wire())

    web.sites = {f"site{n}.test": {"/": slowly} for n in range(200)}
    crawl.fast(
        *map(web.url, web.sites), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (160, 160))
    )
    assert crawl.status()["outcomes"] == {"fetched": 200, "no_sitemap": 200} and len(web.log) == 600
