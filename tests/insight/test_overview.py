import json
import random
from contextlib import closing

import pytest

from crawler.cli.status import lines
from crawler.extract.seeds import parse
from crawler.insight.activity import Activity, Signs, judge
from crawler.insight.overview import overview
from crawler.insight.status import status
from crawler.run.prepare import prepared
from crawler.run.shards import opened
from crawler.store import database
from crawler.store.folder import Folder
from crawler.store.heartbeat import STUCK_AFTER, Heartbeat
from crawler.store.meta import Meta
from tests.support.crawls import Crawl, wait_until
from tests.support.web import Reply, Web, moved, page, text, tree

NOW = 10_000.0
RESTING = Signs(0, Heartbeat(NOW - 9, False, False))
BUSY = Signs(0, Heartbeat(NOW - 1, True, False))
FROZEN = Signs(0, Heartbeat(NOW - STUCK_AFTER - 1, False, True))


@pytest.mark.parametrize(
    ("shards", "nothing_due", "expected"),
    [
        ([RESTING], True, Activity.WAITING),
        ([RESTING], False, Activity.FETCHING),
        ([RESTING, BUSY], True, Activity.FETCHING),
        ([BUSY, FROZEN], True, Activity.STUCK),
        ([BUSY, Signs(0, Heartbeat(NOW, False, True))], True, Activity.NETWORK_DOWN),
        ([Signs(0, None)], True, Activity.STARTING),
        ([BUSY, Signs(NOW - 1, None)], True, Activity.FETCHING),
        ([BUSY, Signs(0, None)], True, Activity.STUCK),
    ],
)
def test_activity(shards, nothing_due, expected):
    assert judge(shards, NOW, nothing_due=nothing_due) == expected


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    """A running crawl that has done all it can for the next hour."""
    home = tmp_path_factory.mktemp("waiting")
    with closing(Web(home)) as web, closing(Crawl(home, web)) as crawl:
        web.sites = {
            "done.test": tree(4),
            "deep.test": tree(20),
            "old.test": {"/": moved(web.url("done.test"))},
            "busy.test": {"/": page("/a", "/b"), "/a": Reply(status=429, headers={"Retry-After": 3600})},
            "calm.test": {"/robots.txt": text("User-agent: *\nCrawl-delay: 900")},
            "shut.test": lambda hit: Reply(status=403),
            "gone.test": {"/robots.txt": text("User-agent: *\nCrawl-delay: 200000")},
        }
        crawl.start("--delay", 0, "--max-depth", 2, "--workers", 2, *map(web.url, web.sites))

        def settled():
            with crawl.view() as view:
                seen = overview(view)
            return seen.status.outcomes["fetched"] == 18 and seen.activity == "waiting" and seen.status.parked

        wait_until(lambda: web.hits("busy.test", "/a") and settled())
        yield crawl, web


def test_a_crawl_that_waits_out_an_hour_says_for_whom_and_how_each_seed_fares(waiting):
    crawl, web = waiting
    with crawl.view() as view:
        seen = overview(view)
        words = "\n".join(lines(seen, view))
    data = json.loads(json.dumps(seen.as_json()))
    assert (data["state"], data["activity"]) == ("running", "waiting")
    assert {row["seed"]: (row["state"], row["pages"]) for row in data["coverage"]} == {
        web.url("done.test"): ("done", 4),
        web.url("old.test"): ("done", 4),
        web.url("deep.test"): ("held by a limit", 13),
        web.url("busy.test"): ("unfinished", 1),
        web.url("calm.test"): ("unfinished", 0),
        web.url("shut.test"): ("gave nothing", 0),
        web.url("gone.test"): ("parked", 0),
    }
    assert [(row["host"], round(row["gap"]), row["why"]) for row in data["slow"]] == [
        ("busy.test", 3600, "it asked us to wait"),
        ("calm.test", 900, "its Crawl-delay"),
    ]
    assert [row["host"] for row in data["refusing"]] == ["shut.test"]
    assert data["seconds_left"] > 800 and data["pages_per_second"] > 0
    disk = data["disk"]
    assert disk["used"] > data["archive_bytes"] > 0
    assert disk["seconds_left"] == pytest.approx(disk["free"] / disk["bytes_per_day"] * 86400, rel=0.01)
    for phrase in (
        "Next request in 15 min, to calm.test",
        "Refusing us: 1 host",
        "http_error (HTTP 403)",
        "(counts for all of done.test)",
    ):
        assert phrase in words


def test_a_heartbeat_that_has_stopped_is_stuck_until_another_run_opens_the_state(tmp_path):
    folder = Folder(tmp_path)
    with (
        prepared(folder, [], [parse("a.test")], print),
        closing(database.open_for_writing(folder.database(0, 1))) as db,
    ):
        Meta(db).set("heartbeat", Heartbeat(NOW, False, False))
        with opened(folder) as view:
            assert overview(view).activity == Activity.STARTING
            Meta(db).set("opened", NOW - 1)
            assert next(lines(overview(view), view)).startswith("Stuck: no sign of life")
    with opened(folder) as view:
        assert overview(view).activity is None


@pytest.mark.parametrize("seed", ["https://site{}.test/", "https://one.test/{}"])
def test_a_sample_of_the_seeds_estimates_them_all_and_says_so(tmp_path, seed):
    folder, chance = Folder(tmp_path), random.Random(5)
    with prepared(folder, [], (parse(seed.format(n)) for n in range(3000)), print):
        pass
    with closing(database.open_for_writing(folder.database(0, 1))) as db:
        dead = json.dumps(chance.sample(range(1, 3001), 900))
        db.execute(
            "UPDATE urls SET outcome = 'http_error' WHERE id IN (SELECT value FROM json_each(?))", (dead,)
        )
    with opened(folder) as view:
        exact, rough = status(view).seeds, status(view, sample=500).seeds
        assert len(overview(view).coverage) == 1000
    assert (exact.total, exact.gave_nothing, exact.sampled) == (3000, 900, None)
    assert rough.total == 3000 and 400 < rough.sampled < 600 and 700 < rough.gave_nothing < 1100
