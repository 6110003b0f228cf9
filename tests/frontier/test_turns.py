import random
from math import inf

from crawler.frontier.turns import Ask, Turnstile


def ask(ticket, site="s", gap=2, shard=0, key="k"):
    return Ask(key, shard, ticket, gap, site, False)


def drain(turnstile):
    order = []
    while (now := turnstile.next_due()) < inf:
        for turn in turnstile.due(now):
            order.append((now, turn))
            turnstile.done(turn.key, turn.shard, turn.ticket, now)
    return order


def test_a_site_with_many_hosts_does_not_crowd_out_another():
    turnstile = Turnstile(2, since=0)
    for ticket, site in enumerate(["farm"] * 50 + ["honest"]):
        turnstile.ask(ask(ticket, site), 0)
    assert [turn.site for _, turn in drain(turnstile)].index("honest") == 2


def test_a_restarted_shards_turn_is_taken_back():
    turnstile = Turnstile(2, since=0)
    assert turnstile.ask(ask(1, shard=1), 10) and not turnstile.ask(ask(2), 10)
    assert not list(turnstile.due(1000))
    turnstile.revoke(1, 1000)
    assert drain(turnstile) == [(1002, ask(2))]


def test_every_turn_is_granted_once_and_keeps_the_longer_of_two_gaps():
    chance = random.Random(10)
    turnstile = Turnstile(3, since=0)
    asks = [ask(n, chance.choice("abc"), chance.choice([0.5, 3]), key=chance.choice("xyz")) for n in range(300)]
    assert not any(turnstile.ask(each, 0) for each in asks)
    last = {}
    granted = drain(turnstile)
    for now, turn in granted:
        ended, gap = last.get(turn.key, (0, 0))
        assert now - ended == max(gap, turn.gap)
        last[turn.key] = (now, turn.gap)
    assert sorted(turn for _, turn in granted) == sorted(asks)


def test_a_turn_that_our_last_life_granted_earns_its_gap():
    turnstile = Turnstile(2, since=10)
    assert not turnstile.ask(ask(2), 10)
    turnstile.done("k", 1, 1, 11)
    assert drain(turnstile) == [(13, ask(2))]
