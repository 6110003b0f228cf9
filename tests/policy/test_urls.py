import random

import pytest

from crawler.model import LONGEST_URL
from crawler.policy import domains, urls

BASE = "https://a.test/dir/page?q"


@pytest.mark.parametrize(
    ("href", "expected"),
    [
        ("x#part", "https://a.test/dir/x"),
        ("\t..\\up \n", "https://a.test/up"),
        ("HTTP://me:pw@B.test:80", "http://b.test/"),
        ("//0x7f.1/@me", "https://127.0.0.1/@me"),
        ("/?b=%7e&a&&c=%2f", "https://a.test/?b=%7e&a&&c=%2f"),
        ("/?", "https://a.test/?"),
        ("/?utm_source=x&id=1&FBCLID=2", "https://a.test/?id=1"),
        ("/a;jsessionid=AB12?utm_term", "https://a.test/a"),
        ("/?sid=12&session_id=7&gclid2=1", "https://a.test/?sid=12&session_id=7&gclid2=1"),
        ("/?t=1&sid=" + "0f" * 16, "https://a.test/?t=1"),
        ("mailto:me@a.test", None),
        ("http://[", None),
        ("//" + "a." * 200, None),
    ],
)
def test_resolving(href, expected):
    assert urls.resolve(href, BASE) == expected


def test_only_the_query_is_escaped_in_the_pages_encoding():
    assert urls.resolve("/é?é=ő", BASE, "cp1252") == "https://a.test/%C3%A9?%E9=%26%23337%3B"


def test_an_endless_url_is_kept_just_over_the_limit():
    assert len(urls.resolve("x" * 10**6, BASE)) == LONGEST_URL + 1


def test_spellings_of_one_target_share_a_fingerprint():
    assert urls.url_key("/%7Ea%2f") == urls.url_key("/~%61%2F") != urls.url_key("/~a/")


@pytest.mark.parametrize(
    ("origin", "endpoint"),
    [("https://a.test", ("a.test", 443)), ("http://a.test.:81", ("a.test", 81)), ("http://[::1]", ("::1", 80))],
)
def test_endpoints(origin, endpoint):
    assert urls.endpoint(origin) == endpoint


@pytest.mark.parametrize(
    ("host", "domain"),
    [
        ("a.b.co.uk", "b.co.uk"),
        ("a.x.github.io", "x.github.io"),
        ("co.uk", "co.uk"),
        ("127.0.0.1", "127.0.0.1"),
    ],
)
def test_registered_domains(host, domain):
    assert domains.registered(host) == domain


def test_whatever_resolves_is_canonical_and_safe_to_send():
    chance = random.Random(3)
    bits = [
        "http:",
        "//",
        "/",
        "\\",
        "@",
        ":",
        "?",
        "#",
        "&",
        ";",
        ".",
        "..",
        "%",
        "é",
        " ",
        "\n",
        "\0",
        "[",
        "a",
        "1",
        "utm_x=",
    ]
    resolved = [urls.resolve("".join(chance.choices(bits, k=chance.randrange(9))), BASE) for _ in range(20_000)]
    for url in filter(None, resolved):
        assert urls.resolve(url, BASE) == url
        assert url.isascii() and url.isprintable() and " " not in url
        assert 0 <= urls.endpoint(urls.split(url)[0])[1] < 65_536


def test_stored_keys_never_change():
    """Slots and fingerprints are part of the crawl folder's format."""
    assert (domains.slot_of("example.org"), urls.url_key("/a/b?c/d")) == (13023, -2526437224978761520)


def test_a_page_of_links_is_resolved_just_as_each_would_be_alone():
    chance = random.Random(3)
    pieces = "/ / / // https: http:// a B 1 . .. - xn-- a.test .org ~ ? %41 # @ : %2e & utm_x= '".split()
    hrefs = ["".join(chance.choices(pieces, k=chance.randrange(1, 8))) for _ in range(15_000)]
    for base in ("https://b.test:8/x/y?z", "http://b.test/", "http://me@b.test/", "about:blank"):
        alone = [url for href in hrefs if (url := urls.resolve(href, base))]
        assert urls.resolve_all(hrefs, base, "utf-8", ()) == alone
