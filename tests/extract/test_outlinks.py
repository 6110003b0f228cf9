import pytest

from crawler.extract.documents import read
from crawler.extract.options import Job, Options
from crawler.extract.seen import Seen
from crawler.model import ParsePlan
from crawler.policy import news, purposes
from crawler.sandbox.tasks import Mode

SITE = "http://a.test/"


def outlinks(body, *, streaming=False, as_sitemap=False):
    options = Options(["amblebot"], ["text/html"], 10**6, True, False, families=frozenset({"image"}), news=True)
    job = Job(SITE, ParsePlan(True, as_sitemap))
    return read(job, body.encode(), options, Seen(10), Mode(streaming)).outlinks


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<img srcset="a 1x,b 2x , c, d">', ["a", "b", "c", "d"]),
        ('<img srcset="\n w_1,h_2/a\t100w,\r\n b,,">', ["w_1,h_2/a", "b"]),
        ('<img srcset="data:image/png;base64,AAAA 1x, a 2x" src="#">', ["a"]),
        ('<img src srcset=" , "><img src=" "><img>', []),
        ("<base href=/x/><IMG SRC='a?b=1&amp;c'><img src='a?b=1&c'>", ["x/a?b=1&c"]),
        ("<picture><source data-srcset=a></picture><noscript><img src=b></noscript>", ["a", "b"]),
        ("<video poster=a><source src=b></video><script src=c></script><!-- <img src=d> -->", ["a"]),
        pytest.param('<img srcset="a' + " ," * 200_000 + '\v">', ["a"], id="endless separators"),
        ("<meta property=og:image content=a>", ["a"]),
        ("<img src=a><meta name=robots content='NoImageIndex'>", []),
        ("<img src=a><meta name=otherbot content=noimageindex>", ["a"]),
    ],
)
def test_both_parsers_find_a_pages_images(html, expected, streaming):
    assert [
        url.removeprefix(SITE) for each in outlinks(html, streaming=streaming) for url in each.urls.split()
    ] == expected


def test_an_extension_is_read_however_much_text_comes_before_it():
    caption = f"<i:caption>{'x' * 50_000}</i:caption>"
    images = "".join(f"<i:image>{caption}<i:loc><![CDATA[/{n}]]></i:loc></i:image>" for n in range(3))
    found, _ = outlinks(f"<urlset xmlns:i='i'><url><loc>/p</loc>{images}</url></urlset>", as_sitemap=True)
    assert found[:2] == ("\n".join(SITE + n for n in "012"), purposes.MEDIA)


@pytest.mark.parametrize(
    ("target", "is_feed"),
    [(each, True) for each in ("/feed/", "/blog/rss.xml", "/a.atom", "/?feed=rss2", "/rss?x=1")]
    + [(each, False) for each in ("/feedback", "/atom/energy", "/birdfeed", "/?feed=hay")],
)
def test_feeds_are_told_by_name(target, is_feed):
    assert news.looks_like_feed(target) == is_feed


def test_the_newest_goes_first_and_the_future_counts_as_now():
    now = 1_700_000_000
    dates = ["9999-12-31", "2023-01-01T00:00:01Z", "Sun, 01 Jan 2023 00:00:00 GMT", "0001-01-01", "soon", None]
    ranks = [news.priority(date, now) for date in dates]
    assert (
        0
        < ranks[0]
        == news.priority("2023-11-14T22:13:20Z", now)
        < ranks[1]
        < ranks[2]
        < ranks[3]
        == ranks[5]
        < 1
    )
