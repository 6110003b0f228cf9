"""Seeds and settings that change under a running frontier, on a made-up clock."""

import random
from collections import Counter

import pytest

from crawler.extract.seeds import typed
from crawler.policy import urls
from crawler.store.amendments import Amendment
from crawler.store.folder import Folder
from crawler.store.store import Store
from tests.support.simulation import Simulation
from tests.support.web import Reply, page, tree

HOSTS = ("a.test", "b.test", "c.test")
SITE = tree(40)


def seed(host):
    return f"http://{host}/"


@pytest.fixture
def sim(tmp_path):
    def answer(url):
        if urls.split(url)[1] == "/5":
            return page(
                "/16", "/17", "/18", *(f"http://{host}/linked-by-{urls.host_of(url)}" for host in HOSTS)
            )
        return page() if "/linked" in url else SITE.get(urls.split(url)[1], Reply(status=404))

    with Store.open(Folder(tmp_path)) as store:
        yield Simulation(store, answer)


def amend(sim, add=(), remove=(), **live):
    values = {key.replace("__", "."): value for key, value in live.items()}
    sim.frontier.apply(Amendment([*map(typed, add)], remove, values, values), sim.now)


@pytest.mark.parametrize("number", range(12))
def test_any_run_of_changes_binds_at_once_and_loses_no_page(sim, number):
    chance = random.Random(number)
    sim.restart("scope.skip_low_yield=false")
    wanted, delay, barred, last = set(), 40, [], {}
    for _ in range(25):
        host, before = chance.choice(HOSTS), len(sim.log)
        match chance.randrange(6):
            case 0 | 1:
                amend(sim, add=[seed(host)])
                wanted.add(host)
            case 2:
                amend(sim, remove=[seed(host)])
                wanted.discard(host)
            case 3:
                amend(sim, politeness__default_delay=(delay := chance.choice([5, 40, 2000])))
            case 4:
                amend(sim, scope__exclude=(barred := chance.choice([[], ["/1"], ["/2", "/3"]])))
            case 5:
                amend(
                    sim,
                    limits__max_depth=chance.choice([1, 2, 1000]),
                    limits__max_pages_per_site=chance.choice([5, 99]),
                )
        sim.run(chance.choice([1, 100, 300]))
        for at, url in sim.log[before:]:
            host = urls.host_of(url)
            assert host in wanted and not any(part in url for part in barred)
            assert host not in last or at - last[host] >= delay
            if host in last or url == seed(host):  # Until its first page, a host is warming up.
                last[host] = at

    amend(
        sim, add=[*map(seed, HOSTS)], scope__exclude=[], limits__max_depth=1000, limits__max_pages_per_site=99
    )
    sim.run()
    pages = Counter(url for _, url in sim.log if not url.endswith((".txt", ".xml")))
    assert len(pages) == 3 * 43 and set(pages.values()) == {1}


def test_a_lease_that_waits_for_its_address_is_checked_again(sim):
    sim.seed(seed("a.test"))
    sim.run(requests=3)
    sim.now += 41
    lease = sim.frontier.acquire(sim.now)

    def is_allowed():
        return sim.frontier.still_allows(lease, ["192.0.2.1"], sim.now)

    amend(sim, limits__max_url_length=999)
    assert is_allowed()
    for narrower, again in [
        ({"scope__exclude": [lease.visit.target]}, {"scope__exclude": []}),
        ({"politeness__default_delay": 60}, {"politeness__default_delay": 40}),
        ({"sites.a.test.delay": 60}, {"sites.a.test.delay": None}),
        ({"remove": [seed("a.test")]}, {"add": [seed("a.test")]}),
    ]:
        amend(sim, **narrower)
        assert not is_allowed()
        amend(sim, **again)
        assert is_allowed()


def test_in_scope_web_a_removed_seed_takes_its_site_alone_with_it(sim):
    sim.restart("scope.mode=web", "agent.contact=me@example.org", "scope.skip_low_yield=false")
    sim.seed(seed("a.test"))
    while not sim.times(host="b.test"):
        sim.run(40)
    amend(sim, remove=[seed("a.test")])
    asked = len(sim.times(host="a.test"))
    sim.run()
    assert len(sim.times(host="a.test")) == asked and sim.times("/linked-by-a.test", "c.test")
    assert sim.store.tally()["removed"] > 0
