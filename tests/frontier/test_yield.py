"""Ordering and holding by yield, on the real frontier with a made-up clock."""

import random
from itertools import count
from urllib.parse import parse_qsl

import pytest

from crawler.model import Band, Failure, Outcome, Outlinks, Recrawl
from crawler.policy import purposes, urls
from crawler.store.folder import Folder
from crawler.store.store import Store
from tests.support.simulation import Simulation
from tests.support.web import Reply, moved, sitemap

HOME = "http://a.test"
FOOTER = "<footer><p>All rights reserved by the keepers of this site, who would be glad to hear from you.</p></footer>"
NOINDEX = "<meta name=robots content=noindex>"


def prose(seed, words=120):
    chance = random.Random(str(seed))
    return " ".join("".join(chance.choices("abcdefghijklmnop", k=6)) for _ in range(words))


def html(text="", *hrefs, head=""):
    links = "".join(f'<a href="{href}">link</a>' for href in hrefs)
    return Reply(f"<title>A site</title>{head}<nav>{links}</nav><p>{text}</p>{FOOTER}")


def canonical(url):
    return f'<link rel=canonical href="{url}">'


@pytest.fixture
def crawl(tmp_path):
    """Crawls a site, which is a function of the target."""
    with Store.open(Folder(tmp_path)) as store:

        def run(site, *settings, seeds=(HOME + "/",), requests=5000, by_url=False, **how):
            def answer(url):
                target = urls.split(url)[1]
                if target == "/robots.txt":
                    return Reply(status=404)
                return site(url if by_url else target) or Reply(status=404)

            sim = Simulation(store, answer)
            sim.restart(*settings, **how)
            sim.seed(*seeds)
            sim.run(requests=requests)
            store.commit()
            return sim

        yield run


def targets(sim):
    return [urls.split(url)[1] for _, url in sim.log]


def held(sim):
    return sim.store.tally().get("low_yield", 0)


def wiki(target, articles=60):
    """Each article has an edit form, a history and a printable copy."""
    path, _, query = target.partition("?")
    number = 0 if path == "/" else int(path.removeprefix("/wiki/A")) if "/A" in path else None
    if number is None or query in ("action=edit", "action=history"):
        return number is not None and html(f"{query} of {path}", head=NOINDEX)
    views = [f"/wiki/A{number}?{view}" for view in ("action=edit", "action=history", "printable=yes")]
    return html(prose(number), *views, *(f"/wiki/A{(number * 2 + step) % articles}" for step in (1, 2)))


def test_articles_come_before_their_views_and_the_views_are_held(crawl):
    sim = crawl(wiki)
    order = targets(sim)
    assert max(order.index(f"/wiki/A{number}") for number in range(60)) < 70
    assert held(sim) > 60


def test_breadth_order_without_holding_selects_on_nothing_but_links(crawl):
    sim = crawl(wiki, "scope.order=breadth", "scope.skip_low_yield=false")
    order = [target for target in targets(sim) if target.startswith("/wiki")]
    assert order[:5] == [
        *(f"/wiki/A0?{view}" for view in ("action=edit", "action=history", "printable=yes")),
        "/wiki/A1",
        "/wiki/A2",
    ]
    assert (len(order), held(sim)) == (240, 0)


def test_what_is_learnt_survives_restarts(crawl):
    sim = crawl(wiki, requests=10)
    while (done := len(sim.log)) < 70:
        sim.restart()
        sim.run(requests=done + 3)
    assert {f"/wiki/A{number}" for number in range(60)} <= {*targets(sim)}


def test_turning_holding_off_frees_what_was_held(crawl):
    sim = crawl(wiki)
    sim.restart("scope.skip_low_yield=false")
    sim.run()
    assert (len({*targets(sim)}), held(sim)) == (243, 0)


@pytest.mark.parametrize("echoes", [False, True])
def test_a_not_found_page_with_relative_links_ends(crawl, echoes):
    seconds = count()
    real = {"/": 0, "/a/": 1, "/b/": 2, "/c/": 3}

    def site(target):
        text = prose(target) if target in real else f"Sorry, {target if echoes else 'that'} was not found."
        return html(f"{text}</p><p>Served at 12:00:{next(seconds):02}", "a/", "b/", "c/")

    sim = crawl(site)
    assert len(sim.log) <= 60
    assert real.keys() <= {*targets(sim)}


@pytest.mark.parametrize("pages", [3, 200])
def test_a_fresh_token_in_every_link_ends(crawl, pages):
    chance = random.Random(1)

    def site(target):
        number = int(target.partition("?")[0].removeprefix("/").removeprefix("p") or 0)
        links = (f"/p{(number + step) % pages}?s={chance.getrandbits(128):032x}" for step in (1, 2, 7))
        return html(prose(number), *links)

    sim = crawl(lambda target: None if "sitemap" in target else site(target))
    assert len(sim.log) <= 1.1 * pages + 12
    assert {f"/p{number}" for number in range(1, pages)} <= {each.partition("?")[0] for each in targets(sim)}


@pytest.mark.parametrize("spell", ["?{}=1&{}=1", "?f={}&f={}", "?f={},{}", "{}/{}"])
@pytest.mark.parametrize("differs", [False, True])
def test_filters_in_any_order_are_fetched_in_one(crawl, spell, differs):
    start, joint, end = spell.split("{}")
    names, views = ("red", "big", "new", "cheap", "local"), set()

    def site(target):
        chosen = sorted((name for name in names if name in target), key=target.index)
        views.add(frozenset(chosen))
        links = [f"/{start}{joint.join([*chosen, name])}{end}" for name in names if name not in chosen]
        text = prose(sorted(chosen) if differs else 0)
        return html(f"{text}</p><p>Filters: {', '.join(chosen)}", *links, head=canonical(HOME + "/"))

    sim = crawl(lambda target: None if "sitemap" in target else site(target))
    assert len(sim.log) <= 40
    assert len(views) == 32


ORIGINS = ["https://a.test", "http://a.test", "https://www.a.test", "http://www.a.test"]


def mirrored(url, true=ORIGINS[0]):
    target = urls.split(url)[1]
    if target == "/" or target[1:].isdigit():
        links = [*(origin + "/" for origin in ORIGINS), *(f"/{number}" for number in range(1, 20))]
        return html(prose(target), *links, head=canonical(true + target))
    return None


@pytest.mark.parametrize("seed", ORIGINS)
def test_one_site_on_four_origins_is_fetched_from_the_canonical_one(crawl, seed):
    sim = crawl(mirrored, seeds=[seed + "/"], by_url=True)
    asked = [url for _, url in sim.log]
    assert len(asked) <= 30
    assert {f"{ORIGINS[0]}/{number or ''}" for number in range(20)} <= {*asked}


@pytest.mark.parametrize(
    "broken", [Reply(status=404), moved("http://a.test/7"), Failure(Outcome.BAD_RESPONSE, "")]
)
def test_a_copy_is_fetched_if_its_twin_gives_no_page(crawl, broken):
    sim = crawl(lambda url: broken if url == ORIGINS[0] + "/7" else mirrored(url), by_url=True)
    assert sim.store.urls.find("http://a.test/7").outcome == "fetched"


def test_an_origin_whose_canonical_origin_is_dead_comes_whole(crawl):
    sim = crawl(lambda url: mirrored(url) if url.startswith(HOME) else Reply(status=500), by_url=True)
    assert {f"{HOME}/{number or ''}" for number in range(20)} <= {url for _, url in sim.log}


def listing(items, item):
    return lambda target: html("All of them", *items) if target == "/" else item(target)


ITEMS = [f"/item?id={number}" for number in range(300)]
WHOLE = {
    "one line each": lambda target: html(f"Price: {target[9:]}"),
    "a wrong canonical": lambda target: html(f"Part {target[9:]}", head=canonical(HOME + "/")),
    "an image each": lambda target: html(f"A picture <img src=/{target[9:]}.jpg>"),
    "nothing but links": lambda target: Reply("<a href=/>Home</a>"),
    "waiting for scripts": lambda target: Reply("<div id=root>Loading</div><script src=/app.js></script>"),
    "a time each": lambda target: html(f"Finished in 3:{int(target[9:]) // 60:02}:{int(target[9:]) % 60:02}"),
    "a mix of old lines": lambda target: html("</p><p>".join(f"Cell {each}" for each in target[9:])),
    "a heading that is a link": lambda target: html(f"<a href={target}>{prose(target, 5)}</a>"),
    "a video each": lambda target: html(f"A film <video src=/{target[9:]}.mp4></video>"),
    "a field each": lambda target: html(f"Code <input readonly value=x{target[9:]}>"),
    "a link away each": lambda target: html("Their site", f"http://b.test/{target[9:]}"),
    "failing": lambda target: Reply(status=404),
    "of another type": lambda target: Reply(b"\0\1", type="application/x-thing"),
}


@pytest.mark.parametrize("kind", WHOLE)
def test_pages_that_are_no_evidence_are_never_held(crawl, kind):
    assert {*ITEMS} <= {*targets(crawl(listing(ITEMS, lambda target: target in ITEMS and WHOLE[kind](target))))}


def test_what_a_sitemap_lists_is_never_held_even_if_a_page_linked_to_it_first(crawl):
    listed = sitemap(*(HOME + item for item in ITEMS[100:]))
    sim = crawl(listing(ITEMS, lambda target: listed if "sitemap" in target else html("The same")))
    assert {*ITEMS[100:]} <= {*targets(sim)}
    assert held(sim) > 0


@pytest.mark.parametrize("head", ["", NOINDEX])
def test_a_long_chain_of_empty_lists_is_followed_to_its_end(crawl, head):
    def site(target):
        number = int(dict(parse_qsl(target.partition("?")[2])).get("page", 0))
        return html("Nothing here", f"/list?page={number + 1}" if number < 400 else "/prize", head=head)

    assert "/prize" in targets(crawl(site))


def test_an_endless_chain_of_empty_lists_ends_after_all(crawl):
    numbers = count()
    assert len(crawl(lambda target: html("No events", f"/month/{next(numbers)}")).log) < 1500


def test_pages_that_only_noindex_lists_lead_to_come_whole(crawl):
    def site(target):
        if target.startswith("/list"):  # Only one list in four has anything.
            number = int(target.rpartition("/")[2])
            return html("A list", *[f"/post/{number}"] * (number % 4 == 0), head=NOINDEX)
        return html(prose(target))

    sim = crawl(listing([f"/list/{number}" for number in range(300)], site))
    assert sum(target.startswith("/post/") for target in targets(sim)) == 75


def test_a_post_deep_in_a_noindex_list_speaks_for_the_whole_list(crawl):
    def site(target):
        path, _, number = target.partition("?page=")
        if not path.startswith("/tag/"):
            return html(prose(target))
        onward = f"/post/{path[5:]}" if number == "5" else f"{path}?page={int(number or 1) + 1}"
        return html("A list", onward, head=NOINDEX)

    sim = crawl(listing([f"/tag/t{number}" for number in range(100)], site))
    assert sum(target.startswith("/post/") for target in targets(sim)) == 100


def test_a_numbered_list_is_read_to_its_end(crawl):
    def site(target):
        number = int(target.partition("?page=")[2] or 2)
        pager = (f"/all?page={each}" for each in range(max(number - 4, 2), min(number + 5, 400)))
        return html("A list", *pager, *["/prize"] * (number == 399), head=NOINDEX)

    assert "/prize" in targets(crawl(site))


def test_real_ids_are_not_held_with_a_session_id_that_looks_like_them(crawl):
    chance = random.Random(4)
    documents = [f"/doc?id={chance.getrandbits(128):032x}" for _ in range(100)]

    def site(target):
        if target.startswith("/shop"):
            return html("The shop", *(f"/shop?s={chance.getrandbits(128):032x}" for _ in range(2)))
        return html(prose(target), *(documents if target == "/docs" else ["/shop", "/docs"]))

    sim = crawl(site)
    assert {*documents} <= {*targets(sim)}
    assert len(sim.log) < 125


def test_a_good_sample_frees_its_template(crawl):
    text = {"of": lambda target: "The same"}
    sim = crawl(listing(ITEMS, lambda target: html(text["of"](target))))
    assert held(sim) > 200
    text["of"] = prose
    sim.now += 60
    sim.restart(recrawl=Recrawl())
    sim.run()
    sim.store.commit()
    assert held(sim) == 0
    assert {*ITEMS} <= {*targets(sim)}


def test_a_held_template_is_sampled_while_its_site_has_other_work(crawl):
    sim = crawl(listing(ITEMS, lambda target: html("The same" if target in ITEMS else prose(target))))
    before = len(sim.log)
    posts = "\n".join(f"{HOME}/post/{number}" for number in range(500))
    sim.frontier.add(Outlinks(posts, purposes.LINK, HOME + "/", HOME + "/", 1), sim.now)
    sim.run()
    assert sum(target in ITEMS for target in targets(sim)[before:]) == 10


def test_a_page_that_we_hold_is_revisited_though_its_template_is_held(crawl):
    sim = crawl(listing(ITEMS, lambda target: html("The same")))
    fetched, before = {*targets(sim)} & {*ITEMS}, len(sim.log)
    sim.restart(recrawl=Recrawl(all=True))
    sim.run()
    assert fetched < {*targets(sim)[before:]}


def test_posts_beat_the_lists_that_show_them_whole(crawl):
    posts = {f"/{prose(number, 3).replace(' ', '-')}.html": prose(-number) for number in range(1, 41)}

    def shown(chosen):
        boxes = "".join(
            f"<article><h2><a href={post}>{post}</a></h2><p>{posts[post]}</p></article>" for post in chosen
        )
        return Reply(
            f"<title>Posts</title>{''.join(f'<a href=/on/{tag}>tag</a>' for tag in range(40))}<main>{boxes}</main>"
        )

    def site(target):
        if target in posts:
            return html(posts[target])
        return shown(random.Random(target).sample(sorted(posts), 20))

    order = targets(crawl(site))
    assert max(map(order.index, posts)) < 55


def test_a_template_that_breaks_the_server_is_left_until_last(crawl):
    posts = [f"/post/{number}?full=1" for number in range(20)]
    sim = crawl(
        listing(
            [*ITEMS[:6], *posts], lambda target: html(prose(target)) if target in posts else Reply(status=500)
        )
    )
    assert sum(target in ITEMS for target in targets(sim)[: targets(sim).index(posts[-1])]) <= 2


def test_an_endless_good_template_starves_no_other(crawl):
    def site(target):
        return html(prose(target), f"/story/{random.Random(target).getrandbits(30)}", "/about?lang=en&print=1")

    assert "/about?lang=en&print=1" in targets(crawl(site, requests=60))


@pytest.mark.parametrize(("others_wait", "sorted_first"), [(False, range(999, 1001)), (True, range(1, 20))])
def test_a_long_doubtful_queue_is_sorted_little_by_little_while_other_hosts_wait(
    crawl, others_wait, sorted_first
):
    def site(target):
        return html(prose(target), *(f"/item?id={n}&view=a" for n in range(1000))) if target == "/" else None

    sim = crawl(site, requests=1)
    if others_wait:
        sim.seed("http://other.test/")
    while "/item" not in sim.log[-1][1]:
        sim.now += 100
        sim.serve(sim.frontier.acquire(sim.now))
    [(count,)] = sim.store._db.execute("SELECT count(*) FROM urls WHERE band = ?", (Band.SORTED,))
    assert count in sorted_first and not sim.times(host="other.test")
