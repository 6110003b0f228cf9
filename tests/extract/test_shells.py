import pytest

from crawler.extract import markup, shells

WORDS = "A sentence that says something to a reader. " * 5


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<div id=root></div>", True),
        ("<app-root>Loading…</app-root>", True),
        (f"<title>{WORDS}</title><noscript>{WORDS}</noscript><script>{WORDS}</script>", True),
        (f"<div id=root><p>{WORDS}</p></div><script src=app.js></script>", False),
        (f"<script>{'x' * 100_000}</script><p>{WORDS}", False),
        ("<p>Short, and all there is.</p>", False),
        ("<script type=application/ld+json>{}</script>", False),
        ("", False),
    ],
    ids=range(8),
)
def test_a_page_needs_rendering_if_it_shows_little_and_could_show_more(html, expected):
    assert shells.needs_rendering(html.encode()) is expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Loading...", True),
        ("<main><h1>Products</h1><p>Loading products…</p></main>", True),
        ("<div id=view>Wird geladen…</div>", True),
        ("<div id=view></div>", True),
        ("<a href=#app>Skip</a><div id=app><div class=spinner></div></div><p>© Shop</p>", True),
        ("<main><h1>Closed</h1><p>Back on Monday.</p></main>", False),
        ("<h1>Loading the van</h1><p>It took all day...</p>", False),
        ("<main><p>Back on Monday.</p></main><div id=app></div>", False),
        ("<div id=app><div></div><p>Back on Monday.</p></div>", False),
        ("<main><img src=cat.jpg></main>", False),
        ("<ul><li><a href=/1>One</a><li><a href=/2>Two</a></ul>", False),
        (f"<p>{WORDS}</p><div id=app>Loading...</div>", False),
    ],
    ids=range(12),
)
def test_a_page_with_a_menu_and_a_footer_is_judged_by_its_content(content, expected):
    menu = "<a href=/shop>Our whole range</a>" * 30
    html = f"<nav>{menu}</nav>{content}<footer>{WORDS}</footer><script src=a.js></script>".encode()
    assert shells.needs_rendering(html) is expected
    assert shells.has_content(markup.by_tree(html).tree) is (WORDS in content)
