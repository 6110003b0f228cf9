import asyncio
from math import inf

import pytest

from crawler import clock
from crawler.engine.messages import PermitGranted, PermitHeld
from crawler.engine.permits import Permits
from crawler.engine.rate_limiter import PermitRequest, RateLimiter
from crawler.policy import domains

KEY = "192.0.2.1"
OWNER = domains.owner(KEY, 2)


@pytest.mark.parametrize("asked_twice", [False, True])
def test_a_permit_that_outlives_the_shard_that_granted_it_is_still_the_only_one(asked_twice):
    async def main():
        sent, granted = [], []
        holder = Permits(RateLimiter(1, 0), 1 - OWNER, 2, lambda _, message: sent.append(message), lambda: None)
        taking = asyncio.create_task(holder.take(KEY, 1, "a", urgent=False))
        await asyncio.sleep(0)
        ask = sent.pop()
        holder.receive(PermitGranted(KEY, ask.ticket))
        done = await taking

        reborn = Permits(
            RateLimiter(1, clock.now()), OWNER, 2, lambda _, grant: granted.append(grant), lambda: None
        )
        holder.on_restart(OWNER)
        if asked_twice:  # The old incarnation died before it could say that it had taken the batch.
            reborn.receive(ask)
            reborn.grant_due(inf)
            holder.receive(granted.pop())
        reborn.receive(PermitRequest(KEY, 1 - OWNER, 7, 1, "b", False))
        assert sent == [PermitHeld(ask)]
        reborn.limiter.hold(ask)
        reborn.grant_due(inf)
        assert not granted and reborn.limiter.holders() == {1 - OWNER}

        holder.give_back(done)
        reborn.receive(sent.pop())
        reborn.grant_due(inf)
        assert granted == [PermitGranted(KEY, 7)]

    asyncio.run(main())
