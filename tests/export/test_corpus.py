"""The text export and `Crawl.extract`, through the command and from Python."""

import json
import os
import random
import sys
import threading
import time
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pandas
import pytest
import yaml

from crawler import CrawlError, UsageError
from crawler.content import furniture
from crawler.export import folder
from crawler.export.account import Account
from crawler.export.filters import selection
from crawler.export.furniture import learnt
from crawler.export.pages import pages
from tests.export.conftest import PROSE
from tests.support.crawls import Crawl
from tests.support.web import Reply, Web, page

WORDS = sorted({*PROSE.lower().replace(",", "").replace(".", "").split()})
BOMB = "<p>" + "".join(f"<b id={n}>" for n in range(400)) + "<p>x" * 300_000  # Each `p` reopens many a `b`.
ODD_TITLE = "a: \"b\" --- #c 'd' \\ 😀"
PDF = b"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 49>> stream
BT /F 12 Tf 50 700 Td (A paper about oaks.) Tj ET
endstream endobj
trailer <</Root 1 0 R>>"""


def prose(seed):
    chance = random.Random(seed)
    return " ".join(" ".join(chance.choices(WORDS, k=12)).capitalize() + "." for _ in range(25))


def article(title, words, head=""):
    return Reply(f"<title>{title}</title>{head}<article><h1>{title}</h1><p>{words}</p></article>")


def sites(url):
    a = {
        "/oaks-in-winter": article("Oaks in winter", prose(1)),
        "/re": article("Repost: Oaks in winter", prose(1)),
        "/elms": article("Elms", prose(2) + " This story was first published by our partners."),
        "/elms?print": article("Elms", prose(2) + " This story was first published by our partners."),
        "/ash": article("Ash", prose(3), "<link rel=canonical href=/trees/ash>"),
        "/trees/ash": article("Ash", prose(3)),
        "/monday": article(
            "Meeting", "The monthly meeting of the society of friends of the oak has moved to Monday."
        ),
        "/friday": article(
            "Meeting", "The monthly meeting of the society of friends of the oak has moved to Friday."
        ),
        "/shop": article(ODD_TITLE, f"{prose(4)} <b>Buy</b> <a class=more href=x>it</a>", "<base href=/base/>"),
        "/paper.pdf": Reply(PDF, type="application/pdf"),
    }
    b = {"/the-elms": article("Elms", prose(2), "<link rel=canonical href=/the-elms>")}
    return {"a.test": a | {"/": page(*a, body="Trees")}, "b.test": b | {"/": page(*b, body="More trees")}}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    home = tmp_path_factory.mktemp("corpus")
    with closing(Web(home)) as web, closing(Crawl(home, web)) as crawl:
        web.sites = sites(web.url)
        crawl.fast("--profile", "corpus", *map(web.url, web.sites))
        yield crawl


def target(url):
    return url and "/" + url.split("/", 3)[3]


COPIES = {"/re": "/oaks-in-winter", "/elms": "/the-elms", "/elms?print": "/the-elms", "/ash": "/trees/ash"}


def test_duplicates_name_their_original_and_can_be_dropped(corpus):
    every = {target(row["url"]): target(row["duplicate_of"]) for row in corpus.export("text")}
    assert {copy: original for copy, original in every.items() if original} == COPIES
    distinct = {target(row["url"]) for row in corpus.export("text", "--distinct", "--markdown")}
    assert distinct == every.keys() - COPIES.keys() >= {"/monday", "/friday"}
    exact = every.keys() - {target(row.url) for row in corpus.api.text(unique=True)}
    assert exact - {"/re"} == {"/elms?print", "/ash"}  # The repost differs only in its headline.


def test_no_page_is_dropped_for_one_that_is_filtered_out(corpus):
    assert "/elms" in {target(row.url) for row in corpus.api.text(distinct=True, hosts=["a.test"])}


def test_content_and_language_choose_rows(corpus):
    rows = list(corpus.api.text())
    expected = [row.url for row in rows if row.page_type == "content" and row.detected_language == "en"]
    assert [row["url"] for row in corpus.export("text", "--content", "--language", "ko,EN")] == expected != []
    said = corpus("export", "text", "--language", "ko")
    assert not said.stdout and "another language" in said.stderr


def test_a_pdf_has_text_or_else_advice(corpus, tmp_path, monkeypatch, caplog):
    (row,) = corpus.api.text(types=["application/pdf"])
    assert (row.text, row.page_type) == ("A paper about oaks.", "content")
    (tmp_path / "pypdfium2.py").write_text("raise ImportError")
    monkeypatch.syspath_prepend(tmp_path)
    assert len(list(corpus.api.text(hosts=["a.test"]))) == 10
    assert "PDFs need pypdfium2: run `" in caplog.text


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
def test_fields_are_columns_of_strings(corpus, tmp_path, suffix):
    fields = ["--field", "sold_at=p > b", "--field", "link=a[class=more]@href"]
    corpus("export", "text", *fields, "-o", path := tmp_path / f"out.{suffix}")
    lines = lambda path: pandas.read_json(path, lines=True)  # noqa: E731
    frame = {"parquet": pandas.read_parquet, "csv": pandas.read_csv, "jsonl": lines}[suffix](path)
    (found,) = frame.dropna(subset="link").itertuples()
    assert (found.sold_at, found.link) == ("Buy", found.url.replace("/shop", "/base/x"))


@pytest.mark.parametrize("field", ["a=p[", "a=", "a=@href", "URL=p", "a b=p", "class=p", "p", "twice=p"])
def test_a_bad_field_is_refused_before_anything_is_written(corpus, field):
    said = corpus("export", "text", "--format", "csv", "--field", "twice=b", "--field", field, code=2)
    assert not said.stdout and said.stderr.startswith("crawl: --field")


def test_a_folder_has_a_file_for_each_row(corpus, tmp_path):
    corpus("export", "text", "--markdown", "--field", "no=title", "-o", f"{tmp_path}/out/")
    rows = {row.url: row._asdict() for row in corpus.api.text(markdown=True, fields={"no": "title"})}
    written = {}
    for path in (tmp_path / "out").glob("*/*"):
        front, text = path.read_bytes().decode().removeprefix("---\n").split("\n---\n\n", 1)
        cells = yaml.safe_load(front)
        written[cells["url"]] = cells | {"text": text[:-1]}
    assert written == rows
    assert any(row["no"] == ODD_TITLE and "**Buy**" in row["text"] for row in rows.values())
    assert "--markdown" in corpus("export", "text", "-o", tmp_path, code=2).stderr


def test_file_names_are_short_distinct_and_inside():
    targets = [
        "/",
        "/a",
        "/A",
        "/a/",
        "/a.md/b",
        "/../..",
        "/%2e%2e%2f%2e%2e",
        "/%00",
        "/?a",
        "/" + "%E6%97%A5" * 999,
    ]
    names = [folder.name_of(origin + each) for each in targets for origin in ("http://..", "https://[::1]:8")]
    assert len({str(name).lower() for name in names}) == len(names)
    for name in names:
        assert len(name.parts) == 2 and all(
            part[0] not in "./-" and len(part.encode()) < 200 for part in name.parts
        )


def test_no_link_in_the_folder_is_followed(tmp_path):
    name, columns, rows = folder.name_of("http://a.test/"), {"url": str, "text": str}, [("http://a.test/", "T")]
    (outside := tmp_path / "outside").mkdir()
    (tmp_path / name.parent).symlink_to(outside)
    with pytest.raises(CrawlError, match="it is a link"):
        folder.write(tmp_path, columns, rows)
    (tmp_path / name.parent).unlink()
    (tmp_path / name.parent).mkdir()
    (tmp_path / name).symlink_to(outside / "file")
    folder.write(tmp_path, columns, rows)
    assert not any(outside.iterdir())


def test_the_sample_of_a_site_does_not_depend_on_the_filters(corpus, monkeypatch):
    class Numbering:
        """In place of the parsers: a page's only block is its URL."""

        def read_each(self, reader_of, sample, account):
            return ((each, frozenset({each.url})) for each in sample)

    monkeypatch.setattr(furniture, "SAMPLE", 5)
    monkeypatch.setattr(furniture, "of", lambda samples: frozenset().union(*samples))
    with corpus.view() as view:
        ours = [each for each in pages(view, outcomes=["fetched"]) if each.content_type == "text/html"]
        last = max((each for each in ours if each.host == "a.test"), key=lambda each: each.fetched_at)
        with learnt(view, selection(), Account(), Numbering()) as whole:
            assert {each.host: len(whole(each)) for each in ours} == {"a.test": 5, "b.test": 0}
            with learnt(view, selection(since=last.fetched_at[:22]), Account(), Numbering()) as part:
                assert part(last) == whole(last)


def test_a_wacz_lists_every_pdf_with_what_text_it_has(crawl, web):
    files = {"/good.pdf": PDF, "/bad.pdf": b"%PDF-1.4\nnothing"}
    web.sites["a.test"] = {target: Reply(body, type="application/pdf") for target, body in files.items()}
    crawl.fast("--profile", "corpus", *(web.url("a.test", target) for target in files))
    crawl("export", "wacz", "-o", "all.wacz")
    with ZipFile(crawl.home / "all.wacz") as file:
        listed = map(json.loads, file.read("pages/pages.jsonl").splitlines()[1:])
    [good] = crawl.api.text()
    assert good.text and {each["url"]: each["text"] for each in listed} == {
        good.url: good.text,
        web.url("a.test", "/bad.pdf"): "",
    }


def test_hostile_documents_cost_only_their_own_rows(crawl, web):
    site = {f"/bomb{n}": page(body=f"Bomb {n}{BOMB}") for n in range(3)}
    site |= {"/bad.pdf": Reply(b"%PDF-1.4\nnothing", type="application/pdf")}
    site |= {f"/{n}": article(n, prose(n)) for n in range(3)}
    web.sites["a.test"] = site | {"/": page(*site)}
    crawl.fast("--profile", "corpus", web.url("a.test"))
    account = crawl.api.export("text", os.devnull)
    assert (account.rows, account.streamed, account.unreadable) == (7, 3, 1)


def test_extract_runs_a_lambda_on_every_core_in_order(corpus, capfd):
    found = list(corpus.api.extract(lambda page: print("seen") or (page.url, page.body, os.getpid())))
    assert [each[:2] for each in found] == [(page.url, page.body) for page in corpus.api.pages()]
    assert len({each[2] for each in found}) >= min(2, len(os.sched_getaffinity(0)))
    assert capfd.readouterr() == ("", "seen\n" * len(found))


def test_extract_lets_a_function_take_time_and_memory(corpus):
    def heavy(page):
        while time.process_time() < 3:
            pass
        return len(bytes(1 << 30))

    assert list(corpus.api.extract(heavy, types=["application/pdf"])) == [1 << 30]


@pytest.mark.parametrize(
    ("fail", "message"),
    [
        (lambda: 1 / 0, rf"/shop:\nTraceback.*{Path(__file__).name}.*ZeroDivisionError"),
        (lambda: sys.exit(3), "/shop:.*SystemExit"),
        (lambda: threading.Lock(), "/shop:.*cannot pickle"),
        (lambda: os.write(1, b"noise") and os._exit(1), r"ended its process on \S+/shop"),
    ],
)
def test_extract_shows_an_error_with_its_page(corpus, fail, message):
    with pytest.raises(CrawlError, match="(?s)" + message):
        list(corpus.api.extract(lambda page: page.url.endswith("/shop") and fail()))


def test_extract_refuses_what_it_cannot_send(corpus):
    lock = threading.Lock()
    with pytest.raises(UsageError, match="cannot be sent"):
        list(corpus.api.extract(lambda page: lock))
