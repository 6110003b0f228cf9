import json
import time

import pytest

from crawler.content import metadata, tree
from crawler.content.metadata import Metadata


def read(html, url="https://gazette.example/post"):
    return metadata.of(tree.of(html.encode()), url)


def json_ld(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


@pytest.mark.parametrize(
    ("html", "headline"),
    [
        ("<title>Tides - a guide | Sea News</title><h1>Tides - a guide</h1>", "Tides - a guide"),
        ("<title>Gazette: home</title><h1 class=logo>Sea News</h1><h1>Tides<br>today</h1>", "Tides today"),
        ("<title>Spring tides - Sea News</title><h1>Sea News</h1><h2>Spring tides</h2>", "Spring tides"),
        ("<title>Gazette | Spring tides</title>", "Spring tides"),
        ("<title>Tides - why the sea goes out</title>", "Tides - why the sea goes out"),
        ("<h1>Tides<a href=#tides>¶</a></h1>", "Tides"),
        ("<title>Gazette</title>", None),
    ],
)
def test_the_headline_leaves_out_the_site(html, headline):
    assert read(html).headline == headline


def test_json_ld_references_are_followed():
    post = {"@type": "BlogPosting", "headline": "Tides", "datePublished": "2020-03-04T23:30:00-08:00"}
    post["author"] = [{"@id": "#a"}, {"name": "B. Writer"}]
    html = json_ld({"@graph": [post, {"@id": "#a", "name": "A. Writer"}]})
    assert read(html) == Metadata("Tides", "2020-03-04", "A. Writer; B. Writer")


@pytest.mark.parametrize(
    ("html", "published"),
    [
        ('<meta property="article:published_time" content="2020-03-04T10:00Z">', "2020-03-04"),
        ('<time class="published updated" datetime="2020-03-04"></time>', "2020-03-04"),
        ("<p class=date>March 4th, 2020</p>", "2020-03-04"),
        ("<p class=date>4. März 2020</p>", "2020-03-04"),
        ("<p class=date>03/04/2020</p>", None),
        ("<p>Last updated <time>2020-03-04</time>", None),
        ("<time>2020-02-30</time><time>1970-01-01</time>", None),
    ],
)
def test_published(html, published):
    assert read(html).published == published


def test_a_url_dates_a_post_but_not_an_archive():
    assert read("", "https://gazette.example/2020/03/04/tides/").published == "2020-03-04"
    assert read("", "https://gazette.example/2020/03/04/").published is None


@pytest.mark.parametrize(
    ("byline", "author"),
    [
        ("By A. Writer and B. Writer | 3 min", "A. Writer; B. Writer"),
        ("Posted by A. Writer on 4 March", "A. Writer"),
        ("A. Writer, Sales Director, Sea Works", "A. Writer"),
        ("https://social.example/writer", None),
        ("By Gazette", None),
        ("admin", None),
    ],
)
def test_author(byline, author):
    assert read(f"<p class=byline>{byline}</p>").author == author


@pytest.mark.parametrize(
    "opening", ["<div id=comments>", "<aside>", "<div class=related>", "<article><h2><a href=/b>Other</a></h2>"]
)
def test_what_belongs_to_something_else_is_ignored(opening):
    assert read(f"<h1>Tides</h1>{opening}<time>2020-03-04</time><a rel=author>A. Reader</a>") == Metadata(
        "Tides"
    )


def test_a_wrapper_named_for_its_sidebar_is_not_one():
    assert read("<div class=sidebar-wrap><h1>Tides</h1><a rel=author>A. Writer</a>").author == "A. Writer"


@pytest.mark.parametrize(
    "html",
    [
        "<div class='author date'>1 " * 20_000,
        "<time>" + "1 " * 200_000,
        "<script type=application/ld+json>" + "[" * 100_000,
        json_ld({"@type": "Article", "author": [{"@id": []}, 1, None], "datePublished": {}}),
        json_ld([{"@type": "WebSite", "name": [{"name": ["- " * 20] * 10}] * 50}] * 50),
    ],
    ids=["nested", "long", "deep", "mistyped", "wide"],
)
def test_hostile_pages_are_cheap(html):
    page = tree.of(html.encode())
    start = time.process_time()
    assert metadata.of(page, "http://[") == Metadata()
    assert time.process_time() - start < 2
