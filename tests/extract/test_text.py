from crawler.extract import text


def test_visible_text_has_a_block_to_a_line():
    html = b"<title>T</title><style>s</style><h1>One</h1><p>t<b>w</b>o\n too<script>x</script><p>three"
    assert text.visible_text(html) == "One\ntwo too\nthree"
