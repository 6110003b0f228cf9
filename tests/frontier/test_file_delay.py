"""The gaps before files, on a made-up clock."""

from itertools import pairwise

import pytest

from crawler.policy import urls
from crawler.store.folder import Folder
from crawler.store.store import Store
from tests.support.simulation import Simulation
from tests.support.web import Reply, page, text

SETTINGS = ("scope.requisites=true", "politeness.file_delay=4s")


@pytest.fixture
def sim(tmp_path):
    with Store.open(Folder(tmp_path)) as store:
        site = {"/": page("/2", body="<img src=a.png><img src=b.png>"), "/2": page()}
        sim = Simulation(store, lambda url: site.get(urls.split(url)[1], Reply(status=404)))
        sim.site = site
        sim.restart(*SETTINGS)
        sim.seed("http://a.test/")
        yield sim


def gaps(sim):
    times = [sim.times(target)[0] for target in ("/", "/a.png", "/b.png", "/2")]
    return [round(later - earlier) for earlier, later in pairwise(times)]


@pytest.mark.parametrize("restarts_after", [2, 3, 4, 99])
def test_files_go_within_the_gap_between_pages(sim, restarts_after):
    sim.run(requests=restarts_after)
    sim.store.sites.flush()
    sim.restart(*SETTINGS)
    sim.run()
    assert gaps(sim) == [4, 4, 32]


def test_the_time_left_counts_files_at_their_own_gap(sim):
    while not sim.times("/"):
        sim.run(requests=len(sim.log) + 1)
    sim.store.urls.flush()
    foreseen = sim.now + sim.frontier.outlook(sim.now).longest_queue
    sim.run()
    assert foreseen == pytest.approx(sim.log[-1][0], abs=1)


def test_a_crawl_delay_binds_files(sim):
    sim.site["/robots.txt"] = text("User-agent: *\nCrawl-delay: 10")
    sim.run()
    assert gaps(sim) == [10, 10, 10]


def test_retry_after_binds_files(sim):
    sim.site["/a.png"] = Reply(status=429, headers={"Retry-After": 300})
    sim.run()
    assert gaps(sim)[1] >= 300


def test_files_do_not_wait_on_disk_for_a_long_gap_between_pages(sim):
    sim.restart(*SETTINGS, "politeness.default_delay=1h")
    sim.run()
    assert gaps(sim) == [4, 4, 3592]
