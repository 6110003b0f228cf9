"""What a crawl takes in, where it stops, and how it goes on when the limits move."""

import asyncio
import gzip

import pytest

from tests.support.web import Reply, moved, page, sitemap, text, tree


@pytest.fixture
def neighbourhood(web):
    others = ["www.a.test", "blog.a.test", "b.test"]
    web.sites |= {host: {"/": page()} for host in others}
    web.sites["a.test"] = {
        "/docs/": page("one", "/about", *map(web.url, others)),
        "/docs/one": page(),
        "/about": page(),
    }
    prefix = {web.url("a.test", "/docs/"), web.url("a.test", "/docs/one")}
    host = prefix | {web.url("a.test", "/about")}
    site = host | {web.url("www.a.test"), web.url("blog.a.test")}
    return {"prefix": prefix, "host": host, "site": site, "web": site | {web.url("b.test")}}


@pytest.mark.parametrize("bodies", ["true", "false"])
def test_each_scope_takes_its_own_and_a_wider_one_finds_what_was_left(web, crawl, neighbourhood, bodies):
    for scope, expected in neighbourhood.items():
        options = ("--scope", scope, "--contact", "me@example.org", "--set", f"store.bodies={bodies}")
        crawl.fast(web.url("a.test", "/docs/"), *options)
        assert crawl.fetched() == expected
    assert len(web.hits(target="/docs/")) == 1


def test_a_narrower_scope_covers_urls_that_are_already_queued(web, crawl):
    web.sites["a.test"] = tree(4)
    crawl.fast(web.url("a.test"), "--max-pages", "1")
    crawl("--max-pages", "none", "--set", "scope.exclude=/2$")
    assert crawl.outcomes()["/2"] == "out_of_scope" and "/2" not in web.targets()
    crawl("--set", "scope.exclude=")
    assert len(crawl.fetched()) == 4


def test_include_narrows_the_scope_but_the_seed_is_still_read(web, crawl):
    web.sites["a.test"] = lambda hit: page("/news/1", "/news/old/2", "/shop")
    crawl.fast(web.url("a.test"), "--set", "scope.include=/news/", "--set", "scope.exclude=*/old/*")
    assert crawl.fetched() == {web.url("a.test"), web.url("a.test", "/news/1")}


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.usefixtures("no_tdmrep")
def test_a_seed_that_moves_takes_the_scope_along_but_not_to_a_whole_network(web, crawl, workers):
    web.sites["a.test"] = {"/": moved(web.url("b.test"))}
    web.sites["b.test"] = {"/": page("/1", "/out"), "/1": page(), "/out": moved(web.url("d.test"))}
    web.sites["c.test"] = {
        "/": page(head=f'<meta http-equiv=refresh content="0;{web.url("social.test", "/oak")}">')
    }
    web.sites["social.test"] = lambda hit: page("/oak/posts", "/oakley", "/")
    web.sites["d.test"] = {"/": page()}
    result = crawl.fast(web.url("a.test"), web.url("c.test"), "--workers", workers)
    assert web.targets("social.test") == ["/robots.txt", "/oak", "/oak/posts"] and not web.hits("d.test")
    assert crawl.pages()[web.url("b.test", "/1")].seed == web.url("a.test")
    assert "2 seeds: 2 moved to another domain\n" in result.stderr


def test_seeds_that_meet_on_their_way_are_both_accounted_for(web, crawl):
    web.sites["a.test"] = {
        "/": moved("/x"),
        "/x": moved("/y"),
        "/y": page(),
        "/loop": moved("/pool"),
        "/pool": moved("/loop"),
    }
    crawl.fast(web.url("a.test", "/x"))
    crawl.fast(web.url("a.test"), web.url("a.test", "/loop"))
    seeds = crawl.status()["seeds"]
    assert (seeds["total"], seeds["gave_nothing"]) == (3, 1)
    assert len(web.hits(target="/y")) == 1


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.usefixtures("no_tdmrep")
def test_max_pages_is_exact_and_counts_the_crawls_whole_life(web, crawl, workers):
    hosts = [f"site{n}.test" for n in range(12)]
    web.sites |= dict.fromkeys(hosts, tree(10) | {"/2": None})
    result = crawl.fast(*map(web.url, hosts), "--max-pages", "17", "--workers", workers)
    assert len(crawl.archived()) == 17 and "Stopped at --max-pages 17" in result.stderr
    seen = len(web.log)
    crawl()
    assert len(web.log) == seen
    crawl("--max-pages", "40")
    assert list(crawl.archived().values()) == [1] * 40
    assert sum(hit.target not in ("/robots.txt", "/sitemap.xml", "/2") for hit in web.log) == 40


def test_a_sites_page_limit_is_exact_over_its_hosts_and_raising_it_frees_the_rest(web, crawl):
    web.sites["a.test"] = {"/": page(*(web.url(f"h{n}.a.test") for n in range(6)))}
    web.sites |= {"*.a.test": tree(3), "b.test": tree(4)}
    result = crawl.fast(web.url("a.test"), web.url("b.test"), "--max-pages-per-site", "5")
    assert len(crawl.fetched()) == 5 + 4
    assert "limits.max_pages_per_site = 5" in result.stderr and "1 cut short" in result.stderr
    crawl("--max-pages-per-site", "100")
    assert len(crawl.fetched()) == 1 + 18 + 4


def test_depth_is_breadth_first_and_a_shorter_path_frees_a_held_url(web, crawl):
    web.sites["a.test"] = {"/": page("/1"), "/1": page("/2"), "/2": page("/3"), "/3": page("/4"), "/4": page()}
    web.sites["b.test"] = {"/": page(web.url("a.test", "/3"))}
    crawl.fast(web.url("a.test"), "--max-depth", "2")
    assert crawl.outcomes()["/3"] == "depth_limit"
    crawl.fast(web.url("b.test"))
    assert crawl.pages()[web.url("a.test", "/4")].depth == 2 and len(crawl.fetched()) == 6


@pytest.mark.usefixtures("no_tdmrep")
def test_sitemaps_of_every_form_are_read_and_take_one_turn_in_five(web, crawl):
    def at(target):
        return web.url("a.test", target)

    parts = [at(f"/part{n}.xml") for n in range(3)]
    web.sites["a.test"] = tree(30, 29) | {f"/only{n}": page() for n in range(5)}
    web.sites["a.test"] |= {f"/part{n}.xml": sitemap(at(f"/only{n}"), web.url("b.test")) for n in range(3)}
    web.sites["a.test"] |= {
        "/robots.txt": text(f"Sitemap: {at('/index.xml')}\nSitemap: {web.url('cdn.test', '/a.txt.gz')}"),
        "/index.xml": sitemap(*parts, at("/index.xml"), at("/feed"), index=True),
        "/feed": Reply(
            f"<rss><channel><item><link>{at('/only3')}</link></item></channel></rss>", type="text/xml"
        ),
    }
    web.sites["cdn.test"] = {"/a.txt.gz": Reply(gzip.compress(at("/only4").encode()), type="application/gzip")}
    web.sites["b.test"] = {"/": page()}
    crawl.fast(at("/"))
    assert len(crawl.fetched()) == 35 and not web.hits("b.test")
    assert web.targets("cdn.test") == ["/robots.txt", "/a.txt.gz"] and "/sitemap.xml" not in web.targets()
    turns = [n for n, target in enumerate(web.targets("a.test")) if target.endswith((".xml", "feed"))]
    assert turns == [5, 10, 15, 20, 25]
    assert crawl.pages()[at("/only0")].lastmod == "2026-01-02"


@pytest.mark.usefixtures("no_tdmrep")
def test_a_seed_may_be_a_sitemap(web, crawl):
    web.sites["a.test"] = {"/list": sitemap(web.url("a.test", "/1")), "/1": page()}
    crawl.fast(web.url("a.test", "/list"))
    assert crawl.outcomes() == {"/list": "sitemap", "/1": "fetched"}
    assert crawl.status()["seeds"]["gave_nothing"] == 0


def test_a_guessed_sitemap_costs_no_page_and_adds_no_false_one(web, crawl):
    web.sites["a.test"] = {"/": page(), "/sitemap.xml": moved("/home"), "/home": page("/1"), "/1": page()}
    web.sites["b.test"] = lambda hit: page()
    crawl.fast(web.url("a.test"), web.url("b.test"))
    assert crawl.fetched() == {
        web.url("b.test"),
        *(web.url("a.test", target) for target in ("/", "/home", "/1")),
    }


def test_non_public_addresses_are_refused_in_any_spelling(web, crawl):
    """Only loopback stands in for them here, so that a fault in the guard could reach nothing else."""
    del crawl.env["CRAWL_NETWORK_ALLOW"]
    spellings = [
        "127.0.0.2",
        "0x7f.3",
        "2130706436",
        "0177.0.0.5",
        "[::1]",
        "[::ffff:127.0.0.6]",
        "localhost",
        "b.test",
    ]
    web.names |= {"b.test": ["127.0.0.7"], "c.test": ["::ffff:7f00:8"]}
    links = [*map(web.url, spellings), web.url("127.0.0.1", secure=True), "/go"]
    web.sites["127.0.0.1"] = {"/": page(*links), "/go": moved(web.url("c.test"))}
    result = crawl.fast(web.url("127.0.0.1"), "--scope", "web", "--contact", "me@example.org")
    assert {(hit.host, hit.secure) for hit in web.log} == {("127.0.0.1", False)}
    assert crawl.status()["outcomes"]["address_refused"] == 10 and "network.allow" in result.stderr

    web.sites["b.test"] = {"/": page()}
    crawl("--set", "network.allow=127.0.0.7")
    assert {hit.host for hit in web.log} == {"127.0.0.1", "b.test"}


def test_a_seed_by_name_gets_no_exception_from_the_guard(web, crawl):
    del crawl.env["CRAWL_NETWORK_ALLOW"]
    web.sites["a.test"] = {"/": page()}
    result = crawl.fast(web.url("a.test"), code=1)
    assert not web.log and "127.0.0.1 is not a public address: network.allow" in result.stderr


def test_a_bare_domain_is_tried_over_https_and_then_http(web, crawl):
    web.sites |= {"a.test": tree(2), "b.test": tree(2)}
    crawl.fast(f"a.test:{web.secure_port}", f"b.test:{web.port}")
    expected = {web.url(host, target, host == "a.test") for host in web.sites for target in ("/", "/1")}
    assert crawl.fetched() == expected and crawl.status()["seeds"]["gave_nothing"] == 0


def test_a_farm_of_subdomains_is_held_to_one_domains_budget(web, crawl):
    honest = [f"honest{n}.test" for n in range(10)]
    web.sites |= dict.fromkeys(honest, lambda hit: page(hit.target + "x"))
    web.sites["honest0.test"] = lambda hit: page(hit.target + "x", web.url("a.farm.test"))
    web.sites["*.farm.test"] = lambda hit: page(
        *(web.url(f"{hit.host[0]}{n}x{len(web.log)}.farm.test") for n in range(9))
    )
    options = (
        "--scope",
        "web",
        "--contact",
        "me@example.org",
        "--set",
        "politeness.ip_delay=0",
        "--max-time",
        "3",
    )
    crawl("--delay", "0.2", *map(web.url, honest), *options)
    farm = [hit.arrived for hit in web.log if hit.host.endswith("farm.test")]
    assert 3 < len(farm) <= 2 + (farm[-1] - farm[0] + 0.3) / 0.1  # One referrer doubles its budget.


def test_a_shorter_path_to_a_fetched_page_frees_its_links(web, crawl):
    web.sites["a.test"] = {"/": page("/1"), "/1": page("/2"), "/2": page("/3"), "/3": page()}
    web.sites["b.test"] = {"/": page(web.url("a.test", "/2"))}
    crawl.fast(web.url("a.test"), "--max-depth", "2")
    crawl.fast(web.url("b.test"))
    assert crawl.pages()[web.url("a.test", "/3")].depth == 2 and list(crawl.archived().values()) == [1] * 5


def test_a_sitemap_that_a_page_linked_to_first_is_still_read_and_a_named_one_may_fail(web, crawl):
    web.sites["a.test"] = {
        "/robots.txt": text("Sitemap: /index.xml\nSitemap: /sitemap.xml"),
        "/": page("/posts.xml"),
        "/index.xml": sitemap("/posts.xml", index=True),
        "/posts.xml": sitemap("/post"),
        "/post": page(),
    }
    web.sites["b.test"] = {"/": page(), "/sitemap.xml": Reply(status=500)}
    crawl.fast(web.url("a.test"), web.url("b.test"))
    assert web.url("a.test", "/post") in crawl.fetched() and len(web.hits("b.test", "/sitemap.xml")) == 1
    assert [crawl.pages()[web.url(host, "/sitemap.xml")].outcome for host in web.sites] == [
        "http_error",
        "no_sitemap",
    ]


def test_a_redirect_may_only_respell_a_url_and_a_loop_is_named(web, crawl):
    web.sites["a.test"] = {
        "/%7Ejo": moved("/~jo"),
        "/~jo": moved("/home"),
        "/home": page("/caf%c3%a9", "/ping"),
        "/caf%c3%a9": moved("/caf%C3%A9"),
        "/caf%C3%A9": page(),
        "/ping": moved("/pong"),
        "/pong": moved("/ping"),
    }
    crawl.fast(web.url("a.test", "/%7Ejo"))
    assert crawl.fetched() == {web.url("a.test", "/home"), web.url("a.test", "/caf%C3%A9")}
    assert crawl.outcomes()["/pong"] == "bad_redirect" and crawl.status()["seeds"]["gave_nothing"] == 0


def test_seeds_added_later_give_the_crawl_that_they_would_have_given_at_once(web, crawl):
    refresh = f'<meta http-equiv=refresh content="0;{web.url("c.test")}">'
    web.sites["a.test"] = {
        "/": page("/1", web.url("b.test", "/deep")),
        "/1": page("/2", head=refresh),
        "/2": page(),
    }
    web.sites |= {"b.test": {"/": page(), "/deep": page()}, "c.test": {"/": page()}}
    crawl.fast(web.url("a.test"), "--max-depth", "1")
    crawl.fast(web.url("b.test"), web.url("a.test", "/1"))
    assert crawl.archived() == {web.url(host, target): 1 for host, site in web.sites.items() for target in site}


def test_a_refresh_for_browsers_without_scripts_does_not_move_a_seed(web, crawl):
    refresh = f'<noscript><meta http-equiv=refresh content="0;{web.url("b.test")}"></noscript>'
    web.sites |= {"a.test": {"/": page(head=refresh)}, "b.test": tree(2)}
    crawl.fast(web.url("a.test"))
    assert not web.hits("b.test")


def test_a_shorter_path_may_come_just_after_a_page_was_fetched(web, crawl):
    async def late(hit, writer):
        while not web.hits("a.test", "/2"):
            await asyncio.sleep(0.01)
        writer.write(page(web.url("a.test", "/2"), headers={"Connection": "close"}).wire())

    web.sites["a.test"] = {"/": page("/1"), "/1": page("/2"), "/2": page("/3"), "/3": page()}
    web.sites["b.test"] = {"/": late}
    crawl.fast(web.url("a.test"), web.url("b.test"), "--max-depth", "2")
    assert list(crawl.archived().values()) == [1] * 5
