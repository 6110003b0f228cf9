"""One crawl of a small web, in two shards, for all the exports to read."""

from contextlib import closing

import pytest

from tests.support.crawls import Crawl
from tests.support.web import Reply, Web, moved, page, text

PROSE = "The oak grows slowly, and it outlives the people who plant it by many hundreds of years. " * 3
ARTICLE = f"<nav><a href='/'>Menu</a></nav><main><p>{PROSE}</p></main><footer>Small print</footer>"
BOMB = "".join(f"<p><b id={n}>" for n in range(6000))  # A tree reopens every `b` in every `p`.


def sites(url):
    out = (
        f'<a href="{url("b.test")}">B, <b>twice</b></a><a href="{url("b.test", "/#top")}" rel=nofollow>=1+1</a>'
    )
    inside = [
        "/oak",
        "/copy",
        "/hidden",
        "/gone",
        "/old",
        "/meta",
        "/header",
        "/open/x",
        "/notes.txt",
        "/paper.pdf",
        "/bomb",
        "/latin",
        "#top",
    ]
    return {
        "a.test": {
            "/robots.txt": text("User-agent: *\nContent-Signal: /open/ ai-train=no, search=yes\nAllow: /"),
            "/": page(
                *inside, "http://outside.test/", url("lonely.test"), body=f"<p>Welcome. {PROSE}</p>{out}"
            ),
            "/oak": page(body=ARTICLE),
            "/copy": page(body=ARTICLE + "<footer>Other small print</footer>"),
            "/hidden": page("http://secret.test/", head="<meta name=robots content=noindex>", body="Hush"),
            "/gone": Reply(status=404, headers={"Retry-After": "0"}),
            "/old": moved(url("b.test")),
            "/meta": page(
                head="<meta name=tdm-reservation content=1><meta name=robots content=noai>", body="M"
            ),
            "/header": page(body="H", headers={"X-Robots-Tag": "noimageai", "Content-Signal": "ai-input=no"}),
            "/open/x": page(body="O"),
            "/notes.txt": text("Plain\0 notes"),
            "/bomb": page(body="Before the bomb<a href=/oak>Never closed" + BOMB),
            "/latin": Reply(
                "<p>Café</p><a href=/oak>Chêne</a>".encode("latin-1"), type="text/html; charset=latin1"
            ),
        },
        "b.test": {"/": page(url("www.a.test"), body=PROSE)},
        "www.a.test": {"/": moved(url("a.test"))},
        "lonely.test": {"/": page(body="Alone")},
        "app.test": {"/": page(body="<div id=root></div><script src=/app.js></script>")},
        "barred.test": {"/robots.txt": text("User-agent: *\nDisallow: /")},
        "refusing.test": {"/": Reply(status=403)},
        "former.test": {"/": moved(url("newer.test"))},
        "newer.test": {"/": page("/more", body=PROSE), "/more": page(body="More")},
    }


@pytest.fixture(scope="session")
def crawled(tmp_path_factory):
    home = tmp_path_factory.mktemp("exports")
    with closing(Web(home)) as web, closing(Crawl(home, web)) as crawl:
        web.sites = sites(web.url)
        hosts = [host for host in web.sites if host != "newer.test"]
        crawl.fast("--workers", 2, *map(web.url, [*hosts, "dead.test"]))
        crawl.url, crawl.hits = web.url, web.hits
        yield crawl


@pytest.fixture
def view(crawled):
    with crawled.view() as view:
        yield view


@pytest.fixture
def url(crawled):
    return crawled.url
