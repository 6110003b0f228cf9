"""Each profile on a real crawl, judged by what the servers saw and what the archive holds."""

import json
from itertools import pairwise

import pytest

from crawler.errors import UsageError
from tests.support.web import Reply, moved, page, sitemap, text

PNG, MP4 = Reply(b"\x89PNG", type="image/png"), Reply(b"mp4", type="video/mp4")


def xml(body, type="application/xml"):
    return Reply(body, type=type)


def asked(web, host):
    return set(web.targets(host)) - {"/robots.txt"}


def names(web):
    return {hit.headers["user-agent"].partition("/")[0] for hit in web.log}


@pytest.fixture
def gallery(web):
    cdn = web.url("cdn.test", "")
    body = f"""<img src=/a.png srcset="/w_1,h_1/b.png 1x,/c.png 2x"><img data-src=/lazy.png src="data:,"><img src="">
        <picture><source srcset="{cdn}/d.png"></picture><img src={cdn}/blob><img src={cdn}/page><img src={cdn}/moved>
        <img src={cdn}/private.png><img src=/tagged.png><audio><source src=/sound></audio>
        <video poster=/poster.png><source src={cdn}/film.mp4></video><video src=/long.mp4></video>"""
    entry = """<urlset xmlns:image="i" xmlns:video="v"><url><image:image><image:title>T</image:title>
        <image:loc>/mapped.png</image:loc></image:image><loc>/</loc><video:video><video:player_loc>/player</video:player_loc>
        <video:thumbnail_loc>/thumb.png</video:thumbnail_loc><video:content_loc>/mapped.mp4</video:content_loc>
        </video:video></url></urlset>"""
    site = {
        "/": page("/shy", "/closed", cdn + "/linked", body=body),
        "/shy": page(head='<meta name="AmbleBot-Image" content="noimageindex">', body="<img src=/shy.png>"),
        "/closed": page(
            head='<meta name="robots" content="nofollow">', body="<img src=/x.png><video src=/x.mp4>"
        ),
        "/sitemap.xml": xml(entry),
        "/tagged.png": Reply(b"x", type="image/png", headers={"X-Robots-Tag": "amblebot-image: noimageindex"}),
        "/long.mp4": Reply(b"v" * 9000, type="video/mp4"),
    }
    elsewhere = {
        "/robots.txt": text(
            "User-agent: AmbleBot-Image\nDisallow: /private\n\nUser-agent: AmbleBot\nDisallow: /d.png"
        ),
        "/blob": Reply(b"x", type="binary/octet-stream"),
        "/page": page("/deeper", body="<img src=/deeper.png>"),
        "/moved": moved("/e.png"),
    }
    for host, known in (("a.test", site), ("cdn.test", elsewhere)):
        web.sites[host] = lambda hit, known=known: (
            known.get(hit.target) or {"png": PNG, "mp4": MP4}.get(hit.target[-3:])
        )


def stored(crawl):
    return {url.split("/", 3)[3] for url in crawl.archived()} - {"", "shy", "closed", "sitemap.xml"}


IMAGES = {
    "a.png",
    "w_1,h_1/b.png",
    "c.png",
    "lazy.png",
    "poster.png",
    "mapped.png",
    "thumb.png",
    "d.png",
    "e.png",
    "blob",
}


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.usefixtures("no_tdmrep")
async def test_image_stores_images_from_any_host_and_none_of_that_hosts_pages(web, crawl, gallery, workers):
    await crawl.run(web.url("a.test"), profile="image", workers=workers)
    assert stored(crawl) == IMAGES
    assert asked(web, "cdn.test") == {"/d.png", "/blob", "/page", "/moved", "/e.png"}
    assert not {"/shy.png", "/x.png", "/long.mp4", "/sound"} & asked(web, "a.test")
    assert names(web) == {"AmbleBot-Image"}


def test_video_stores_videos_and_says_which_were_cut(web, crawl, gallery):
    said = crawl.fast(web.url("a.test"), "--profile", "video", "--set", "fetch.max_size=5kB").stderr
    assert stored(crawl) == {"film.mp4", "long.mp4", "mapped.mp4"}
    assert not [hit for hit in web.log if hit.target.endswith((".png", "/sound", "/player"))]
    assert names(web) == {"AmbleBot-Video"}
    cut = [web.url("a.test", "/long.mp4")]
    assert [record.url for record in crawl.records() if record.headers["WARC-Truncated"]] == cut
    assert [url for url, record in crawl.pages().items() if record.truncated] == cut
    assert "1 file stored only in part: see fetch.max_size = 5kB" in said


async def test_switching_to_image_finds_the_images_of_pages_already_fetched(web, crawl, gallery):
    await crawl.run(web.url("a.test"))
    assert not stored(crawl) and not web.hits("cdn.test")
    await crawl.run(profile="image")
    assert stored(crawl) == IMAGES
    assert len(web.hits("a.test", "/")) == 1


async def test_leaving_image_holds_the_images_that_wait(web, crawl, gallery):
    await crawl.run(web.url("a.test"), profile="image", max_pages=1)
    await crawl.run(profile="desktop", max_pages="none")
    assert not stored(crawl) and not asked(web, "cdn.test")
    await crawl.run(profile="image")
    assert stored(crawl) == IMAGES


async def test_switching_profile_judges_robots_and_noindex_under_the_new_tokens(web, crawl):
    web.sites["a.test"] = {
        "/robots.txt": text("User-agent: AmbleBot-News\nDisallow: /a\n\nUser-agent: AmbleBot\nDisallow: /b"),
        "/": page("/a", "/b", "/c"),
        "/a": page(),
        "/b": page(),
        "/c": page(headers={"X-Robots-Tag": "AmbleBot-News: noindex"}),
    }
    await crawl.run(web.url("a.test"), profile="news")
    assert [crawl.outcomes()[target] for target in ("/a", "/b", "/c")] == [
        "robots_disallowed",
        "fetched",
        "noindex",
    ]
    await crawl.run(profile="smartphone")
    assert [crawl.outcomes()[target] for target in ("/a", "/c")] == ["fetched", "fetched"]
    assert "Mobile" in web.hits(target="/a")[0].headers["user-agent"]


@pytest.mark.usefixtures("no_tdmrep")
async def test_news_comes_first_and_from_the_newest(web, crawl):
    def story(target, date):
        return f"<url><loc>{target}</loc><n:news><n:publication><n:name>N</n:name></n:publication><n:publication_date>{date}</n:publication_date></n:news></url>"

    def item(target, day):
        return f"<item><link>{web.url('a.test', target)}</link><pubDate>{day} Mar 2020 10:00:00 GMT</pubDate></item>"

    feed = f'<link rel=alternate type="application/rss+xml" href="{web.url("feeds.test", "/a")}">'
    atom = "<feed><entry><link href='/4'/><published>2020-03-04T00:00:00Z</published><updated>2021-01-01</updated></entry></feed>"
    site = {
        "/robots.txt": text(f"Sitemap: {web.url('a.test', '/index.xml')}"),
        "/": page("/about", "/1", "/feed/", "/latest", web.url("b.test", "/feed/")),
        "/about": page(head=feed),
        "/index.xml": sitemap("/old1.xml", "/old2.xml", "/old3.xml", "/news.xml", index=True),
        "/news.xml": xml(
            f"<urlset xmlns:n='n'>{story('/2', '2020-03-02')}{story('/5', '2020-03-04T23:00:00-05:00')}</urlset>"
        ),
        "/feed/": xml(
            f"<rss><channel>{item('/1', 1)}{item('/3', 3)}<item><link>/undated</link></item></channel></rss>",
            "text/xml",
        ),
        "/old1.xml": xml(atom),
        "/3": moved("/3/"),
        "/latest": xml(f"<rss><channel>{item('/6', 6)}</channel></rss>", "application/rss+xml"),
    }
    web.sites["a.test"] = lambda hit: site.get(hit.target, page())
    web.sites["feeds.test"] = {
        "/a": xml(f"<rss><channel>{item('/7', 7)}<item><link>/own</link></item></channel></rss>")
    }
    web.sites["b.test"] = {}
    await crawl.run(web.url("a.test"), profile="news")
    order = [target for target in web.targets("a.test") if not target.endswith((".xml", ".txt", "feed/"))]
    assert order[:9] == ["/", "/5", "/4", "/3", "/2", "/1", "/undated", "/3/", "/about"]
    assert set(order[9:]) == {"/latest", "/6", "/7"}
    assert asked(web, "feeds.test") == {"/a"} and not web.hits("b.test")
    assert names(web) == {"AmbleBot-News"}


async def test_irlbot_maps_the_web_without_bodies_and_takes_new_seeds(web, crawl):
    web.sites["a.test"] = {
        "/robots.txt": text("User-agent: *\nDisallow: /x\nAllow: /x/y"),
        "/": page("/x/y", "/a.png", web.url("b.test")),
    }
    web.sites["b.test"] = web.sites["c.test"] = {"/": page()}
    with pytest.raises(UsageError, match="needs --contact"):
        await crawl.run(web.url("a.test"), profile="irlbot")
    await crawl.run(web.url("a.test"), profile="irlbot", contact="me@a.test")
    await crawl.run(web.url("c.test"))
    assert crawl.fetched() == {web.url(host) for host in ("a.test", "b.test", "c.test")}
    assert asked(web, "a.test") == {"/", "/sitemap.xml"}
    assert not crawl.archived()
    links = next(r.body for r in crawl.records() if r.type == "metadata" and r.url == web.url("a.test"))
    assert web.url("b.test") in [json.loads(line)[0] for line in links.splitlines()]
    await crawl.run(settings={"politeness.popular_delay": 0.5})
    with pytest.raises(UsageError, match="popular_delay"):
        await crawl.run(web.url("d.test"))


async def test_a_live_inspection_goes_by_its_own_token(web, crawl):
    rules = "User-agent: AmbleBot-InspectionTool\nDisallow: /a\n\nUser-agent: AmbleBot\nDisallow: /"
    web.sites["a.test"] = {"/robots.txt": text(rules), "/b": page(body="<img src=/a.png>")}
    for target, outcome in (("/a", "robots_disallowed"), ("/b", "fetched")):
        sight = await crawl.api.inspect_live(
            web.url("a.test", target), delay=0, profile="image", settings=crawl.network
        )
        assert sight.hops[-1].outcome == outcome
    assert names(web) == {"AmbleBot-InspectionTool"} and asked(web, "a.test") == {"/b"}


async def test_irlbot_gives_a_domain_one_budget_that_links_from_others_raise(web, crawl):
    hosts = {domain: [f"{name}.{domain}" for name in "wx"] for domain in ("farm.test", "liked.test")}
    every = [host for both in hosts.values() for host in both]
    fans = [f"fan{number}.test" for number in range(9)]
    web.sites |= {fan: {"/": page(*map(web.url, hosts["liked.test"]))} for fan in fans}
    web.sites |= {host: {"/": page()} for host in every}
    web.sites[fans[0]] = {"/": page(*map(web.url, every))}
    pace = {"politeness.default_delay": 0.4, "politeness.min_delay": 0}
    await crawl.api.run(
        map(web.url, fans), profile="irlbot", contact="me@a.test", settings=crawl.network | pace
    )
    farm, liked = (sorted(hit.arrived for host in hosts[domain] for hit in web.hits(host)) for domain in hosts)
    assert (
        len(farm) == len(liked) == 6 and min(b - a for a, b in pairwise(farm)) > 0.15 and liked[-1] < farm[-1]
    )
