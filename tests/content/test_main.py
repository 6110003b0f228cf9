import random

import pytest

from crawler.content import furniture, main, tree
from tests.support.articles import PROSE, blog_page

URL = "https://a.test/trees/oak"
TEXT = "".join(f"<p>{each}</p>" for each in PROSE)
FORM = """<div id=comments class=comments-area><div id=respond class=comment-respond><h2>Leave a comment</h2>
    <form id=commentform><p>Your email address will not be published. Required fields are marked *</p>
    <label>Save my name, email, and website in this browser for the next time I comment.</label></form></div></div>"""


def article(inner):
    return f"<article class=post><h1>The oak</h1><div class=entry-content>{inner}</div></article>"


def extract(html, *arguments, **how):
    return main.extract(tree.of(html.encode()), URL, *arguments, **how)


KEPT = {
    "a table in a figure": (
        blog_page(
            article(
                f"{TEXT}<figure class=wp-block-table><table><tr><th>Year<th>Girth<tr><td>1990<td>512</table></figure>"
            )
        ),
        "Year\tGirth\n1990\t512",
    ),
    "one sentence above its comment form": (
        blog_page(article("<p>The walk has moved to Friday.</p>") + FORM),
        "The walk has moved",
    ),
    "streamed React": (
        blog_page(
            "<template id='B:0'></template><p>Loading...</p>",
            after=f"<div hidden id='S:0'>{article(TEXT)}</div>",
        ),
        PROSE[2],
    ),
    "an aria-hidden wrapper": (f"<div aria-hidden=true>{blog_page(article(TEXT))}</div>", PROSE[2]),
    "an accordion's answers": (
        blog_page(
            article(
                f"<p>{PROSE[0]}</p>"
                + "".join(
                    f"<div class=accordion-item><h3><button aria-expanded=false>Question {number}?</button></h3>"
                    f"<div class=accordion-panel hidden><p>{answer}</p></div></div>"
                    for number, answer in enumerate(PROSE[1:])
                )
            )
        ),
        PROSE[3],
    ),
    "a forum's replies": (
        f"<body class='Vanilla Discussion'><h1>The oak</h1><div class='Item ItemDiscussion'><div class=Message>{PROSE[0]}</div></div>"
        "<ul class='MessageList DataList Comments'>"
        + "".join(
            f"<li class='Item ItemComment'><div class=Comment><div class=AuthorWrap><a href=/profile/{number}>user{number}</a></div>"
            f"<div class=Item-Body><div class=Message>{reply}</div></div></div></li>"
            for number, reply in enumerate(PROSE[1:])
        )
        + "</ul>",
        PROSE[3],
    ),
    "nothing but a menu": ("<nav><a href=/a>Oaks</a></nav>", "Oaks"),
    "code": (blog_page(article(f"{TEXT}<pre>girth = 2\n  * pi</pre>")), "girth = 2\n  * pi"),
}


@pytest.mark.parametrize("case", KEPT)
def test_content_is_kept(case):
    html, wanted = KEPT[case]
    text = extract(html).text
    assert wanted in text
    assert "Your email" not in text and "All rights" not in text


@pytest.mark.parametrize("length", [1, 4])
@pytest.mark.parametrize(
    ("markup", "unwanted"),
    [
        (
            "<div class=cookie-banner><p>We use cookies to give you the best experience, and to see how our site is used.</p></div>",
            "cookies",
        ),
        ("<h2>Roots<span class=mw-editsection>[<a href=?edit>edit</a>]</span></h2>", "edit"),
        ("<a class=mw-jump-link href=#nav>Jump to navigation</a>", "Jump"),
        ("<div class=cart-drawer><h2>Your cart is empty</h2></div>", "cart"),
    ],
)
def test_notices_are_not(markup, unwanted, length):
    text = extract(blog_page(article(markup + "".join(f"<p>{each}</p>" for each in PROSE[:length])))).text
    assert PROSE[0] in text
    assert unwanted not in text


def test_what_a_sites_pages_have_in_common_is_not_content():
    appeal = "<div><p>These notes are written in our spare time, and we are always glad to hear of other old trees.</p></div>"
    table = "<table><tr><th>Year of the survey of the trees<th>Girth in centimetres<tr><td>{}<td>5</table>"
    pages = [
        blog_page(
            article(f"<p>{number} {PROSE[0]}</p>{table.format(number)}<p>{number} {PROSE[1]}</p>{appeal}")
        )
        for number in range(6)
    ]
    common = furniture.of([furniture.hashes(tree.of(page.encode())) for page in pages])
    assert "spare time" in extract(pages[0]).text
    assert "spare time" not in extract(pages[0], common).text
    assert "Year of the survey" in extract(pages[0], common).text
    assert not furniture.of([furniture.hashes(tree.of(pages[0].encode()))] * 6)


def test_markdown_keeps_structure_with_absolute_links_and_no_html():
    inner = f"""<p>{PROSE[0]} See <a href="../elm#bark">the elm</a>, <a href="javascript:go()">this</a> and &lt;b>.</p>
        <h2><strong>Its&nbsp;size</strong></h2><p>{PROSE[1]}</p><ul><li><b>Tall: </b>yes, very much so<li>Wide as well</ul>
        <table><tr><th colspan=2>A|B<tr><td rowspan=2>1<td>2<tr><td>3</table><pre>x = 1</pre><p>{PROSE[2]}</p>"""
    written = extract(blog_page(article(inner)), markdown=True).markdown
    parts = [
        "[the elm](https://a.test/elm#bark), this and \\<b>",
        "## Its size",
        "- **Tall:** yes, very much so\n- Wide as well",
        "| A\\|B |  |\n| --- | --- |\n| 1 | 2 |\n|  | 3 |",
        "```\nx = 1\n```",
    ]
    assert [part for part in parts if part not in written] == []
    assert "Archive" not in written


def test_a_list_of_teasers_is_a_listing_and_a_post_with_related_ones_is_not():
    teasers = "".join(
        f"<article><h2><a href=/{n}>Another old tree {n}</a></h2><p>{PROSE[n]}</p></article>" for n in range(4)
    )
    assert extract(blog_page(teasers)).page_type == "listing"
    assert (
        extract(blog_page(f"{article(TEXT)}<section class=related>{teasers}</section>")).page_type == "content"
    )


def test_any_markup_with_text_gives_some():
    chance = random.Random(1)
    tags = "div p a table tr td ul li pre h1 nav span b br form article figure code noscript details".split()
    for _ in range(200):
        pieces = (
            chance.choice([f"<{tag}>", f"<{tag} href=x hidden>", f"</{tag}>", "word "])
            for tag in chance.choices(tags, k=40)
        )
        found = extract("".join(pieces) + "<p>end", markdown=True)
        assert found.text and found.markdown
