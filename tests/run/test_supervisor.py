import asyncio
import random

from crawler.config.settings import Limits
from crawler.engine.messages import Report
from crawler.policy.exclusions import Exclusions
from crawler.run.supervisor import Ending, Quotas, supervise


def test_quotas_never_exceed_the_limit_and_reach_it_whoever_has_the_work():
    chance = random.Random(11)
    for _ in range(200):
        limit, shards = chance.randrange(1, 300), chance.randrange(1, 6)
        work = [chance.choice([0, 3, 1000]) for _ in range(shards)]
        quotas, pages = Quotas(limit, shards), [0] * shards
        for _ in range(200):
            reports = []
            for shard, quota in enumerate(quotas.quotas):
                pages[shard] = min(pages[shard] + chance.randrange(30), work[shard], quota)
                busy = pages[shard] < work[shard]
                if quotas.share and not busy:
                    quota = pages[shard] + (quota - pages[shard]) // 2
                report = Report({}, 0, 0, 0, 0, None, False, False, 0, quota, busy and pages[shard] == quota, 0)
                reports.append(report if chance.random() < 0.9 else None)
            quotas.update(reports)
            assert sum(quotas.quotas) <= limit
        assert sum(pages) == min(limit, sum(work))


def test_the_page_limit_is_not_reached_with_pages_that_died_with_their_shard():
    class Scripted:
        def __init__(self, *pages):
            self.pages = list(pages)

        async def report(self, control):
            if (pages := self.pages.pop(0)) is None:
                return None
            return Report({"fetched": pages}, 0, 0, 0, 0, None, False, False, 0, 5, False, 0)

    shards, exclusions = [Scripted(4, 5, 5, 5), Scripted(5, None, 3, 5)], Exclusions()
    supervising = supervise(shards, Limits(max_pages=10), lambda: exclusions, asyncio.Event(), lambda _: None)
    assert asyncio.run(supervising) == Ending.MAX_PAGES and not shards[1].pages
