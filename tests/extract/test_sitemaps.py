import gzip
import random
from xml.sax.saxutils import escape

import pytest

from crawler.extract import sitemaps
from crawler.extract.inflate import stream

AT = "http://a.test/map"


def parse(text):
    return sitemaps.parse([text.encode()], AT)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff\n <?xml version='1.0'?><urlset><url><loc> http://a.test/?a&b=1 </loc></url></urlset>",
        "<s:urlset xmlns:s='x'><s:url><i:image><i:loc>/no</i:loc></i:image><s:loc>/?a&amp;b=1</s:loc></s:url></s:urlset>",
        "<urlset><url><loc><![CDATA[/?a&b=1]]></loc></url><url><loc>/cut",
        "<rss><channel><link>/no</link><image><url>http://a.test/no</url></image><item><link>/?a&b=1</link></item>",
        "<feed><link href='/no'/><entry><link rel='edit' href='/no'/><link href='/?a&amp;b=1'/></entry></feed>",
        "http://a.test/?a&b=1\r\n\r\nnot a URL",
    ],
)
def test_forms(text):
    assert parse(text).urls == ["http://a.test/?a&b=1"]


@pytest.mark.parametrize("text", ["", "hello", "<!doctype html><html><url><loc>/x</loc></url>", "{}"])
def test_other_documents_are_not_sitemaps(text):
    assert parse(text) is None


def test_a_file_that_breaks_off_is_flagged():
    whole = "<urlset><url><loc>/1</loc></url></urlset>"
    assert (parse(whole).cut, parse(whole[:-9]).cut) == (False, True)


def test_entities_are_never_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("SECRET")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    doctype = f'<!DOCTYPE urlset [<!ENTITY file SYSTEM "{secret.as_uri()}"><!ENTITY e0 "ha">{laughs}]>'
    sitemap = parse(doctype + "<urlset><url><loc>/&file;&e9;</loc></url><url><loc>/ok</loc></url></urlset>")
    assert sitemap.urls == ["http://a.test/&file;&e9;", "http://a.test/ok"]


def test_a_bomb_is_read_to_the_protocols_limit():
    body = gzip.compress(b"<urlset><url><loc>/1</loc></url>") + gzip.compress(b"<a/>" + b" " * 10**6) * 200
    sitemap = sitemaps.parse(stream(body, ""), AT)
    assert (sitemap.urls, sitemap.size, sitemap.cut) == (["http://a.test/1"], sitemaps.MAX_SIZE, True)


def test_where_the_pieces_are_cut_makes_no_difference():
    chance = random.Random(6)
    for _ in range(300):
        urls = [
            f"http://a.test/{n}?" + "".join(chance.choices(["a=1", "&", "&b", "%20"], k=4)) for n in range(8)
        ]
        spellings = [chance.choice([str, escape, "<![CDATA[{}]]>".format])(url) for url in urls]
        xml = "<urlset>" + "".join(f"<url><loc>{url}</loc></url>" for url in spellings) + "</urlset>"
        data = chance.choice([xml, "\r\n".join(urls)]).encode()
        cuts = sorted(chance.sample(range(10, len(data)), 12))
        pieces = [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        assert sitemaps.parse(pieces, AT).urls == urls
        # A file that was cut short may lose URLs, but must not make any up.
        assert set(sitemaps.parse(pieces[:6], AT, partial=True).urls) <= set(urls)
