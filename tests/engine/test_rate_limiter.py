import random
from math import inf

from crawler.engine.rate_limiter import PermitRequest, RateLimiter


def ask(ticket, site="s", gap=2, shard=0, key="k"):
    return PermitRequest(key, shard, ticket, gap, site, False)


def drain(limiter):
    order = []
    while (now := limiter.next_due()) < inf:
        for permit in limiter.due(now):
            order.append((now, permit))
            limiter.done(permit.key, permit.shard, permit.ticket, now)
    return order


def test_a_site_with_many_hosts_does_not_crowd_out_another():
    limiter = RateLimiter(2, since=0)
    for ticket, site in enumerate(["farm"] * 50 + ["honest"]):
        limiter.ask(ask(ticket, site), 0)
    assert [permit.site for _, permit in drain(limiter)].index("honest") == 2


def test_a_restarted_shards_permit_is_taken_back():
    limiter = RateLimiter(2, since=0)
    assert limiter.ask(ask(1, shard=1), 10) and not limiter.ask(ask(2), 10)
    assert not list(limiter.due(1000))
    limiter.revoke(1, 1000)
    assert drain(limiter) == [(1002, ask(2))]


def test_every_permit_is_granted_once_and_keeps_the_longer_of_two_gaps():
    chance = random.Random(10)
    limiter = RateLimiter(3, since=0)
    asks = [ask(n, chance.choice("abc"), chance.choice([0.5, 3]), key=chance.choice("xyz")) for n in range(300)]
    assert not any(limiter.ask(each, 0) for each in asks)
    last = {}
    granted = drain(limiter)
    for now, permit in granted:
        ended, gap = last.get(permit.key, (0, 0))
        assert now - ended == max(gap, permit.gap)
        last[permit.key] = (now, permit.gap)
    assert sorted(permit for _, permit in granted) == sorted(asks)


def test_a_permit_that_our_last_incarnation_granted_earns_its_gap():
    limiter = RateLimiter(2, since=10)
    assert not limiter.ask(ask(2), 10)
    limiter.done("k", 1, 1, 11)
    assert drain(limiter) == [(13, ask(2))]


def test_a_gap_that_was_lengthened_while_permits_waited_binds_the_next():
    limiter = RateLimiter(2, since=0)
    assert limiter.ask(ask(1), 10) and not limiter.ask(ask(2), 10)
    limiter.done("k", 0, 1, 10, gap=30)
    assert limiter.next_due() == 40
