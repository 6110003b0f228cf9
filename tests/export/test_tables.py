"""The rows of each export, from a real crawl."""

import gzip
import json
import shutil
import threading
from collections import Counter

import pytest

from crawler.export import filters
from crawler.export.account import Account
from crawler.export.cdxj import cdxj, surt
from crawler.export.graph import graph
from crawler.export.links import by_page, links
from crawler.export.log import log
from crawler.export.pages import finished_by, pages
from crawler.export.seeds import seeds
from crawler.export.text import text
from crawler.policy.exclusions import Entry, Exclusions
from crawler.run.shards import opened
from crawler.store.folder import Folder
from tests.export.conftest import PROSE
from tests.support.web import page

B = filters.selection(hosts=["b.test"])


def test_text_is_the_main_text_once(view, url):
    account = Account()
    found = {row.url: row.text for row in text(view, account=account, unique=True)}
    assert found[url("a.test", "/oak")] == PROSE.strip()
    assert found[url("a.test", "/latin")].split() == ["Café", "Chêne"]
    assert found[url("a.test", "/bomb")].startswith("Before the bomb")
    assert not found.keys() & {url("a.test", "/copy"), url("a.test", "/hidden"), url("a.test", "/gone")}
    assert len(set(found.values())) == len(found)
    assert (account.textless, account.complete) == (1, True)
    assert len(found) + account.duplicates + account.textless == 14
    assert account.done == account.total > 0


def test_links_have_anchors_and_include_a_noindex_pages(view, url):
    found = list(links(view))
    home, other = url("a.test"), url("b.test")
    assert {
        (home, other, "B, twice", False),
        (home, other, "=1+1", True),
        (url("a.test", "/hidden"), "http://secret.test/", "link", False),
        (url("a.test", "/latin"), url("a.test", "/oak"), "Chêne", False),
    } <= set(found)
    assert [link.anchor[:12] for link in found if link.source == url("a.test", "/bomb")] == ["Never closed"]
    assert len([link for link in found if link.source == home]) == 16  # All but "#top".


def test_seeds_say_where_they_led_and_why_they_gave_no_text(view, url):
    found = {row.host: row for row in seeds(view)}
    assert {host: row.reason for host, row in found.items() if row.reason} == {
        "app.test": "needs_rendering",
        "barred.test": "robots_txt",
        "dead.test": "dead",
        "refusing.test": "refused",
        "www.a.test": "duplicate",
    }
    assert len(found) == 9
    assert view.shard_of("former.test") is not view.shard_of("newer.test")
    former, www = found["former.test"], found["www.a.test"]
    assert (former.led_to, former.moved, former.fetched) == (url("newer.test"), True, 2)
    assert (www.site, www.same_as, www.moved) == ("a.test", url("a.test"), False)
    assert (found["a.test"].fetched, found["a.test"].skipped) == (9, 1)


def test_reservations_are_recorded_and_filtered(view, url):
    reserved = {row.url: row.reserved for row in pages(view) if row.reserved}
    assert reserved == {
        url("a.test", "/meta"): "noai tdm",
        url("a.test", "/header"): "ai-input=no noimageai",
        url("a.test", "/open/x"): "ai-train=no",
    }
    free = {row.url for row in pages(view, filters.selection(unreserved=True))}
    assert {row.url for row in pages(view)} - free == reserved.keys()


def test_the_log_has_every_request_that_the_server_saw(view, url, crawled):
    found = [row for row in log(view) if row.address]
    assert Counter(row.url for row in found) == Counter(url(hit.host, hit.target) for hit in crawled.hits())
    assert {row.url: row.retry_after for row in found if row.retry_after is not None} == {
        url("a.test", "/gone"): 0
    }


def test_filters(view, url):
    def chosen(table=pages, **typed):
        return {row.url for row in table(view, filters.selection(**typed))}

    assert chosen(hosts=[" HTTP://A.test/x "], statuses=["3xx"]) == {url("a.test", "/old"), url("www.a.test")}
    assert chosen(hosts=["p.test"]) == set()  # app.test is no subdomain of it.
    assert chosen(hosts=["test"]) == chosen()
    assert chosen(log, statuses=["403, 418"]) == {url("refusing.test")}
    assert chosen(types=["text/plain"]) == {url("a.test", "/notes.txt")}
    assert (
        chosen(types=["text/*"]) == chosen(since="2000-01-01") == chosen(statuses=["2xx,3xx,4xx"]) != chosen()
    )
    first, *_, last = sorted(row.started_at for row in log(view))
    assert chosen(log, since=first[:10], until=last[:10]) == chosen(log)
    assert chosen(log, until=first) == set()


def test_the_index_is_sorted_and_points_at_each_response(view, crawled):
    entries = list(cdxj(view))
    lines = [" ".join(entry) for entry in entries]
    assert lines == sorted(lines)
    fields = [json.loads(entry.fields) for entry in entries]
    assert sorted(f["url"] for f in fields) == sorted(r.url for r in crawled.records() if r.type == "response")
    for f in fields:
        member = (crawled.folder / f["filename"]).read_bytes()[int(f["offset"]) :][: int(f["length"])]
        assert f"WARC-Target-URI: {f['url']}\r\n".encode() in gzip.decompress(member)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.example.org/", "org,example)/"),
        ("http://www2.a.example.org:8080/A//b/?z=1&a=%41", "org,example,a:8080)/a/b?a=a&z=1"),
        ("http://example.org/%7Ea%20b%2520%C3%A9?", "org,example)/~a%20b%20%c3%a9"),
    ],
)
def test_keys(url, key):
    assert surt(url) == key


def test_an_excluded_host_is_nowhere(view):
    view = view._replace(exclusions=Exclusions([Entry("a.test"), Entry("newer.test"), Entry("b.test", gap=5)]))
    for table in (pages, text, seeds, links, graph, log, cdxj):
        written = repr(list(table(view)))
        assert "a.test" not in written and "newer.test" not in written, table
        assert "b.test" in written or table is links


def test_an_excluded_seed_is_not_named_by_the_pages_that_it_led_to(view):
    view = view._replace(exclusions=Exclusions([Entry("former.test")]))
    for table in (pages, text):
        assert {row.seed for row in table(view) if row.host == "newer.test"} == {None}
    for table in (pages, text, seeds, links, graph, log, cdxj):
        assert "former.test" not in repr(list(table(view))), table


def test_an_excluded_range_covers_the_hosts_that_were_reached_in_it(view):
    view = view._replace(exclusions=Exclusions([Entry("127.0.0.0/24")]))
    assert {row.host for row in pages(view)} == {"dead.test"}


def test_a_moved_or_damaged_archive_is_counted(crawled, tmp_path):
    shutil.copytree(crawled.folder, tmp_path / "copy")
    moved, damaged = (tmp_path / "copy").rglob("*.warc.gz")
    moved.unlink()
    damaged.write_bytes(damaged.read_bytes()[:100])
    with crawled.view() as view:
        archived = len([row for row in log(view) if row.warc_file])
    for table, lost in ((links, 15), (cdxj, archived)):
        with opened(Folder(tmp_path / "copy")) as view:
            assert list(table(view, account=(account := Account()))) == []
        assert account.moved_away and account.unreadable and not account.complete
        assert account.moved_away + account.unreadable == lost


def test_links_need_no_bodies_but_text_says_that_it_does(crawl, web):
    web.sites["a.test"] = {"/": page("/x", "http://outside.test/", "#top")}
    crawl.fast(web.url("a.test"), "--set", "store.bodies=false")
    with crawl.view() as view:
        assert [link[1:] for link in links(view)] == [
            (web.url("a.test", "/x"), "link", False),
            ("http://outside.test/", "link", False),
        ]
        assert all("robots.txt" in entry.key for entry in cdxj(view))
    said = crawl("export", "text", code=1)
    assert (said.stdout, said.stderr) == (
        "",
        "Incomplete: no body was kept for 1 page, since store.bodies was false.\n",
    )


def test_a_range_of_requests_gives_the_pages_that_it_settled(view):
    followed = [
        row for shard in view.shards for n in range(0, 99, 3) for row in finished_by(view, shard, n, n + 3)
    ]
    assert Counter(followed) == Counter(row for row in pages(view) if row.fetched_at)


async def test_it_can_be_used_within_an_event_loop_and_stopped_early(view):
    threads = threading.active_count()
    assert [row.text[:7] for row in text(view, B)].count("The oak")
    found = by_page(view, B)
    assert next(found)[0].host == "b.test"
    found.close()
    assert threading.active_count() == threads
