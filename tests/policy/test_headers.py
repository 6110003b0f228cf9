"""A response's head, and the headers that we act on."""

import random

import pytest

from crawler.model import Response
from crawler.net.head import framing
from crawler.policy import answers, directives

NOW = 1_767_225_600  # 2026-01-01


def response(*lines):
    return Response.parse("\r\n".join(["HTTP/1.1 503 Busy", *lines]).encode("latin-1"))


@pytest.mark.parametrize(
    ("lines", "wait"),
    [
        (["Retry-After: 120"], 120),
        (["retry-after:1.5s"], 1.5),
        (["Retry-After: 5", "Retry-After: 9"], 9),
        (["Retry-After: Thu, 01 Jan 2026 00:01:00 GMT"], 60),
        (["Retry-After: Thu Jan  1 00:01:00 2026"], 60),
        (["Retry-After: Wed, 01 Jan 2020 00:01:00 GMT"], 0),
        (["Retry-After: Wed, 01 Jan 2020 00:01:00 GMT", "Date: Wed, 01 Jan 2020 00:00:00 GMT"], 60),
        (["Retry-After: -5"], None),
        (["Retry-After: 1" + " " * 200_000 + "x"], None),
        (["Retry-After: nan"], None),
        (["Retry-After: \xb2"], None),
    ],
)
def test_retry_after(lines, wait):
    assert answers.retry_after(response(*lines), NOW) == wait


@pytest.mark.parametrize(
    ("value", "asked"),
    [
        ("NONE", {"noindex", "nofollow"}),
        ("max-image-preview: none, noindex", {"noindex"}),
        ("otherbot: noindex, nofollow", set()),
        ("otherbot: noindex\nnofollow", {"nofollow"}),
        ("otherbot: noindex, AmbleBot: nofollow", {"nofollow"}),
        ("unavailable_after: Friday, 25-Jun-2010 15:00:00 PST, noindex", {"noindex"}),
    ],
)
def test_x_robots_tag(value, asked):
    assert directives.from_header(value, ["amblebot"]) & {"noindex", "nofollow"} == asked


def test_a_redirect_that_only_adds_a_session_id_is_followed_with_it():
    assert (
        answers.location(response("Location: /?PHPSESSID=1"), "http://a.test/") == "http://a.test/?PHPSESSID=1"
    )
    assert answers.location(response("Location: /x?PHPSESSID=1"), "http://a.test/") == "http://a.test/x"


def test_any_headers_give_sane_values():
    chance = random.Random(4)
    names = ["Retry-After", "Date", "Location", "Content-Length", "X-Robots-Tag", "Content-Type", " ", ""]
    bits = ["1", "99999", " ", ",", ":", "-", "Jan", "2026", "GMT", "+", "\xe9", "\0", "/", "http:", "\t", "."]
    for _ in range(5000):
        lines = [
            f"{chance.choice(names)}:{''.join(chance.choices(bits, k=chance.randrange(12)))}" for _ in range(4)
        ]
        head = response(*lines)
        assert (answers.retry_after(head, NOW) or 0) >= 0
        assert (answers.location(head, "http://a.test/") or "").isascii()
        assert Response.parse(b"\r\n".join(head.lines)) == head
        assert Response.parse(framing(head)).fields.get(b"content-length", b"0").isdigit()
