import json

import pytest

from crawler.model import Response
from crawler.policy import reservations, robots

TOKENS = ("amblebot",)


def reserved(headers="", file="", target="/", markup=()):
    response = Response.parse(f"HTTP/1.1 200 OK\r\n{headers}".encode())
    return reservations.of_page(
        response, TOKENS, markup, reservations.by_robots(robots.parse(file.encode(), TOKENS).signals, target)
    )


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ("", None),
        ("TDM-Reservation: 1", "tdm"),
        ("TDM-Reservation: 0", None),
        ("tdm-reservation: 0\r\ntdm-reservation: 1", "tdm"),
        ("X-Robots-Tag: NoAI, noimageai, nofollow", "noai noimageai"),
        ("X-Robots-Tag: otherbot: noai", None),
        ("Content-Signal: search=yes, AI-Train = no,ai-input=no", "ai-input=no ai-train=no"),
        ("Content-Signal: ai-train=yes, research=no, search=nobody", None),
    ],
)
def test_headers(headers, expected):
    assert reserved(headers) == expected


@pytest.mark.parametrize(
    ("file", "target", "expected"),
    [
        ("User-agent: *\nContent-Signal: search=yes,ai-train=no\nAllow: /", "/x", "ai-train=no"),
        ("User-agent: *\nDisallow:\nContent-Signal: /blog/ ai-train=no", "/blog/1", "ai-train=no"),
        ("User-agent: *\nContent-Signal: /blog/ ai-train=no", "/shop", None),
        (
            "User-agent: *\nContent-Signal: /a ai-train=yes\nContent-Signal: ai-train=no, search=no",
            "/a",
            "search=no",
        ),
        ("User-agent: *\nContent-Signal: ai-train=no\nContent-Signal: ai-train=yes", "/", "ai-train=no"),
        ("User-agent: other\nContent-Signal: ai-train=no\nAllow: /\nUser-agent: *\nAllow: /", "/", None),
        (
            "User-agent: *\nContent-Signal: search=no\nAllow: /\nUser-agent: AmbleBot\nContent-Signal: ai-input=no",
            "/",
            "ai-input=no",
        ),
        ("User-agent: *\nContent-Signal:", "/", None),
    ],
)
def test_signals_in_robots_txt(file, target, expected):
    assert reserved(file=file, target=target) == expected


def test_a_signal_does_not_split_a_group():
    file = b"User-agent: AmbleBot\nContent-Signal: ai-train=no\nUser-agent: other\nCrawl-delay: 5\nDisallow: /"
    rules = robots.parse(file, TOKENS)
    assert (rules.check("/x").allowed, rules.delay) == (False, 5)


def test_a_reservation_anywhere_counts():
    file = "User-agent: *\nContent-Signal: ai-train=no"
    assert (
        reserved("TDM-Reservation: 0\r\nContent-Signal: ai-train=yes", file, markup=["tdm"])
        == "ai-train=no tdm"
    )


def test_the_first_matching_rule_of_a_tdmrep_file_decides():
    rules = [("/open/", 0), ("/*.html$", 1), ("news", "1"), ("/\ud800", 1)]
    file = json.dumps([7, {"location": 1}, *({"location": at, "tdm-reservation": to} for at, to in rules)])
    targets = ["/open/a.html", "/a.html", "/a.html?x", "/news/1", "/"]
    assert [t for t in targets if reservations.in_tdmrep(file.encode("utf-8-sig"), t)] == ["/a.html", "/news/1"]


@pytest.mark.parametrize("file", [b"", b"<html>", b"{}", b"\xff", b"[" * 100_000], ids=range(5))
def test_what_is_no_tdmrep_file_reserves_nothing(file):
    assert not reservations.in_tdmrep(file, "/")
