import pytest

from crawler.extract import text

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
    assert text.needs_rendering(html.encode()) is expected


def test_visible_text_has_a_block_to_a_line():
    html = b"<title>T</title><style>s</style><h1>One</h1><p>t<b>w</b>o\n too<script>x</script><p>three"
    assert text.visible_text(html) == "One\ntwo too\nthree"
