"""The files, as other people's tools read them."""

import csv
import io
import json
import sys

import duckdb
import networkx
import pandas
import pytest

from crawler.errors import CrawlError, UsageError
from crawler.export import filters, formats
from crawler.export.files import export
from crawler.export.pages import PageRecord, pages

READERS = {
    "csv": pandas.read_csv,
    "parquet": pandas.read_parquet,
    "jsonl": lambda path: pandas.read_json(path, lines=True),
}


@pytest.mark.parametrize("suffix", READERS)
def test_duckdb_and_pandas_read_each_format(view, tmp_path, suffix):
    path = tmp_path / f"pages.{suffix}"
    expected = list(pages(view))
    assert export(view, "pages", path).rows == len(expected)
    assert list(tmp_path.iterdir()) == [path]
    frame = READERS[suffix](path)
    assert (tuple(frame.columns), list(frame.url)) == (PageRecord._fields, [row.url for row in expected])
    found = duckdb.sql(f"SELECT url, status, truncated, title FROM '{path}'").fetchall()
    assert found == [(row.url, row.status, row.truncated, row.title) for row in expected]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_empty_export_has_its_columns(view, tmp_path, suffix):
    export(view, "pages", path := tmp_path / f"none.{suffix}", selection=filters.selection(statuses=[418]))
    frame = READERS[suffix](path)
    assert (tuple(frame.columns), len(frame)) == (PageRecord._fields, 0)


def test_networkx_reads_one_graph_from_a_table_and_from_graphml(view, tmp_path):
    export(view, "graph", tmp_path / "g.csv")
    export(view, "graph", tmp_path / "g.graphml")
    frame = pandas.read_csv(tmp_path / "g.csv")
    table = networkx.from_pandas_edgelist(frame, edge_attr=True, create_using=networkx.DiGraph)
    marked = networkx.read_graphml(tmp_path / "g.graphml")
    assert set(table) == set(marked)
    assert {edge for edge in table.edges(data="weight") if edge[2]} == set(marked.edges(data="weight"))
    assert marked.edges["a.test", "b.test"] == {"weight": 3, "nofollow": 1, "redirects": 1}
    assert marked.nodes["app.test"] == {"visited": True, "pages": 1}
    unvisited = {name for name, visited in marked.nodes(data="visited") if not visited}
    assert unvisited == set(frame[~frame.target_visited].target) == {"outside.test", "secret.test"}


def test_the_domain_graph_joins_a_domains_hosts(view):
    export(view, "graph", file := io.BytesIO(), level="domain", selection=filters.selection(hosts=["b.test"]))
    assert [(e["source"], e["target"]) for e in map(json.loads, file.getvalue().splitlines())] == [
        ("b.test", "a.test")
    ]


def written(writer, *cells):
    writer(file := io.BytesIO(), {"n": int, "cell": str}, [(-1, cell) for cell in cells])
    return file.getvalue()


def test_no_cell_is_a_formula():
    risky = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\n=1", '=A1,"x"']
    plain = ["a=b", 'say "hi", twice', "two\nlines"]
    rows = list(csv.reader(io.StringIO(written(formats.comma_separated, *risky, *plain).decode(), newline="")))
    assert rows[1:] == [["-1", cell] for cell in (*("'" + cell for cell in risky), *plain)]


@pytest.mark.parametrize(
    ("writer", "suffix"),
    [(formats.jsonl, "jsonl"), (formats.comma_separated, "csv"), (formats.parquet, "parquet")],
)
def test_any_text_can_be_written(tmp_path, writer, suffix):
    (path := tmp_path / f"odd.{suffix}").write_bytes(written(writer, "a\0b\ud800c\x1b", "é😀\u2028%s", None))
    found = duckdb.sql(f"SELECT cell FROM '{path}'").fetchall()
    assert found == [("a\ufffdb\ufffdc\ufffd",), ("é😀\u2028%s",), (None,)]


@pytest.mark.parametrize(
    ("what", "name", "how", "message"),
    [
        ("page", "out", {}, "no export called page"),
        ("links", "out.graphml", {}, "links cannot be written as graphml"),
        ("cdxj", "out", {"format": "csv"}, "it comes as cdxj"),
        ("text", "out.txt", {}, "cannot write a .txt file"),
        ("pages", "out.csv.gz", {}, "cannot write a .gz file"),
        ("pages", "out", {"unique": True}, "only text"),
        ("pages", "out", {"level": "domain"}, "only graph"),
        ("pages", "out.parquet", {}, r"needs pyarrow: run .* install .*pyarrow"),
        ("pages", "out", {"fields": {"a": "b"}}, "only text takes --field"),
        ("text", "out.md", {"markdown": True}, "--markdown -o FOLDER/"),
        ("text", "out", {"languages": ["english"]}, "expected a code"),
    ],
)
def test_a_refusal_leaves_the_old_file_alone(view, tmp_path, monkeypatch, what, name, how, message):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    (path := tmp_path / name).write_text("old")
    with pytest.raises(UsageError, match=message):
        export(view, what, path, **how)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_path_that_cannot_be_written_is_named(view, tmp_path):
    for path in (tmp_path, tmp_path / "no" / "file"):
        with pytest.raises(CrawlError, match=f"cannot write {path}: "):
            export(view, "pages", path)


@pytest.mark.parametrize(
    "typed",
    [
        {"hosts": ["a b"]},
        {"hosts": [""]},
        {"statuses": ["ok"]},
        {"types": ["html"]},
        {"since": "1/2/27"},
        {"since": "2027-01-02", "until": "2027-01-01"},
    ],
)
def test_a_bad_filter_is_named(typed):
    with pytest.raises(UsageError, match=f"^--{next(iter(typed))[:4]}"):
        filters.selection(**typed)


def test_the_command_is_quiet_when_its_reader_goes_away(crawled):
    process = crawled.start("export", "links", "--host", "b.test")
    process.stdout.close()
    assert process.stderr.read() == ""
    assert process.wait() == 1
