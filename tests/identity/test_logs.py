import gzip
import json
import random

import pytest

from crawler.config.settings import Agent
from crawler.identity import bots, logs

IP = "192.0.2.1"
GOOGLE = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
KNOWN = bots.known(Agent(token="Oak"))


def line(client=IP, agent=GOOGLE, user="-", path="/", referrer="-"):
    return (
        f'{client} - {user} [02/Jan/2026:10:00:00 +0000] "GET {path} HTTP/1.1" 200 5 "{referrer}" "{agent}"\n'
    )


def read(tmp_path, text):
    (tmp_path / "log").write_text(text)
    log = logs.read([str(tmp_path / "log")], KNOWN)
    return log, {(str(address), bot.name): count for (address, bot), count in log.claims.items()}


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        (line(), (IP, "Googlebot")),
        (line(f"a.test:443 {IP}"), (IP, "Googlebot")),
        (line(f"192.0.2.9 {IP}"), (IP, "Googlebot")),
        (line("a.test:80 2001:DB8:0::1"), ("2001:db8::1", "Googlebot")),
        (line("fe80::1%eth0"), ("fe80::1", "Googlebot")),
        (line(f"::ffff:{IP}"), (IP, "Googlebot")),
        (line().rstrip() + ' "192.0.2.9" 0.003', (IP, "Googlebot")),
        (line(user='""'), (IP, "Googlebot")),
        (line(user=r"192.0.2.9 - - [x] \"y"), (IP, "Googlebot")),
        (line(agent="Googlebot-Image/1.0", referrer="x\\\\"), (IP, "Googlebot")),
        (line(agent=r"\x22Googlebot\x22"), (IP, "Googlebot")),
        (line(agent="msnbot-media/1.1"), (IP, "Bingbot")),
        (line(agent="Mozilla/5.0 (compatible; Yahoo! Slurp)"), (IP, "Slurp")),
        (line(agent=Agent(token="Oak").headers["User-Agent"]), (IP, "Oak AmbleBot")),
        (line(agent=Agent(token="Elm").headers["User-Agent"]), None),
        (line(agent="Slurpee NotGooglebot"), None),
        (line(agent="", user="Googlebot", path="/Googlebot", referrer="http://googlebot.com/"), None),
        (line(agent="curl", referrer=r"x\" \"Googlebot"), None),
    ],
)
def test_the_claim_is_the_user_agents(tmp_path, text, claim):
    log, claims = read(tmp_path, text)
    assert claims == ({claim: 1} if claim else {})
    assert log.complete


@pytest.mark.parametrize(
    "text",
    [
        "nonsense\n",
        "\0" * 50 + line(),
        line("crawl-1.googlebot.com"),
        line("192.0.2.999"),
        line(f"192.0.2.9, {IP}"),
        line()[:-20] + "\n",
        line().rstrip() + line(),
        line(path="x" * 250_000),
        f"{IP} - " + " [" * 45_000 + "\n",
    ],
    ids=range(9),
)
def test_an_unreadable_line_is_counted_and_the_next_is_read(tmp_path, text):
    log, claims = read(tmp_path, "\n" + text + line())
    assert (log.lines, log.unreadable, claims) == (2, 1, {(IP, "Googlebot"): 1})
    assert log.examples[0].endswith("line 2")


def test_nothing_that_a_visitor_sends_changes_the_fields(tmp_path):
    rng = random.Random(1)
    pieces = ['\\"', "\\\\", " ", "[", "] ", "bingbot", " 200 5 ", "192.0.2.9", "-"]

    def sent():
        return "".join(rng.choices(pieces, k=rng.randint(1, 12)))

    log, claims = read(tmp_path, "".join(line(user=sent(), path=sent(), referrer=sent()) for _ in range(3000)))
    assert log.complete and claims == {(IP, "Googlebot"): 3000}


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_a_log_gets_one_lookup_for_each_address(run, web, name, tmp_path, save):
    name(IP, "a.googlebot.com")
    text = line(agent="bingbot") + line() * 50 + line(f"::ffff:{IP}") + line("192.0.2.2", "curl")
    (tmp_path / "log").write_bytes(save(text))
    ran = run("verify", "--log", "log", "--json")
    rows = [(row["bot"], row["verdict"], row["requests"]) for row in json.loads(ran.out)["results"]]
    assert (ran.code, rows) == (1, [("Googlebot", "verified", 51), ("Bingbot", "impostor", 1)])
    assert [kind for _, kind in web.lookups] == ["PTR", "A"]
    assert run("verify", "--log", "log", "--bot", "Googlebot").code == 0


@pytest.mark.parametrize(
    ("other", "message"),
    [("?\n", "1 unreadable line (log, line 2)"), (line().partition(' "-"')[0], "1 line with no User-Agent")],
)
def test_an_unchecked_line_is_never_a_pass(run, name, tmp_path, other, message):
    name(IP, "a.googlebot.com")
    (tmp_path / "log").write_text(line() + other)
    ran = run("verify", "--log", "log")
    assert ran.code == 1 and "verified" in ran.out and message in ran.err


def test_a_cut_gzip_file_is_an_error(run, tmp_path):
    (tmp_path / "log").write_bytes(gzip.compress(line().encode() * 1000)[:-20])
    ran = run("verify", "--log", "log")
    assert ran.code == 2 and "cannot read log" in ran.err


def test_a_log_on_standard_input(crawl, name):
    name(IP, "a.googlebot.com")
    assert crawl("verify", "--log", "-", stdin=line()).stdout.split()[:4] == [IP, "verified", "Googlebot", "1"]
