"""Fill a crawl's frontier through its own interface: python -m bench.fill DIR HOSTS URLS"""

import random
import sys
from pathlib import Path

from bench.web import host
from crawler import memory
from crawler.extract.seeds import parse
from crawler.frontier.frontier import Frontier
from crawler.model import Outlinks
from crawler.policy import purposes
from crawler.run.prepare import prepared
from crawler.store.folder import Folder
from crawler.store.store import Store

SECTIONS = ["news", "sport", "culture", "science", "business", "travel", "opinion"]
WORDS = "council river school budget winter market garden bridge museum harbour station report".split()
PAGE = 50  # New links for each page that is said to have held them.


def fill(folder, hosts, urls):
    chance = random.Random(0)
    stems = [f"{chance.choice(SECTIONS)}/2026/{'-'.join(chance.choices(WORDS, k=3))}" for _ in range(9973)]
    seeds = [f"https://{host(number)}/" for number in range(hosts)]
    with prepared(folder, [], map(parse, seeds), print) as settings, Store.open(folder) as store:
        frontier = Frontier(settings, store, print)
        for seed in seeds:
            for start in range(0, urls // hosts, PAGE):
                found = [f"{seed}{stems[n % len(stems)]}-{n}/index.html" for n in range(start, start + PAGE)]
                frontier.add(Outlinks("\n".join(found), purposes.LINK, found[0], seed, 1), 0)
            store.commit()


if __name__ == "__main__":
    memory.tune()
    fill(Folder(Path(sys.argv[1])), int(sys.argv[2]), int(sys.argv[3]))
