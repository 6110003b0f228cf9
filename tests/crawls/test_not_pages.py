"""Walls, empty answers and binary files, which come in place of pages."""

import random

import pytest

from tests.support.web import Reply, moved, page, tree

AWS = Reply("", 202, headers={"x-amzn-waf-action": "challenge"})
MOMENT = """<!DOCTYPE html><title>Just a moment...</title><noscript><span id="challenge-error-text">Enable JavaScript
and cookies to continue</span></noscript><script>window._cf_chl_opt = {cType: 'managed'}</script><a href=/never>Help</a>"""
CONSENT = """<title>Before you continue</title><h1>Before you continue</h1><p>We and our partners use cookies and data.
<form action=/save method=post><button>Accept all</button><button>Reject all</button></form><a href=/never>Privacy</a>"""
WALLS = {
    "aws": AWS,
    "mitigated": Reply("", 403, headers={"cf-mitigated": "challenge"}),
    "moment": Reply(MOMENT),
    "moment-403": Reply(MOMENT, 403),
    "plain-moment": Reply("<title>Just a moment...</title><p>Checking your browser before accessing the site."),
    "anubis": Reply(
        '<title>Making sure you&#39;re not a bot!</title><script id="anubis_challenge">{}</script>'
    ),
    "datadome": Reply(
        '<p>Please enable JS</p><script src="https://ct.captcha-delivery.com/c.js"></script>', 403
    ),
    "imperva": Reply(
        '<meta name=robots content=noindex><iframe src="/_Incapsula_Resource?SWUDNSAI=9"></iframe>'
    ),
    "consent": Reply(CONSENT),
    "to-google": moved("https://consent.google.com/ml?continue=x", 302),
}
PROSE = "<p>Cloudflare asks you to enable JavaScript and cookies to continue while checking your browser. "
PAGES = {
    "long": Reply("<title>Just a moment...</title>" + PROSE * 12),
    "article": Reply(f"<title>Just a moment...</title><article>{PROSE}</article>"),
    "quoting": Reply(
        "<title>Notes</title><p>Look for <code>&lt;script&gt;window._cf_chl_opt</code> or captcha-delivery.com/c.js"
    ),
    "guarded": page(body='Hello<script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>'),
    "banner": page(body="Hello<form action=/consent>We use cookies. <button>Accept</button></form>"),
    "contact": page(body='Write to us<form><div class="g-recaptcha"></div></form>'),
    "aws-sdk": page(body="Hello<script>window.awsWafCookieDomainList = []</script>"),
    "policy": Reply(
        "<title>We value your privacy</title><p>We use cookies.<form><button>Search</button></form>"
    ),
    "glossary": Reply("<title>Captcha</title><p>A captcha verifies that you are no robot."),
}


def test_walls_are_refusals_and_pages_about_them_are_pages(web, crawl):
    web.sites = {f"{name}.test": {"/": reply} for name, reply in (WALLS | PAGES).items()}
    web.sites |= {"moves.test": {"/": moved(web.url("id.test", "/?to=x"), 302)}}
    seeds = [*map(web.url, web.sites)]
    web.sites["id.test"] = {"/?to=x": Reply(CONSENT)}
    said = crawl.fast(*seeds).stderr
    assert crawl.fetched() == set(crawl.archived()) == {web.url(f"{name}.test") for name in PAGES}
    reasons = {row["host"]: row["reason"] for row in crawl.export("seeds") if row["outcome"] == "challenged"}
    assert reasons == {f"{name}.test": "refused" for name in (*WALLS, "moves")}
    assert "/never" not in web.targets() and "a bot check or consent wall came instead" in said
    assert len(web.hits(target="/")) == len(seeds) and not web.hits("id.test", "/sitemap.xml")


def test_a_wall_in_place_of_robots_txt_allows_nothing(web, crawl):
    web.sites = {f"{name}.test": tree(1) | {"/robots.txt": reply} for name, reply in WALLS.items()}
    crawl.fast(*map(web.url, web.sites), code=1)
    assert set(web.targets()) == {"/robots.txt"}
    assert {row["reason"] for row in crawl.export("seeds")} == {"refused"}


async def test_twenty_walls_running_park_the_host(web, crawl):
    web.sites["a.test"] = {"/": page(*range(40))} | {f"/{n}": AWS for n in range(40)} | {"/sitemap.xml": AWS}
    await crawl.run(web.url("a.test"))
    assert len(web.log) == 3 + 20 and crawl.status()["outcomes"]["parked"] == 21


@pytest.mark.usefixtures("no_tdmrep")
async def test_nothing_of_the_kind_replaces_a_version_that_we_hold(web, crawl):
    later = WALLS | {
        "to-elsewhere": moved("https://other.test/consent?back=1", 302),
        "to-a-wall": moved("/wait", 302),
        "nothing": Reply(status=204),
        "blank": Reply(" "),
        "part": Reply("<p>Go", 206, headers={"Content-Range": "bytes 0-4/90"}),
    }
    web.sites = {f"{name}.test": {"/": page(body="Good"), "/wait": Reply(MOMENT)} for name in later}
    await crawl.run(*map(web.url, web.sites))
    for name, reply in later.items():
        web.sites[f"{name}.test"]["/"] = reply
    await crawl.api.recrawl(all=True)
    assert {page.host for page in crawl.api.pages() if "Good" in page.html} == set(web.sites)
    assert not list(crawl.api.changes())
    captures = [r for r in crawl.records() if r.type == "response" and r.url in crawl.fetched()]
    assert len(captures) == len(later)


PDF = b"%PDF-1.7\n" + random.Random(1).randbytes(4000)


async def test_empty_answers_are_no_pages_and_a_part_is_marked(web, crawl):
    site = {
        "/204": Reply(status=204),
        "/blank": Reply("\r\n"),
        "/part": Reply("<p>Go", 206, headers={"Content-Range": "bytes 0-4/90"}),
        "/whole": Reply("<p>Go", 206, headers={"Content-Range": "bytes 0-4/5"}),
        "/refresh": Reply("", headers={"Refresh": "0; url=/led-to"}),
    }
    web.sites["a.test"] = site | {"/": page(*site), "/robots.txt": Reply(status=204), "/led-to": page()}
    await crawl.run(web.url("a.test"))
    found = {target: crawl.pages()[web.url("a.test", target)] for target in (*site, "/led-to")}
    assert [(row.outcome, row.truncated) for row in found.values()] == [
        ("empty", False),
        ("empty", False),
        ("fetched", True),
        ("fetched", False),
        ("fetched", False),
        ("fetched", False),
    ]


async def test_a_binary_file_is_what_it_is_whatever_it_is_sent_as(web, crawl):
    site = {
        "/pdf": Reply(PDF),
        "/untyped": Reply(PDF, type=None),
        "/late": Reply(b"<b>Warning</b>: in a.php\n" + b"%PDF-1.7\n1 0 obj\n" + b"words " * 300),
        "/png": Reply(b"\x89PNG\r\n\x1a\n" + PDF[9:], type="text/plain"),
        "/junk": Reply(PDF[9:]),
        "/wide": Reply("<p>Wide text".encode("utf-16"), type="text/html"),
    }
    web.sites["a.test"] = site | {"/": page(*site)}
    await crawl.run(web.url("a.test"))
    found = [crawl.pages()[web.url("a.test", target)] for target in site]
    assert [(row.outcome, row.detail) for row in found] == [
        ("skipped_type", "application/pdf"),
        ("skipped_type", "application/pdf"),
        ("skipped_type", "application/pdf"),
        ("skipped_type", "image/png"),
        ("skipped_type", "application/octet-stream"),
        ("fetched", None),
    ]
    await crawl.run(settings={"fetch.types": "text/html, application/pdf"})
    assert [page.body for page in crawl.api.pages(types=["application/pdf"])][:2] == [PDF] * 2
    assert not any("PDF" in row.text for row in crawl.api.text())
