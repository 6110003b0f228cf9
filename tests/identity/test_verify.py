import asyncio
import gzip
import json
import random
from ipaddress import ip_address, ip_network

import dnslib
import pytest
from dnslib import RCODE

from crawler.identity import lookups, ranges, verify
from tests.support.web import Reply, moved, text

IP, REVERSE = "192.0.2.1", "1.2.0.192.in-addr.arpa"
REAL = "crawl-1.googlebot.com"
LIST = json.dumps({"prefixes": [{"ipv4Prefix": "192.0.2.0/28"}, {"ipv6Prefix": "2001:db8::/64"}]})


@pytest.mark.parametrize(
    ("names", "verdict"),
    [
        ({REVERSE: [REAL], REAL: [IP]}, "verified"),
        ({REVERSE: ["Crawl-1.GoogleBot.COM."], REAL: [IP]}, "verified"),
        ({REVERSE: ["googlebot.com"], "googlebot.com": [IP]}, "verified"),
        ({REVERSE: [REAL], REAL: [f"192.0.1.{n}" for n in range(9)] + [IP]}, "verified"),
        (
            {REVERSE: ["a.test", "a.googlebot.com", REAL], "a.googlebot.com": RCODE.SERVFAIL, REAL: [IP]},
            "verified",
        ),
        ({REVERSE: ["evilgooglebot.com"], "evilgooglebot.com": [IP]}, "impostor"),
        ({REVERSE: ["googlebot.com.a.test"], "googlebot.com.a.test": [IP]}, "impostor"),
        ({REVERSE: [dnslib.DNSLabel([b"a.googlebot", b"com"])], "a.googlebot.com": [IP]}, "impostor"),
        ({REVERSE: [REAL, "a.test"], "a.test": [IP]}, "impostor"),
        ({REVERSE: [REAL], REAL: ["192.0.2.2"]}, "impostor"),
        ({REVERSE: [REAL], REAL: []}, "impostor"),
        ({REVERSE: ["a.test"], "a.test": RCODE.SERVFAIL}, "impostor"),
        ({REVERSE: []}, "impostor"),
        ({}, "impostor"),
        ({REVERSE: RCODE.SERVFAIL}, "unknown"),
        ({REVERSE: RCODE.REFUSED}, "unknown"),
        ({REVERSE: [REAL], REAL: RCODE.SERVFAIL}, "unknown"),
    ],
)
def test_dns_decides(run, web, names, verdict):
    web.names = names
    ran = run("verify", IP, "--bot", "googlebot", "--json")
    assert ran.verdicts == {(IP, "Googlebot"): verdict}
    assert ran.code == (verdict != "verified")


def test_a_timeout_is_unknown_and_a_silent_server_is_given_up(run, web, monkeypatch):
    monkeypatch.setattr(lookups, "_MOST_SILENCES", 1)
    monkeypatch.setattr(verify, "AT_ONCE", 1)
    web.names[REVERSE] = None
    ran = run("verify", IP, "192.0.2.2", "--bot", "Googlebot", "--json")
    assert list(ran.verdicts.values()) == ["unknown", "unknown"]
    assert set(web.lookups) == {(REVERSE, "PTR")}


def test_every_spelling_is_one_address_with_one_lookup(run, web, name):
    name(IP, REAL)
    name("2001:db8::a", "v6.googlebot.com")
    spellings = [
        IP,
        f"::ffff:{IP}",
        "::FFFF:c000:201",
        "2001:DB8:0:0::000A",
        "[2001:db8::a]",
        " 2001:db8::a%eth0",
    ]
    ran = run("verify", *spellings, "--json")
    assert ran.verdicts == {(IP, "Googlebot"): "verified", ("2001:db8::a", "Googlebot"): "verified"}
    assert sorted(kind for _, kind in web.lookups) == ["A", "AAAA", "PTR", "PTR"]


def test_with_no_claim_it_names_the_bot(run, web, name, tmp_path):
    hosts = {
        "Bingbot": "a.search.msn.com",
        "Slurp": "a.crawl.yahoo.net",
        "Amazonbot": "a.crawl.amazonbot.amazon",
        "Applebot": "a.applebot.apple.com",
        "CCBot": "a.crawl.commoncrawl.org",
        "Oak AmbleBot": "a.oak.test",
    }
    expected = {("128.194.7.7", "IRLbot"): "verified", ("192.0.2.99", None): "impostor", (IP, None): "unknown"}
    for number, (bot, host) in enumerate(hosts.items(), 10):
        name(f"192.0.2.{number}", host)
        expected[f"192.0.2.{number}", bot] = "verified"
    web.names[REVERSE] = RCODE.SERVFAIL
    ours = ("--set", "agent.token=Oak", "--set", "agent.domain=OAK.test.")
    ran = run("verify", *(address for address, _ in expected), *ours, "--json")
    assert (ran.code, ran.verdicts) == (1, expected)
    assert run("verify", "192.0.2.10", "--bot", "msnbot").code == 0
    assert run("verify", "192.0.2.10", "--bot", "Slurp").code == 1
    assert run("verify", "192.0.2.15", "--bot", "oak", *ours).code == 0
    assert "unknown" in run("verify", "192.0.2.15", "--bot", "AmbleBot").out
    assert not (tmp_path / "crawl-data").exists()


def test_lookups_overlap_up_to_the_bound(run, monkeypatch):
    names, flying, most = lookups.Lookups.names, set(), 0

    async def counted(self, address):
        nonlocal most
        flying.add(address)
        await asyncio.sleep(0)
        most = max(most, len(flying))
        found = await names(self, address)
        flying.remove(address)
        return found

    monkeypatch.setattr(lookups.Lookups, "names", counted)
    assert len(run("verify", *(f"192.0.2.{n}" for n in range(200)), "--json").verdicts) == 200
    assert most == verify.AT_ONCE


@pytest.mark.parametrize(
    "content",
    [
        LIST.encode(),
        LIST.encode("utf-8-sig"),
        gzip.compress(LIST.encode()),
        "# ours\r\n ::ffff:192.0.2.3/124 # one\r\n\r\n2001:DB8::/64".encode("utf-16"),
    ],
)
def test_ranges_from_a_file_decide_without_dns(run, web, tmp_path, content):
    (tmp_path / "list").write_bytes(content)
    addresses = ("192.0.2.15", "192.0.2.16", "2001:db8::1", "2001:db8:0:1::", "::c000:201")
    ran = run("verify", *addresses, "--bot", "Googlebot", "--ranges", "list", "--json")
    assert list(ran.verdicts.values()) == ["verified", "impostor", "verified", "impostor", "impostor"]
    assert not web.lookups


def test_ranges_from_a_url(run, web, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(web.ca_file))
    web.sites["a.test"] = web.sites["127.0.0.1"] = {
        "/": moved("/list"),
        "/list": Reply(gzip.compress(LIST.encode()), headers={"Content-Encoding": "gzip"}),
        "/loop": moved("/loop"),
        "/plain": moved(web.url("a.test")),
        "/away": moved(web.url("127.0.0.2")),
        "/large": text("192.0.2.1\n" * 1_000_001),
    }
    allow = ("--set", "network.allow=127.0.0.1")
    assert run("verify", IP, "--ranges", web.url("127.0.0.1")).code == 0
    assert run("verify", IP, "--ranges", web.url("a.test", secure=True), *allow).code == 0
    for url, options, why in (
        (web.url("a.test"), (), "network.allow"),
        (web.url("127.0.0.1", "/away"), (), "network.allow"),
        (web.url("a.test", "/plain", secure=True), allow, "plain HTTP"),
        (web.url("a.test", "/loop"), allow, "too many redirects"),
        (web.url("a.test", "/none"), allow, "HTTP 404"),
        (web.url("a.test", "/large"), allow, "larger than"),
        (web.url("none.test"), allow, "no such name"),
    ):
        ran = run("verify", IP, "--ranges", url, *options)
        assert (ran.code, ran.out) == (1, "") and why in ran.err


def test_ranges_agree_with_a_plain_search():
    rng = random.Random(1)
    networks = [ip_network((rng.randrange(4096), rng.randint(24, 32)), strict=False) for _ in range(40)]
    listed = ranges.Ranges(networks)
    for address in map(ip_address, range(4200)):
        assert bool(listed.holding(address)) == any(address in each for each in networks)


def test_a_file_adds_and_replaces_bots(run, name, tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/elm.json").write_text(LIST)
    (tmp_path / "etc/bots.yaml").write_text(
        "Elm:\n  published: elm.json\ngooglebot:\n  domains: [.google.com]\n"
    )
    name("192.0.2.77", "a.google.com")
    ran = run("verify", IP, "192.0.2.77", "128.194.0.1", "--bots", "etc/bots.yaml", "--json")
    assert (ran.code, [bot for _, bot in ran.verdicts]) == (0, ["Elm", "googlebot", "IRLbot"])


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        ("", "", "either addresses or --log"),
        ("192.0.2.256", "", "not an IP address"),
        ("f", "", "--log"),
        (f"{IP} --bot Gogglebot", "", "Googlebot, Bingbot"),
        ("--log f --ranges f", "", "needs --bot"),
        ("--log none", "", "cannot read none"),
        ("--log f", "\n", "empty"),
        (f"{IP} --ranges f", "# none", "no ranges"),
        (f"{IP} --ranges f", "192.0.2.0/24\n192.0.2/33", "line 2"),
        (f"{IP} --ranges f", '{"prefixes": [', "not valid JSON"),
        (f"{IP} --ranges f", '{"prefixes": [1]}', "ipv4Prefix"),
        (f"{IP} --ranges http://", "", "not a valid URL"),
        (f"{IP} --bots f", "- Elm", "expected each bot"),
        (f"{IP} --bots f", "Elm: [", "not valid YAML"),
        (f"{IP} --bots f", "Elm: {domain: elm.test}", "Elm: domain: expected tokens, domains"),
        (f"{IP} --bots f", "Elm: {domains: com}", "expected a domain"),
    ],
)
def test_bad_input_is_named(run, tmp_path, arguments, content, message):
    (tmp_path / "f").write_text(content)
    ran = run("verify", *arguments.split())
    assert ran.code == 2 and message in ran.err
