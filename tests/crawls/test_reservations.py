"""What owners reserve against mining and training, wherever they say it."""

import json

import pytest

from tests.support.web import Reply, moved, page, text, tree

PATH = "/.well-known/tdmrep.json"
RULES = [{"location": "/1", "tdm-reservation": 0}, {"location": "/*", "tdm-reservation": 1}]
FILE = Reply(json.dumps(RULES), type="application/json")


def unreserved(crawl):
    return {page.url for page in crawl.api.pages(unreserved=True)}


async def test_the_file_is_read_before_the_first_page_wherever_bodies_are_kept(web, crawl):
    web.sites |= {"a.test": tree(3) | {PATH: FILE}, "b.test": tree(1), "soft.test": lambda hit: page()}
    web.sites["shut.test"] = tree(1) | {"/robots.txt": text("User-agent: *\nDisallow: /.")}
    await crawl.run(*map(web.url, web.sites))
    assert web.targets("a.test")[:3] == web.targets("b.test")[:3] == ["/robots.txt", PATH, "/"]
    reserved = {page.url for page in crawl.api.pages() if page.reserved == "tdm"}
    assert reserved == {web.url("a.test"), web.url("a.test", "/2")}
    assert (
        crawl.pages()[web.url("b.test", PATH)].outcome
        == crawl.pages()[web.url("soft.test", PATH)].outcome
        == "no_tdmrep"
    )
    assert PATH not in web.targets("shut.test") and web.url("soft.test", PATH) not in crawl.archived()


async def test_it_covers_pages_that_were_stored_before_it_was_read(web, crawl):
    web.sites["a.test"] = tree(3) | {PATH: FILE}
    await crawl.run(web.url("a.test"), settings={"store.bodies": False})
    assert PATH not in web.targets() and len(unreserved(crawl)) == 3
    assert "unknown for 1 origin" in crawl("export", "pages", "--unreserved").stderr
    await crawl.run(settings={"store.bodies": True})
    assert crawl("export", "pages", "--unreserved").stderr == ""
    assert unreserved(crawl) == {web.url("a.test", "/1")} and len(web.hits(target="/")) == 1
    assert crawl.pages()[web.url("a.test")].reserved == "tdm"
    assert web.url("a.test") not in {row["url"] for row in crawl.export("log", "--unreserved")}


@pytest.mark.parametrize("workers", [1, 2])
async def test_its_redirects_are_followed_but_not_to_a_page(web, crawl, workers):
    web.sites["a.test"] = tree(3) | {PATH: moved("/policy"), "/policy": moved(web.url("cdn.test", "/a"))}
    web.sites["cdn.test"] = {"/a": FILE}
    web.sites["b.test"] = tree(1) | {PATH: moved("/not-found.html")}
    await crawl.run(web.url("a.test"), web.url("b.test"), workers=workers)
    assert unreserved(crawl) == {web.url("a.test", "/1"), web.url("b.test")}
    assert web.targets("cdn.test") == ["/robots.txt", "/a"] and "/not-found.html" not in web.targets()


async def test_an_origin_that_only_redirects_is_not_asked_for_it(web, crawl):
    web.sites["a.test"] = lambda hit: moved(web.url("www.a.test", hit.target))
    web.sites["www.a.test"] = tree(1)
    web.sites["b.test"] = tree(3) | {"/robots.txt": moved(web.url("www.a.test", "/robots.txt")), PATH: FILE}
    await crawl.run(web.url("a.test"))
    await crawl.run(web.url("b.test"), max_pages=2)
    assert web.targets("a.test") == ["/robots.txt", "/"] and unreserved(crawl) == {web.url("www.a.test")}


async def test_content_usage_counts_in_a_header_and_in_robots_txt(web, crawl):
    web.sites["a.test"] = tree(3) | {
        "/1": page(headers={"Content-Usage": "search=y, train-ai=n"}),
        "/2": page(headers={"Content-Usage": "train-ai=y"}),
    }
    web.sites["b.test"] = tree(3) | {
        "/robots.txt": text("User-agent: *\nContent-Usage: train-ai=n\nContent-Usage: /1 train-ai=y")
    }
    await crawl.run(*map(web.url, web.sites))
    assert unreserved(crawl) == {web.url("a.test"), web.url("a.test", "/2"), web.url("b.test", "/1")}
    assert crawl.pages()[web.url("a.test", "/1")].reserved == "ai-train=no"
