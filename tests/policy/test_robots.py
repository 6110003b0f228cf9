import random
import re

import pytest

from crawler.clock import DAY
from crawler.policy import robots
from crawler.policy.patterns import Pattern

US = ("oaklab", "amblebot")


def parse(text, tokens=US):
    return robots.parse(text.encode(), tokens)


@pytest.mark.parametrize(
    ("rules", "target", "allowed"),
    [
        ("Disallow: /a", "/ab", False),
        ("Disallow: /a", "/A", True),
        ("Disallow:", "/", True),
        ("Disallow: /", "/robots.txt", True),
        ("Disallow: /a\nAllow: /a", "/a", True),
        ("Allow: /a\nDisallow: /a/b", "/a/b/c", False),
        ("Disallow: /*.zip$", "/a.zip/b.zip", False),
        ("Disallow: /*.zip$", "/a.zip?x", True),
        ("Disallow: /a$b", "/a$b", False),
        ("Disallow: /a%2Ab", "/a*b", False),
        ("Disallow: /a%2Ab", "/axb", True),
        ("Disallow: /%7ejo", "/~jo", False),
        ("Disallow: /a/b", "/a%2Fb", True),
        ("Disallow: /två ord", "/tv%c3%a5%20ord", False),
        ("Disallow: /a|b", "/a%7Cb", False),
        ("Disallow: private/", "/private/x", False),
        ("Disallow: https://a.test/private", "/private", False),
        ("Dissallow /a # why", "/a", False),
        ("Disallowed: /a", "/a", True),
    ],
)
def test_matching(rules, target, allowed):
    assert parse("User-agent: *\n" + rules).check(target).allowed == allowed


@pytest.mark.parametrize(
    ("agent", "binds"),
    [
        ("AMBLEBOT", True),
        ("AmbleBot/2.0", True),
        ("x, AmbleBot", True),
        ("Amble", False),
        ("AmbleBot-Image", False),
    ],
)
def test_only_a_whole_token_names_us(agent, binds):
    assert parse(f"User-agent: {agent}\nDisallow: /").check("/").allowed != binds


def test_the_most_specific_token_wins_and_its_groups_merge():
    text = "".join(
        f"User-agent: {agent}\nDisallow: /{n}\n"
        for n, agent in enumerate(["*", "OakLab", "AmbleBot", "oaklab"])
    )
    blocked = {
        tokens: [n for n in range(4) if not parse(text, tokens).check(f"/{n}").allowed]
        for tokens in (US, US[1:], ("x",))
    }
    assert list(blocked.values()) == [[1, 3], [2], [0]]


def test_first_match_order_can_only_forbid_more_and_the_line_is_named():
    rules = parse("User-agent: *\r\nDisallow: /a\rAllow: /a/b\nAllow: /c\nDisallow: /c/d")
    assert rules.check("/a/b") == (True, 3)
    assert rules.check("/a/b", first_match=True) == (False, 2)
    assert rules.check("/c/d", first_match=True) == (False, 5)


@pytest.mark.parametrize(
    ("value", "delay"),
    [
        ("10", 10),
        ("0.5", 0.5),
        ("10S", 10),
        ("2,5", 2.5),
        ("0", 0),
        ("1e400", 1e12),
        ("-3", None),
        ("nan", None),
        ("", None),
    ],
)
def test_crawl_delay_values(value, delay):
    assert parse(f"User-agent: *\nCRAWL-DELAY: {value}").delay == delay


@pytest.mark.parametrize(
    ("lines", "delay"),
    [
        ("agent x|delay 9|agent AmbleBot|rule", None),
        ("agent AmbleBot|delay 2|agent x|delay 9", 2),
        ("agent AmbleBot|agent x|rule|delay 9", 9),
        ("agent *|delay 9|rule|agent AmbleBot|rule", None),
        ("agent *|delay 2|rule|agent *|delay 9", 9),
        ("delay 9|agent *|rule", None),
    ],
)
def test_crawl_delay_belongs_to_the_agents_above_it(lines, delay):
    text = (
        lines.replace("agent", "User-agent:").replace("delay", "Crawl-delay:").replace("rule", "Disallow: /x")
    )
    assert parse(text.replace("|", "\n")).delay == delay


def test_utf16_is_read():
    assert not robots.parse("User-agent: *\nDisallow: /".encode("utf-16"), US).check("/").allowed


def test_a_copy_lives_longer_while_the_rules_stay_the_same():
    lives = [robots.next_life(0, unchanged=False)]
    for unchanged in (True, True, True, True, False):
        lives.append(robots.next_life(lives[-1], unchanged=unchanged))
    assert [life / DAY for life in lives] == [1, 2, 4, 7, 7, 1]
    assert parse("User-agent: *\nDisallow: /a").says_the_same(parse("# Monday\nuser-agent: *\n\ndisallow: /a"))


def test_patterns_agree_with_a_regular_expression():
    chance = random.Random(1)
    for _ in range(30_000):
        pattern = "".join(chance.choices("ab*", k=chance.randrange(7))) + chance.choice(["", "$"])
        text = "".join(chance.choices("ab", k=chance.randrange(8)))
        assert Pattern.parse(pattern).matches(text) == bool(re.match(pattern.replace("*", ".*"), text)), (
            pattern,
            text,
        )


def test_a_pattern_made_to_backtrack_is_decided():
    assert parse("User-agent: *\nDisallow: /" + "*a" * 500 + "b$").check("/" + "a" * 2000).allowed


def test_junk_lines_never_change_what_a_file_says():
    chance = random.Random(2)
    for _ in range(500):
        lines = [b"User-agent: *", b"Crawl-delay: 3"]
        lines += [b"%s: /%d" % (chance.choice([b"Allow", b"Disallow"]), chance.randrange(30)) for _ in range(5)]
        clean = robots.parse(b"\n".join(lines), US)
        for _ in range(5):
            lines.insert(chance.randrange(1, len(lines)), chance.randbytes(chance.randrange(40)))
        assert robots.parse(chance.choice([b"\n", b"\r", b"\r\n"]).join(lines), US).says_the_same(clean)
