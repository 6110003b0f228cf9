import random
import re
from collections import Counter
from contextlib import closing

import pytest
from selectolax.lexbor import LexborHTMLParser

from crawler.errors import CrawlError
from crawler.extract.seeds import parse
from crawler.policy.exclusions import Entry, Exclusions
from crawler.report import page as report
from crawler.report import ring, sample, timeline
from crawler.run.prepare import prepared
from crawler.run.shards import opened
from crawler.store.folder import Folder
from tests.support.crawls import Crawl
from tests.support.web import Reply, Web, page, tree

HOSTILE = "/'onclick='alert(1)&lt;b&gt;"


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    home = tmp_path_factory.mktemp("report")
    with closing(Web(home)) as web, closing(Crawl(home, web)) as crawl:
        web.names["b.test"] = ["127.0.0.2"]
        web.sites["a.test"] = {
            "/": page(
                "/gone", HOSTILE, web.url("dead.a.test"), web.url("b.test"), *(f"/{n}" for n in range(4))
            ),
            **{f"/{n}": page("/gone", "javascript:alert(1)", "http://far.test/") for n in range(4)},
        }
        web.sites["b.test"] = tree(30) | {"/29": page("/lost", web.url("a.test"))}
        web.sites["c.test"] = {"/": Reply(type="<img src=x onerror=alert(1)>/x")}
        crawl.fast("--workers", 2, *map(web.url, web.sites))
        yield crawl


@pytest.fixture(scope="module")
def document(crawl):
    assert crawl("report").stdout == ""
    return LexborHTMLParser((crawl.home / "report.html").read_text())


def rows(document, table):
    cells = (row.css("td") for row in document.css(f"table.{table} tbody tr"))
    return [[re.sub(r":\d+", "", " ".join(cell.text(separator=" ").split())) for cell in row] for row in cells]


def test_it_counts_hosts_and_outcomes_and_says_how_each_seed_fared(document):
    assert rows(document, "hosts")[:2] == [["b.test", "30", "0", "1"], ["a.test", "5", "0", "2"]]
    assert rows(document, "outcomes")[0] == ["fetched", "", "35"]
    assert [row[1:3] for row in rows(document, "seeds")] == [
        ["gave nothing", "0"],
        ["done", "30"],
        ["done", "5"],
    ]
    assert document.css_first("h1 .tag").text() == "Finished, with failures"


def test_broken_links_come_with_the_pages_that_hold_them(document):
    broken = {link: (failure, holders) for link, failure, holders in rows(document, "broken")}
    assert next(iter(broken)) == "http://a.test/gone" and len(broken) == 4
    assert broken["http://a.test/gone"][1].endswith("and 2 more pages")
    assert broken["http://b.test/lost"] == ("http_error HTTP 404", "http://b.test/29")
    assert broken["http://dead.a.test/"] == ("host_not_found no such name in DNS", "http://a.test/")


def test_the_graph_has_links_that_leave_the_scope(document):
    assert {title.text() for title in document.css(".ring title")} == {
        "a.test: 1 link in, 6 out",
        "b.test: 1 link in, 1 out",
        "dead.a.test: 1 link in, 0 out",
        "far.test: 4 links in, 0 out",
    }


def test_it_loads_nothing_and_text_from_the_web_stays_text(document):
    assert "<img src=x onerror=alert(1)>" in document.text() and "'onclick='alert(1)" in document.text()
    assert not document.css("script, img, iframe, b, [src], [onclick]") and "url(" not in document.html
    assert all(link.attributes["href"].startswith("http://") for link in document.css("a"))


@pytest.mark.parametrize("name", ["b.test", "127.0.0.2/32"])
def test_an_excluded_host_is_named_nowhere(crawl, name):
    with crawl.view() as view:
        html = report.html(view._replace(exclusions=Exclusions([Entry(name)])))
    assert "b.test" not in html and "far.test" in html


def test_it_says_what_it_sampled_or_cut(crawl, document, monkeypatch):
    monkeypatch.setattr(report, "_MOST_REQUESTS", 12)
    monkeypatch.setattr(report, "_MOST_ROWS", 1)
    with crawl.view() as view:
        html = report.html(view)
    for notice in (
        "one request in",
        "Links were read from",
        "1 of 3 are listed",
        "1 of 3 hosts",
        "this lists 1",
    ):
        assert notice in html and notice not in document.html


def test_a_crawl_that_has_not_begun_has_a_report_and_a_bad_path_is_named(tmp_path):
    with prepared(Folder(tmp_path), [], [parse("a.test")], print), opened(Folder(tmp_path)) as view:
        assert "No request has been made" in report.html(view)
        with pytest.raises(CrawlError, match=r"cannot write .*nowhere"):
            report.write(view, tmp_path / "nowhere" / "report.html")


def test_any_timeline_stays_in_its_box_and_ends_at_the_true_total():
    chance = random.Random(2)
    for _ in range(100):
        span, one_in = chance.choice([0, 5, 1e4, 1e7]), chance.choice([1, 7, 5000])
        outcomes = ["fetched", *chance.choices(["fetched", "robots", "timed_out"], k=chance.randrange(200))]
        requests = [
            sample.Request(1.8e9 + chance.uniform(0, span), each, "", 0, None, 0, 0) for each in outcomes
        ]
        pages = outcomes.count("fetched") * one_in + chance.randrange(one_in)
        chart = timeline.timeline(requests, one_in, pages)
        assert chart.line[-1] == (100, pytest.approx(100 - 100 * pages / chart.levels[-1], abs=0.01))
        assert chart.levels[-2] < pages <= chart.levels[-1] and max(map(sum, chart.bars)) < 100.2


def test_any_ring_is_bounded_and_counts_what_it_leaves_out():
    chance = random.Random(3)
    for size in (2, 10, 60, 3000):
        edges = Counter(tuple(f"h{n}.test" for n in chance.sample(range(size), 2)) for _ in range(3 * size))
        drawn = ring.ring(edges)
        assert (drawn.hosts, drawn.pairs) == (len({host for pair in edges for host in pair}), len(edges))
        assert (
            len(drawn.nodes) <= 48 and 0 < sum(len(node.chords) for node in drawn.nodes) == drawn.chords <= 300
        )
