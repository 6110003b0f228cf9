import asyncio
from math import inf

import pytest

from crawler import clock
from crawler.frontier.turns import Ask, Turnstile
from crawler.policy import domains
from crawler.shard.messages import Grant, Held
from crawler.shard.turns import Turns

KEY = "192.0.2.1"
OWNER = domains.owner(KEY, 2)


@pytest.mark.parametrize("asked_twice", [False, True])
def test_a_turn_that_outlives_the_shard_that_granted_it_is_still_the_only_one(asked_twice):
    async def main():
        sent, granted = [], []
        holder = Turns(Turnstile(1, 0), 1 - OWNER, 2, lambda _, message: sent.append(message), lambda: None)
        taking = asyncio.create_task(holder.take(KEY, 1, "a", urgent=False))
        await asyncio.sleep(0)
        ask = sent.pop()
        holder.on_grant(Grant(KEY, ask.ticket))
        done = await taking

        reborn = Turns(
            Turnstile(1, clock.now()), OWNER, 2, lambda _, grant: granted.append(grant), lambda: None
        )
        holder.on_restart(OWNER)
        if asked_twice:  # The old life died before it could say that it had taken the batch.
            reborn.on_ask(ask)
            reborn.grant_due(inf)
            holder.on_grant(granted.pop())
        reborn.on_ask(Ask(KEY, 1 - OWNER, 7, 1, "b", False))
        assert sent == [Held(ask)]
        reborn.turnstile.hold(ask)
        reborn.grant_due(inf)
        assert not granted and reborn.turnstile.holders() == {1 - OWNER}

        holder.give_back(done)
        reborn.on_done(sent.pop())
        reborn.grant_due(inf)
        assert granted == [Grant(KEY, 7)]

    asyncio.run(main())
