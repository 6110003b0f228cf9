import json
from datetime import datetime

import pytest
from dnslib import RCODE
from selectolax.lexbor import LexborHTMLParser

from crawler.config import layers
from crawler.identity import page
from crawler.policy import robots

OURS = ("--set", "agent.domain=crawl.oak.test", "--set", "agent.addresses=192.0.2.0/30, 2001:db8::1")


def rendered(*assignments):
    return LexborHTMLParser(
        page.render(layers.combine(layers.of_call(settings=layers.assigned(assignments))), None, [], "")
    )


@pytest.fixture
def named(name):
    for number, address in enumerate(("192.0.2.1", "192.0.2.2", "2001:db8::1")):
        name(address, f"n{number}.crawl.oak.test")


def test_it_writes_a_page_and_ranges_that_verify_us(run, named, tmp_path):
    ran = run("identity", "-o", "www/bot", "--set", "agent.token=Oak", *OURS, "--json")
    assert (ran.code, list(ran.verdicts.values())) == (0, ["verified"] * 3)
    listed = json.loads((tmp_path / "www/bot/oak.json").read_text())
    assert listed["prefixes"] == [{"ipv4Prefix": "192.0.2.0/30"}, {"ipv6Prefix": "2001:db8::1/128"}]
    assert datetime.fromisoformat(listed["creationTime"]).year >= 2025
    html = (tmp_path / "www/bot/oak.html").read_text()
    assert ".crawl.oak.test" in html and 'href="oak.json"' in html
    assert run("verify", "192.0.2.2", "--ranges", "www/bot/oak.json").code == 0


@pytest.mark.parametrize(("answer", "verdict"), [(RCODE.NXDOMAIN, "impostor"), (RCODE.SERVFAIL, "unknown")])
def test_being_in_our_ranges_does_not_pass_the_dns_check(run, web, named, tmp_path, answer, verdict):
    web.names["n1.crawl.oak.test"] = answer
    ran = run("identity", *OURS, "--json")
    assert (ran.code, ran.verdicts["192.0.2.2", "AmbleBot"]) == (1, verdict)
    assert ("crawl.oak.test" in (tmp_path / "amblebot.html").read_text()) == (verdict == "unknown")


def test_a_large_range_needs_its_addresses_named(run, named):
    large = (*OURS, "--set", "agent.addresses=192.0.2.1, 2001:db8::/64")
    ran = run("identity", *large)
    assert ran.code == 1 and "not checked for 2001:db8::/64" in ran.err
    assert run("identity", *large, "--check", "2001:db8::1").code == 0
    assert run("identity", *large, "--check", "192.0.2.2").code == 2


def test_with_no_settings_it_says_what_is_missing(run, web, tmp_path):
    ran = run("identity")
    assert ran.code == 0 and "reverse DNS was not checked" in ran.err and not web.lookups
    assert [path.name for path in tmp_path.glob("*amblebot*")] == ["amblebot.html"]
    assert "cannot write" in run("identity", "-o", "amblebot.html").err


@pytest.mark.parametrize(
    ("assignments", "said", "unsaid"),
    [
        ((), "wait 40 seconds.", "sites that we chose"),
        ((), "replaces your User-agent: * group", "may fall to"),
        (("politeness.min_delay=2m",), "wait 2 minutes.", "may be only"),
        (
            ("politeness.default_delay=0.25", "politeness.min_delay=0"),
            "wait 1 second (0.25 seconds on",
            "40 seconds",
        ),
        (("politeness.popular_delay=5", "scope.mode=web"), "may fall to 5 seconds", "first rule"),
        (("robots.matching=first",), "first rule", "may fall to"),
        (("scope.skip_actions=false", "store.noindex=true"), "even those marked noindex", "log out"),
        (("store.bodies=false",), "no copies", "We keep copies"),
    ],
)
def test_the_page_follows_the_settings(assignments, said, unsaid):
    words = " ".join(rendered(*assignments).body.text().split())
    assert said in words and unsaid not in words


def test_the_pages_examples_block_us_and_slow_us():
    tree = rendered("agent.token=Oak", "politeness.default_delay=5m")
    block, slow = (robots.parse(pre.text().encode(), ("oak", "amblebot")) for pre in tree.css("pre")[1:3])
    assert not block.check("/").allowed
    assert slow.check("/").allowed and slow.delay > 300


def test_settings_stay_text():
    about, contact = "<script>x</script> {{ 1 }}", 'https://a.test/"><script>'
    tree = rendered(f"agent.about={about}", f"agent.contact={contact}")
    assert not tree.css("script") and about in tree.body.text()
    assert tree.css_first("a").attributes == {"href": contact}
    assert rendered("agent.contact=me@a.test").css_first("a").attributes == {"href": "mailto:me@a.test"}
