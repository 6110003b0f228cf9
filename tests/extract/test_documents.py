import random

import pytest

from crawler.extract import markup
from crawler.extract.documents import read
from crawler.extract.options import Job, Options
from crawler.extract.seen import Seen
from crawler.policy import urls
from crawler.sandbox.tasks import Mode

OPTIONS = Options(["amblebot"], ["text/html"], 10**6, True, False)


def links(html, url="http://a.test/dir/page", *, seen=None, streaming=False, content_type="text/html"):
    job = Job(url, content_type=content_type)
    body = html.encode() if isinstance(html, str) else html
    document = read(job, body, OPTIONS, seen or Seen(10), Mode(streaming))
    return {url for batch in document.outlinks for url in batch.urls.split("\n")}


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    ("html", "targets"),
    [
        (
            "<A HREF=a></A><map><area href=b></map><iframe src=c></iframe><img src=no><script src=no></script>",
            "a b c",
        ),
        ("<frameset><frame src=a></frameset>", "a"),
        ("<link rel=next href=a><link rel=Canonical href=b><link rel='alternate stylesheet' href=no>", "a b"),
        ("<link rel=alternate type=application/pdf href=no><link rel=alternate hreflang=sv href=a>", "a"),
        ("<a href=a></a><base target=x><base href=sub/><base href=/no/><a href=#top></a>", "sub/a sub/"),
        ("<meta http-equiv=Refresh content=\"9; URL='a'\"><meta http-equiv=refresh content=30>", "a"),
        ("<a href=no rel='noopener nofollow'></a><a href=a rel=nofollow></a><a href=a rel=me></a>", "a"),
        ("<a href=no></a><noscript><img src=x></noscript><meta name=ROBOTS content='index,NoFollow'>", ""),
        ("<!-- <a href=no> --><script>'<a href=no>'</script><a name=x></a><a href='javascript:no'></a>", ""),
        ("<a href=a></a><meta<META", "a"),
        ("", ""),
    ],
)
def test_both_parsers_find_the_same_links(html, targets, streaming):
    assert links(html, streaming=streaming) == {"http://a.test/dir/" + target for target in targets.split()}


def test_the_pages_encoding_is_used():
    html = "<meta charset=koi8-r><a href='/д?д'></a>".encode("koi8-r")
    assert links(html) == {"http://a.test/%D0%B4?%C4"}


def test_skipping_links_that_were_seen_never_loses_one():
    chance = random.Random(7)
    hrefs = [
        "x",
        "x#1",
        "../x",
        "/x",
        "//b.test/x",
        "?p",
        " ?p",
        "http:x",
        "http:?p",
        "https://b.test",
        ".",
        "\\x",
        "x #y",
        "x ",
    ]
    pages = [
        "http://a.test/",
        "http://a.test/d/1",
        "http://a.test/d/2?q=/",
        "http://a.test/e/",
        "https://a.test/d/1",
    ]
    for _ in range(200):
        seen, found, expected = Seen(12), set(), set()
        for _ in range(8):
            url, base, chosen = (
                chance.choice(pages),
                chance.choice([None, None, *pages]),
                chance.sample(hrefs, 5),
            )
            html = (f"<base href='{base}'>" if base else "") + "".join(
                f"<a href='{href}'></a>" for href in chosen
            )
            found |= links(html, url, seen=seen)
            expected |= {urls.resolve(href, base or url) for href in chosen} - {None}
            assert found == expected


def test_a_link_is_reported_once_for_each_origin():
    seen = Seen(20)
    found = [
        links("<a href=//b.test></a>", url, seen=seen)
        for url in ("http://a.test/", "http://a.test/2", "http://c.test/")
    ]
    assert found == [{"http://b.test/"}, set(), {"http://b.test/"}]


def test_a_link_is_found_once_whatever_other_attributes_it_has():
    found = markup.by_tree(b"<iframe name=x src=y></iframe><a name=z href=q content=c>")
    assert (len(found.elements), found.plain) == (1, ["q"])
