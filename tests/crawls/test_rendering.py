import gzip
import json

import pytest

from crawler.errors import UsageError
from crawler.export.links import links
from crawler.export.text import text as texts
from crawler.policy import domains
from tests.support.browsers import app, descendants, parent, script, vue
from tests.support.crawls import wait_until
from tests.support.web import Reply, moved, page, text

SHOP = """
Vue.createApp({
  data: () => ({item: null}),
  template: `<main v-if="item"><h1>{{ item.name }}</h1><p>{{ item.about }}</p>
             <a v-for="href in item.links" :href="href">more</a></main><p v-else>Loading</p>`,
  async mounted() {
    this.item = await (await fetch(`/api${location.pathname}`)).json();
    document.title = this.item.name;
    if (this.item.robots) document.head.append(Object.assign(document.createElement('meta'), {name: 'robots', content: this.item.robots}));
  },
}).mount('#app')"""
SHOW = "fetch('/data').then(r => r.text()).then(html => app.innerHTML = html)"
HIDE = "document.head.insertAdjacentHTML('beforeend', '<meta name=robots content=noindex>')"


def item(name, *links, **more):
    about = f"All about the {name}, which grows slowly."
    return Reply(json.dumps({"name": name, "about": about, "links": links, **more}), type="application/json")


def conversions(crawl):
    return [record for record in crawl.records() if record.type == "conversion"]


@pytest.mark.usefixtures("no_tdmrep")
async def test_a_vue_app_is_crawled_through_the_gate_by_two_workers(web, crawl, chromium):
    assert domains.owner("a.test", 2) != domains.owner("libs.test", 2)
    shell = app("", web.url("libs.test", "/vue"), "/private/spy.js", "/shop.js")
    web.sites["libs.test"] = {
        "/vue": moved("/vue@3.js"),
        "/vue@3.js": script(gzip.compress(vue()), headers={"Content-Encoding": "gzip"}),
    }
    web.sites["a.test"] = dict.fromkeys(("/", "/oak", "/secret"), shell) | {
        "/robots.txt": text("User-agent: *\nDisallow: /private"),
        "/shop.js": script(SHOP),
        "/api/": item("Café", "/oak", "/secret", "/plain"),
        "/api/oak": item("Oak", "/unfollowed", robots="nofollow"),
        "/api/secret": item("Secret", "/behind", robots="noindex"),
        "/plain": page(body="Words enough. " * 20 + "<script src=/unneeded.js></script>"),
        "/behind": page(),
    }
    run = crawl.run(web.url("a.test"), render=True, workers=2, delay=0.1)
    seen = [each async for each in run]
    assert sorted(each.title for each in seen) == ["A page", "A page", "Café", "Oak"]
    assert "<h1>Café</h1>" in next(each.html for each in seen if each.title == "Café")

    assert web.targets("libs.test") == ["/robots.txt", "/vue", "/vue@3.js"]
    rest = {"/robots.txt", "/sitemap.xml"}
    assert sorted(web.targets("a.test")) == sorted({*web.sites["a.test"], *rest})
    assert min(web.gaps("a.test") + web.gaps("libs.test")) >= 0.1

    await crawl.run(workers=1)  # What is stored survives the move.
    pages = crawl.pages()
    home, secret = pages[web.url("a.test")], pages[web.url("a.test", "/secret")]
    assert (home.rendering, pages[web.url("a.test", "/plain")].rendering) == ("partial", None)
    assert home.rendering_detail == f"without {web.url('a.test', '/private/spy.js')} (robots_disallowed)"
    assert (secret.outcome, secret.title) == ("noindex", None)
    originals = {r.headers["WARC-Record-ID"]: r.url for r in crawl.records() if r.type == "response"}
    assert sorted(originals[r.headers["WARC-Refers-To"]] for r in conversions(crawl)) == [
        home.url,
        home.url + "oak",
    ]
    with crawl.view() as view:
        said = {record.title: record.text for record in texts(view)}
        graph = {(link.source, link.target.removeprefix(home.url), link.nofollow) for link in links(view)}
    assert "All about the Oak" in said["Oak"] and "Secret" not in said
    assert {(secret.url, "behind", False), (home.url + "oak", "unfollowed", True)} <= graph


async def test_an_endless_script_costs_only_its_page_and_can_be_retried(web, crawl, chromium):
    web.sites["a.test"] = {"/": app("", "/a.js"), "/a.js": script("for (;;);")}
    await crawl.run(web.url("a.test"), render=True, settings={"render.timeout": 2})
    home = crawl.pages()[web.url("a.test")]
    assert (home.outcome, home.rendering) == ("fetched", "failed") and "still running" in home.rendering_detail
    shown = "<img src=/a.png><link rel=alternate type=application/rss+xml href=/x>"
    web.sites["a.test"] |= {"/a.js": script(f"app.innerHTML = '{shown}'; location = '/next'"), "/next": page()}
    await crawl.run(profile="image", settings={"render.timeout": 30, "scope.news": True})
    assert {"/a.png", "/x"} <= {*web.targets()}
    assert crawl.pages()[home.url].rendering == "rendered" and crawl.outcomes()["/next"] == "fetched"


@pytest.mark.parametrize("limit", ["max_pages", "max_pages_per_site"])
async def test_the_last_page_gets_its_files_even_where_no_bodies_are_kept(web, crawl, chromium, limit):
    web.sites["a.test"] = {
        "/": app(SHOW, head="<link rel=next href=/raw>"),
        "/data": Reply("<a href=/new>kept out</a>"),
    }
    await crawl.run(web.url("a.test"), render=True, settings={"store.bodies": False}, **{limit: 1})
    assert web.targets() == ["/robots.txt", "/", "/data"]
    assert crawl.pages()[web.url("a.test")].rendering == "rendered" and "/new" in crawl.outcomes()
    assert not conversions(crawl) and not crawl.archived()


async def test_an_old_crawl_is_rendered_and_a_url_may_be_both_link_and_resource(web, crawl, chromium):
    web.sites["a.test"] = {
        "/": app("", "/a.js", head="<link rel=next href=/a.js>"),
        "/a.js": script(SHOW),
        "/data": page("/data"),
    }
    await crawl.run(web.url("a.test"))
    assert crawl.outcomes()["/a.js"] == "skipped_type"
    await crawl.run(render=True)
    assert [crawl.outcomes()[target] for target in ("/a.js", "/data")] == ["resource", "fetched"]
    assert len(web.hits(target="/")) == len(conversions(crawl)) == 1


async def test_a_recrawl_renders_again_only_what_has_changed_and_within_the_limit(web, crawl, chromium):
    async def recrawl(pages, **how):
        site.update(pages)
        await crawl.api.recrawl(all=True, **how)
        return {change.url.removeprefix(home): change.change for change in crawl.api.changes()}

    home, withheld = web.url("a.test"), {"X-Robots-Tag": "noindex"}
    site = web.sites["a.test"] = {
        "/": app(SHOW),
        "/data": Reply("old", headers=withheld),
        "/hidden": app(HIDE, "/old.js"),
        "/shy": app(headers=withheld | {"ETag": "1"}),
        "/1": page(),
    }
    await crawl.run(home, home + "shy", home + "hidden", render=True, max_pages=2)
    assert await recrawl({"/hidden": app(HIDE, head="<link rel=next href=/1>")}) == {"1": "new"}
    assert len(conversions(crawl)) == len(web.hits(target="/old.js")) == 1
    assert "if-none-match" not in web.hits(target="/shy")[1].headers  # A 304 would leave nothing to render.

    revised = {
        "/data": Reply("new", headers=withheld),
        "/hidden": app(head="<link rel=next href=/2>"),
        "/2": page(),
    }
    assert (await recrawl(revised, max_pages=3))[""] == "changed" and len(crawl.fetched()) == 3
    assert [b">new<" in record.body for record in conversions(crawl) if record.url == home] == [False, True]
    assert home + "data" not in crawl.archived()


def test_the_browser_dies_with_a_killed_crawl_and_the_page_is_rendered_on_resuming(web, crawl, chromium):
    async def never(hit, writer):
        await writer.wait_closed()

    site = web.sites["a.test"] = {"/": app(SHOW), "/data": never}
    process = crawl.start("--delay", 0, "--render", web.url("a.test"))
    wait_until(lambda: web.hits(target="/data") and crawl.pages()[web.url("a.test")].rendering == "pending")
    family = descendants(process.pid)
    process.kill()
    wait_until(lambda: not any(map(parent, family)))
    assert len(family) > 3 and crawl.status()["state"] == "stopped"
    site["/data"] = Reply("at last")
    crawl.fast()
    assert [b"at last" in record.body for record in conversions(crawl)] == [True]


async def test_without_a_browser_nothing_is_started(web, crawl, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UsageError, match="apt install chromium"):
        await crawl.run(web.url("a.test"), render=True)
    assert not crawl.folder.exists()


async def test_a_shell_with_a_long_menu_is_rendered(web, crawl, chromium):
    menu = "".join(f"<a href=/#{number}>Our whole range</a>" for number in range(40))
    shell = f"<nav>{menu}</nav><main id=app>Loading...</main><script>{SHOW}</script>"
    web.sites["a.test"] = {"/": Reply(shell), "/data": Reply("<a href=/new>new</a>"), "/new": page()}
    await crawl.run(web.url("a.test"), render=True)
    assert crawl.outcomes()["/new"] == "fetched"
