"""The real frontier and store, with a made-up clock and no network: days pass at once."""

import random
from itertools import pairwise
from math import inf

import pytest

from crawler.clock import DAY, HOUR
from crawler.config import layers
from crawler.frontier import schedule
from crawler.frontier.schedule import Frontier
from crawler.model import Errand, Failure, Kind, Links, Outcome
from crawler.policy import health, politeness
from crawler.store.folder import Folder
from crawler.store.state import State

DOWN = Failure(Outcome.SERVER_ERROR, "HTTP 503")


class Simulation:
    def __init__(self, state):
        self.state = state
        self.now = 1e9
        self.log = []
        self.robots = b""
        self.status = 200
        self.restart()

    def restart(self, *assignments):
        self.state.origins.deactivate_all()
        self.answers = []
        self.frontier = Frontier(
            layers.combine(layers.of_call(settings=layers.assigned(["robots.tdmrep=false", *assignments]))),
            self.state,
            self.answers.append,
        )

    def add(self, host, pages=0):
        seed = f"http://{host}/"
        self.frontier.intake.admit(Links([seed], None, seed, 0, Kind.SEED), 0)
        self.frontier.intake.admit(Links([f"{seed}{n}" for n in range(pages)], seed, seed, 1), self.now)

    def run(self, seconds=inf, requests=inf):
        until, frontier = self.now + seconds, self.frontier
        while len(self.log) < requests:
            frontier.unpark_due(self.now)
            if lease := frontier.acquire(self.now):
                self._serve(lease)
            elif frontier.is_idle() and until == inf:
                return
            elif (due := min(frontier.next_due(), self.now + 60)) > until:
                self.now = until
                return
            else:
                self.now = max(self.now, due)

    def _serve(self, lease):
        host, origin = lease.host, lease.origin
        self.log.append((self.now, host.name, lease.task.url.split("/", 3)[3]))
        host.pace = politeness.after_request(
            host.pace, 0, started=self.now, ended=self.now, strained=None, wait=None
        )
        if isinstance(lease.task, Errand):
            self.frontier.robots.finish_errand(lease.task, self.robots)
        else:
            host.pace = host.pace._replace(requests=politeness.WARM_UP)
            origin.health, origin.struck = (
                health.after_visit(origin.health, self.status, self.now),
                self.status != 200,
            )
            self.frontier.queues.settle(host, origin, lease.task, Outcome.FETCHED, self.now, request=1)
        self.frontier.release(lease, self.now)
        while self.answers:
            self.frontier.take_answer(self.answers.pop(), self.now)

    def times(self, target=None, host=None):
        return [at - 1e9 for at, name, path in self.log if target in (None, path) and host in (None, name)]


@pytest.fixture
def sim(tmp_path):
    with State.open(Folder(tmp_path)) as state:
        yield Simulation(state)


def test_by_default_pages_are_forty_seconds_apart(sim):
    sim.add("a.test", 3)
    sim.run()
    assert [round(at) for at in sim.times()] == [0, 1, 41, 81, 121, 161]


def test_robots_txt_is_read_ever_less_often_until_it_changes_and_restarts_do_not_matter(sim):
    sim.robots = b"User-agent: *\nCrawl-delay: 1800"
    sim.add("a.test", 2000)
    for _ in range(22):
        sim.run(DAY)
        sim.restart()
    sim.robots += b"\nDisallow: /x"
    sim.run(10 * DAY)
    assert [round(at / DAY) for at in sim.times("robots.txt")] == [0, 1, 3, 7, 14, 21, 28, 29, 31]
    assert min(later - at for at, later in pairwise(sim.times())) >= 1800


def test_a_new_rule_covers_queued_urls_and_a_lifted_one_frees_them(sim):
    delay = b"User-agent: *\nCrawl-delay: 3600\n"
    sim.robots = delay
    sim.add("a.test", 100)
    sim.run(HOUR)
    sim.robots = delay + b"Disallow: /3"
    sim.run(1.9 * DAY)
    assert sim.state.tally()["robots_disallowed"] == 10 and not sim.times("30")
    sim.robots = delay
    sim.run()
    assert sim.state.tally() == {"fetched": 102}


def test_the_last_good_copy_stays_in_force(sim):
    sim.robots = b"User-agent: *\nCrawl-delay: 600\nDisallow: /299"
    sim.add("a.test", 300)
    sim.run(HOUR)
    sim.robots = DOWN
    sim.run()
    assert sim.state.tally() == {"fetched": 301, "robots_disallowed": 1} and len(sim.times("robots.txt")) > 5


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
    assert sim.state.tally() == {"parked": 1} and sim.frontier.is_idle()
    sim.robots = b""
    sim.run(DAY)
    assert sim.state.tally() == {"fetched": 2}


def test_a_host_that_has_failed_for_a_day_is_parked_with_its_urls(sim):
    sim.status = 500
    sim.add("a.test", 3000)
    sim.run()
    assert DAY <= sim.times()[-1] < DAY + 100 and sim.state.tally()["parked"] > 800


def test_pages_flow_from_the_start_and_few_hosts_are_active(sim, monkeypatch):
    monkeypatch.setattr(schedule, "MOST_ACTIVE", 20)
    for number in range(200):
        sim.add(f"h{number}.test", 60)
    sim.run(requests=40)
    assert len(sim.times("")) == 20 and len(sim.frontier.hosts.active) == 20
    sim.run(requests=200 * 30)
    assert len(sim.times("")) == 200  # No host had to wait for another to finish.


def test_random_crawls_keep_every_gap_and_lose_no_url(sim):
    chance = random.Random(9)
    sim.robots = b"User-agent: *\nCrawl-delay: 7"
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
    intake = sim.frontier.intake
    for via in ("x.a.org", "b.org", "www.b.org", "one.github.io", "two.github.io", "c.org", "192.0.2.1"):
        intake.admit(Links(["http://a.org/"], f"http://{via}/", "seed", 1), 0)
    assert intake.referrers("a.org") == 3


def test_origins_do_not_evict_each_other_for_ever_while_their_host_awaits_an_errand(sim):
    for port in (81, 82):
        sim.add(f"a.test:{port}", 100)
    sim.run(requests=20)
    sim.add("a.test:83")
    while (lease := sim.frontier.acquire(sim.now)) is None or not isinstance(lease.task, Errand):
        if lease:
            sim._serve(lease)
        sim.now += 1
    sim.frontier.release(lease, sim.now)  # Its robots.txt has redirected elsewhere, and no answer comes.
    sim.run(requests=150)
    assert sim.state.tally()["queued"] < 60
