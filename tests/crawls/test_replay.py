"""An archive, replayed in ReplayWeb.page in Chromium once its sites are gone."""

from functools import partial

from playwright.sync_api import expect, sync_playwright

from tests.support.browsers import replayweb, script
from tests.support.web import Reply, page, validating

SQUARE = "<svg xmlns='http://www.w3.org/2000/svg' width='7' height='7'/>"
LOOPBACK_ONLY = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost", "--no-proxy-server"]
PATIENCE = 60_000


def in_ranges(data, hit):
    if "range" not in hit.headers:
        return Reply(data, type="application/zip")
    first, last = hit.headers["range"].removeprefix("bytes=").split("-")
    start = int(first) if first else max(len(data) - int(last), 0)
    part = data[start : int(last) + 1 if first and last else None]
    span = f"bytes {start}-{start + len(part) - 1}/{len(data)}"
    return Reply(part, 206, "application/zip", {"Content-Range": span})


def test_a_recrawled_page_replays_with_its_files(web, crawl, chromium):
    head = f"<link rel=stylesheet href={web.url('cdn.test', '/a.css')}><script type=module src=a.js></script>"
    ours = {
        "/": page(head=head, body="<h1>Waiting</h1><img src=square.svg>"),
        "/a.js": script("import './b.js'"),
        "/b.js": script("document.querySelector('h1').textContent = 'Oaks'"),
        "/square.svg": Reply(SQUARE, type="image/svg+xml"),
    }
    theirs = {
        "/a.css": Reply("@import 'b.css';", type="text/css"),
        "/b.css": Reply("h1 { color: rgb(1, 2, 3) }", type="text/css"),
    }
    web.sites["a.test"], web.sites["cdn.test"] = validating(ours), validating(theirs)
    crawl.fast(web.url("a.test"), "--profile", "archive")
    crawl("recrawl", "--all")
    crawl("export", "wacz", "-o", "site.wacz")

    # A service worker needs a secure origin, which localhost is.
    embed = f"<replay-web-page source=site.wacz url={web.url('a.test')} embed=replayonly></replay-web-page>"
    viewer = {
        "/": Reply(f"<!doctype html><script src=ui.js></script><body style='height: 500px'>{embed}"),
        "/ui.js": replayweb("ui.js"),
        "/replay/sw.js": replayweb("sw.js"),
        "/site.wacz": partial(in_ranges, (crawl.home / "site.wacz").read_bytes()),
    }
    web.sites["localhost"] = lambda hit: viewer.get(hit.target.partition("?")[0])
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium, args=LOOPBACK_ONLY).new_page()
        tab.goto(web.url("localhost"))
        replay = tab.frame_locator("iframe").frame_locator("iframe")
        expect(replay.locator("h1")).to_have_text("Oaks", timeout=PATIENCE)
        expect(replay.locator("h1")).to_have_css("color", "rgb(1, 2, 3)", timeout=PATIENCE)
        expect(replay.locator("img")).to_have_js_property("naturalWidth", 7, timeout=PATIENCE)
