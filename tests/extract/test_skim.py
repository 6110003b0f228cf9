"""The whole tree is the judge: skimming a page must give what parsing all of it gives."""

import random

import pytest

from crawler.extract import markup
from crawler.extract.pages import Page
from crawler.extract.skim import skim

WHOLE = [
    *(
        "<p>",
        "</p>",
        "<div class='x'>",
        "</div>",
        "<table><tr>",
        "</table>",
        "<b>",
        "</a>",
        " a < b ",
        "it's",
        ' "q" ',
        "x='",
        "=",
    ),
    *(
        '<a href="@">',
        '<a class="c" href="@#f" title="t">',
        "<a href=@>",
        "<a href='@' rel=nofollow>",
        '<A HREF="@">',
    ),
    *(
        '<a href="@?a&amp;b">',
        '<a href="@" href="@">',
        '<a rel="nofollow" href="@">',
        '<a\nhref = "@"/>',
        '<a href="#">',
    ),
    *(
        '<a title="a>b" href="@">',
        '<a data-href="@">',
        '<a href="@é\r\n">',
        '<abbr href="@">',
        "<area href=@>",
        '<a href="">',
    ),
    *(
        '<a HREF="@" href="@">',
        '<a href="@" REL="nofollow">',
        "<base href=@/>",
        "<link rel=next href=@>",
        "<html lang=sv>",
    ),
    *(
        "<meta name=robots content=noindex>",
        "<!doctype html>",
        "<!-->",
        "<!--->",
        "<br/>",
        "<img src=@ alt=''>",
    ),
    *(
        '<?php echo "<!--" ?>',
        "<svg><title>icon</title><style/></svg>",
        "<svg><style>x</svg>",
        "<svg><title>y</title><style>z</style></svg>",
        '<![CDATA[<a href="@">]]>',
        '<svg data-x="<!--"><path/></svg>',
    ),
]
AROUND = [
    *(
        "<!-- %s -->",
        "<!-- %s --!>",
        "<script>%s</script>",
        "<sCript >%s</SCRIPT\n>",
        "<script><!--<script></script>%s--></script>",
    ),
    *(
        "<style>%s</style>",
        "<textarea>%s</textarea>",
        "<title>%s</title>",
        "<template>%s</template>",
        "<noscript>%s</noscript>",
    ),
    *("<iframe src=@>%s</iframe>", "<xmp>%s</xmp>", "<noframes>%s</noframes>", "<!-- %s", "<script>%s"),
]


def read(html, *, whole):
    parsed = markup.by_tree(html, whole=whole)
    page = Page("http://a.test/d/page", "utf-8")
    page.read(parsed.elements, ["amblebot"], ["text/html"])
    return {page.resolve(href) for href in (*page.hrefs, *parsed.plain)}, page.directives, page.base


def soup(chance, depth=0):
    parts = []
    for _ in range(chance.randrange(1, 6)):
        roll = chance.random()
        if roll < 0.2 and depth < 2:
            parts.append(chance.choice(AROUND) % soup(chance, depth + 1))
        elif roll < 0.3 and depth < 2:  # Markup inside an attribute.
            quote, other = chance.sample("\"'", 2)
            parts.append(
                f"<i title{chance.choice(['=', ' = '])}{quote}{soup(chance, depth + 1).replace(quote, other)}{quote}>"
            )
        else:
            parts.append(chance.choice(WHOLE))
    return "".join(parts)


def test_skimming_changes_nothing_in_random_markup():
    chance = random.Random(12)
    skimmed = 0
    for _ in range(20_000):
        first, *rest = soup(chance).split("@")
        html = (first + "".join(f"u{n}{part}" for n, part in enumerate(rest))).encode()
        assert read(html, whole=False) == read(html, whole=True), html
        skimmed += skim(html) is not None
    assert skimmed > 5000  # The rest were left whole, and so prove nothing.


@pytest.mark.parametrize(
    ("html", "title"),
    [
        (b"<title>A &amp; B</title><svg><title>icon</title></svg>", "A & B"),
        (b"<p><svg><title>icon</title></svg>", None),
        (b"<svg></svg><title>T</title>", "T"),
    ],
)
def test_a_pictures_title_is_not_the_pages(html, title):
    assert skim(html) and markup.by_tree(html).title == title


def links(html, *, whole):
    parsed = markup.by_tree(html, anchors=True, whole=whole)
    page = Page("http://a.test/d/page", "utf-8", graph=[])
    page.read(parsed.elements, ["amblebot"], ["text/html"])
    return sorted(link for link in page.links(parsed.plain, parsed.texts) if link[0] != page.url)


def test_skimming_keeps_each_anchors_text():
    chance = random.Random(5)
    openings = [part for part in WHOLE if part.lower().startswith(("<a ", "<a\n"))]
    held = [
        *(
            "one",
            " two\r\n",
            "é",
            "&amp;",
            "&notit;",
            "&#x41;",
            "&#0;",
            "a > b",
            "a < b",
            "\0",
            "it's",
            "<br/>",
        ),
        *(
            '<span class="x">s</span>',
            "<b>b</b>",
            '<img alt="a>b">',
            "<img alt='>'>",
            "<!-- c -->",
            "<div>d</div>",
        ),
        *("<script>s</script>", "<svg><title>t</title></svg>", "<textarea><b></textarea>", "<I title=x>i</I>"),
    ]
    between = ["", "<div>", "</a>", "<!-- <a href=x> -->", "<base href=/b/>", "<script>'<a href=y>'</script>"]
    skimmed = 0
    for _ in range(5000):
        html = "".join(
            chance.choice(between)
            + chance.choice(openings).replace("@", f"u{n}")
            + "".join(chance.choices(held, k=2))
            + "</a>"
            for n in range(chance.randrange(1, 4))
        ).encode()
        assert links(html, whole=False) == links(html, whole=True), html
        skimmed += skim(html, anchors=True) is not None
    assert skimmed > 500
