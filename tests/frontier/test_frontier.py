"""The frontier, through its verbs alone."""

import random
from itertools import pairwise

import pytest

from crawler.clock import DAY, HOUR
from crawler.frontier import schedule
from crawler.frontier.changes import NewRun
from crawler.model import Excuse, Failure, Outcome, Outlinks, Recrawl
from crawler.policy import purposes
from crawler.store.folder import Folder
from crawler.store.store import Store
from tests.support.simulation import Simulation, fetch_of
from tests.support.web import Reply, moved, page, sitemap, text

DOWN = Reply(status=503)


class Sites(Simulation):
    """Every host has the same robots.txt, no sitemap, and a page at any other URL."""

    def __init__(self, store):
        self.robots, self.page, self.others = "", page(), {}
        super().__init__(store, self._answer)

    def _answer(self, url):
        if url in self.others:
            return self.others[url]
        if url.endswith("/robots.txt"):
            return text(self.robots) if isinstance(self.robots, str) else self.robots
        return Reply(status=404) if url.endswith("/sitemap.xml") else self.page

    def add(self, host, pages=0):
        self.seed(seed := f"http://{host}/")
        if pages:
            found = "\n".join(f"{seed}{n}" for n in range(pages))
            self.frontier.add(Outlinks(found, purposes.LINK, seed, seed, 1), self.now)

    def tally(self):
        self.store.commit()
        return {outcome: urls for outcome, urls in self.store.tally().items() if outcome != "no_sitemap"}


@pytest.fixture
def sim(tmp_path):
    with Store.open(Folder(tmp_path)) as store:
        yield Sites(store)


def test_by_default_pages_are_forty_seconds_apart(sim):
    sim.add("a.test", 3)
    sim.run()
    assert [round(at) for at in sim.times()] == [0, 1, 41, 81, 121, 161]


def test_robots_txt_is_read_ever_less_often_until_it_changes_and_restarts_do_not_matter(sim):
    sim.robots = "User-agent: *\nCrawl-delay: 1800"
    sim.add("a.test", 2000)
    for _ in range(22):
        sim.run(DAY)
        sim.restart()
    sim.robots += "\nDisallow: /x"
    sim.run(10 * DAY)
    assert [round(at / DAY) for at in sim.times("/robots.txt")] == [0, 1, 3, 7, 14, 21, 28, 29, 31]
    assert min(later - at for at, later in pairwise(sim.times())) >= 1800


def test_a_new_rule_covers_queued_urls_and_a_lifted_one_frees_them(sim):
    delay = "User-agent: *\nCrawl-delay: 3600\n"
    sim.robots = delay
    sim.add("a.test", 100)
    sim.run(HOUR)
    sim.robots = delay + "Disallow: /3"
    sim.run(1.9 * DAY)
    assert sim.tally()["robots_disallowed"] == 10 and not sim.times("/30")
    sim.robots = delay
    sim.run()
    assert sim.tally() == {"fetched": 101}


def test_the_last_good_copy_stays_in_force(sim):
    sim.robots = "User-agent: *\nCrawl-delay: 600\nDisallow: /299"
    sim.add("a.test", 300)
    sim.run(HOUR)
    sim.robots = DOWN
    sim.run()
    assert sim.tally() == {"fetched": 300, "robots_disallowed": 1} and len(sim.times("/robots.txt")) > 5


def test_a_parked_host_is_tried_after_an_hour_doubling_to_a_day(sim):
    sim.robots = DOWN
    sim.add("a.test")
    sim.run(3.5 * DAY)
    assert [round((later - at) / HOUR) for at, later in pairwise(sim.times())] == [
        0,
        0,
        0,
        1,
        2,
        4,
        8,
        16,
        24,
        24,
    ]
    assert sim.tally() == {"parked": 1} and sim.frontier.is_idle()
    sim.robots = ""
    sim.run(DAY)
    assert sim.tally() == {"fetched": 1}


def test_a_host_that_has_failed_for_a_day_is_parked_with_its_urls(sim):
    sim.page = Failure(Outcome.CONNECTION_LOST, "it hung up")
    sim.add("a.test", 3000)
    sim.run()
    assert DAY <= sim.times()[-1] < DAY + 2 * HOUR and sim.tally()["parked"] > 2900


def test_pages_flow_from_the_start_and_few_hosts_are_active(sim, monkeypatch):
    monkeypatch.setattr(schedule, "MOST_ACTIVE", 20)
    for number in range(200):
        sim.add(f"h{number}.test", 60)
    sim.run(requests=40)
    assert len(sim.times("/")) == 20 and sim.frontier.outlook(sim.now).hosts == 20
    sim.run(requests=200 * 30)
    assert len(sim.times("/")) == 200  # No host had to wait for another to finish.


def test_random_crawls_keep_every_gap_and_lose_no_url(sim):
    chance = random.Random(9)
    sim.robots = "User-agent: *\nCrawl-delay: 7"
    sizes = {}
    for _ in range(150):
        host = f"h{chance.randrange(25)}.test"
        sizes[host] = sizes.get(host, 0) + chance.randrange(9)
        sim.add(host, sizes[host])
        sim.run(chance.choice([0, 1, 10, 1000]))
        if chance.random() < 0.2:
            sim.restart()
    sim.run()
    for host, size in sizes.items():
        assert len(sim.times(host=host)) == size + 3
        assert min(later - at for at, later in pairwise(sim.times(host=host))) >= 7


def test_only_other_registered_domains_earn_a_reputation(sim):
    sim.restart("scope.mode=web")
    for via in ("x.a.org", "b.org", "www.b.org", "one.github.io", "two.github.io", "c.org", "192.0.2.1"):
        sim.frontier.add(Outlinks("http://a.org/", purposes.LINK, f"http://{via}/", "seed", 1), 0)
    sim.store.commit()
    assert sim.frontier.acquire(sim.now).request.budget_factor == 1 + 3


def test_a_hosts_other_origins_go_on_while_one_waits_for_its_robots_txt(sim):
    for port in (81, 82):
        sim.add(f"a.test:{port}", 100)
    sim.run(requests=20)
    sim.add("a.test:83")
    sim.others["http://a.test:83/robots.txt"] = moved("http://slow.test/robots.txt")
    sim.others["http://slow.test/robots.txt"] = Reply(
        status=302, headers={"Location": "/2", "Retry-After": 500}
    )
    sim.run(requests=150)
    assert sim.tally()["queued"] < 65


def test_a_host_has_one_lease_at_a_time_and_an_abandoned_one_costs_no_try(sim):
    sim.add("a.test", 2)
    sim.run(requests=1)
    for _ in range(5):
        sim.now += 100
        lease = sim.frontier.acquire(sim.now)
        assert (lease.request.url, lease.visit.tries) == ("http://a.test/", 0)
        assert sim.frontier.acquire(sim.now + DAY) is None
        fetch = fetch_of(lease.request.url, Failure(Outcome.TIMED_OUT, "no connection in time"), sim.now)
        fetch.excuse = Excuse.NETWORK_DOWN
        sim.frontier.abandon(lease, fetch, sim.now)
    sim.run()
    assert sim.tally() == {"fetched": 3}


def test_first_visits_retries_and_revisits_share_one_queue(sim):
    sim.add("a.test", 3)
    sim.run()
    sim.now += 2 * DAY
    sim.restart(recrawl=Recrawl(all=True))
    sim.others["http://a.test/3"] = DOWN
    sim.add("a.test", 6)
    sim.log.clear()
    sim.run()
    asked = [url.removeprefix("http://a.test") for _, url in sim.log]
    assert asked == ["/robots.txt", "/", "/3", "/0", "/4", "/1", "/5", "/2", "/3", "/3"]


def test_an_index_cannot_lead_out_of_scope_but_robots_txt_may_name_any_host(sim):
    sim.restart("scope.mode=host")
    strangers = [f"http://other{n}.test/map.xml" for n in range(20)]
    sim.others = {
        "http://a.test/robots.txt": text("Sitemap: http://cdn.test/index.xml"),
        "http://cdn.test/index.xml": sitemap(
            "http://cdn.test/1.xml", "http://a.test/2.xml", *strangers, index=True
        ),
        "http://cdn.test/1.xml": sitemap("http://a.test/one", "http://cdn.test/page"),
        "http://a.test/2.xml": moved("http://other0.test/2.xml"),
    }
    sim.add("a.test")
    sim.run()
    assert {url for _, url in sim.log} == {
        *sim.others,
        "http://cdn.test/robots.txt",
        "http://a.test/",
        "http://a.test/one",
    }


@pytest.mark.parametrize("late", ["the redirect", "the link", "the seed"])
def test_a_link_is_followed_whether_its_host_joins_the_scope_before_or_after(sim, late):
    sim.others = {"http://a.test/": moved("http://b.test/"), "http://c.test/": page("http://b.test/deep")}
    first, second = {"the redirect": "ca", "the link": "ac", "the seed": "cb"}[late]
    for host in (first, second):
        sim.add(f"{host}.test")
        sim.run()
        sim.restart()
    assert len(sim.times("/deep")) == 1 and len(sim.times("/", "c.test")) == 1


@pytest.mark.parametrize(("depth", "pages"), [(0, 1), (1, 2), (2, 3)])
def test_the_entries_of_a_sitemap_that_we_found_are_two_links_from_the_seed(sim, depth, pages):
    sim.restart(f"limits.max_depth={depth}")
    sim.others = {
        "http://a.test/": page("/linked"),
        "http://a.test/sitemap.xml": sitemap("http://a.test/listed"),
    }
    sim.add("a.test")
    sim.run()
    assert sim.tally()["fetched"] == pages


def test_a_new_seed_has_no_stored_page_read_again(sim):
    sim.add("a.test", 5)
    sim.run()
    sim.add("b.test")
    sim.frontier.apply(NewRun(has_new_seeds=True), sim.now)
    assert sim.store.log.next_to_reread() is None
    sim.restart("scope.news=true")
    assert sim.store.log.next_to_reread() is not None
