"""A crawl on a head and two nodes, one an hour ahead, that loses a link, a node and its driver on the way.

`test_cluster.py` runs this in its namespace. With a number after the folder, it goes through its mishaps so often.
"""

import json
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

from tests.support import cluster
from tests.support.crawls import Crawl, wait_until
from tests.support.web import Web, moved, page, tree

DELAY, ADDRESS_DELAY = 0.3, 0.1
SECRET = "opensesame"


def main(home, rounds=1):
    def step(what):
        print(f"{time.monotonic() - began:5.1f} s, {len(web.log)} requests: {what}", flush=True)

    def goes_on(machine, requests=6):
        before = len(hits_from(machine))
        wait_until(lambda: len(hits_from(machine)) >= before + requests or driver.poll() is not None, 300)
        assert driver.poll() is None, driver.communicate()[1]

    def hits_from(machine):
        return [hit for hit in web.log if hit.client == f"10.77.0.{100 + machine.number}"]

    def endless(hit):
        """It keeps the crawl going until the mishaps are over, with a URL queued while another is fetched."""
        number = hit.target[1:] or "0"
        return page(f"/{int(number) + 1}", f"/{int(number) + 2}") if number.isdigit() else None

    began = time.monotonic()
    cluster.build_bridges()
    web = Web(home, cluster.WEB)
    crawl = Crawl(home, web)
    crawl.env |= cluster.environment()
    head, *nodes = (cluster.Machine(number, home, crawl.env, skew=3600 * (number == 2)) for number in range(3))
    crawl.prefix = head.prefix
    for group in ([head], nodes):
        for machine in group:
            machine.start()
        for machine in group:
            machine.wait()
    step("the cluster is up")

    hosts = [f"s{number}.test" for number in range(12)]
    spares = [f"spare{number}.test" for number in range(8)]
    for number, host in enumerate(hosts):
        other = hosts[number - 1]
        web.sites[host] = tree(20 * rounds) | {"/19": page(web.url(other, "/hidden")), "/hidden": page()}
        web.sites[host] |= {"/robots.txt": moved(web.url(other, "/rules"))} if number % 4 == 0 else {}
        web.names[host] = [cluster.WEB[number % 4]]
    for number, host in enumerate(spares):  # Each shard has one that needs no turn from the other.
        web.sites[host], web.names[host] = endless, [cluster.WEB[number]]
    late = [f"late{number}.test" for number in range(4)]
    web.sites |= dict.fromkeys(late, tree(2))
    hasty = ["--delay", DELAY, "--set", f"politeness.ip_delay={ADDRESS_DELAY}"]
    command = ["--cluster", cluster.HEAD, "--workers", 2, "--max-depth", 100_000, *hasty]
    keyed = ["--set", f"sites.{hosts[1]}.headers.X-Key=${{KEY}}"]
    crawl.env = crawl.env | {"KEY": SECRET}  # The nodes do not have it.
    command += [*keyed, *map(web.url, hosts + spares)]
    driver = crawl.start(*command)
    for turn in range(rounds):
        stays, leaves = nodes if turn % 2 else reversed(nodes)
        goes_on(leaves, 20)
        step("cutting a link")
        leaves.link("down")
        cut = time.time()
        time.sleep(3)
        goes_on(stays)
        assert hits_from(leaves)[-1].arrived < cut + 2.5, "it went on, where it could not hear of an exclusion"
        if turn == 1:  # For so long that Ray gives the node up, and it has to be started again.
            wait_until(lambda: crawl.status()["nodes_away"], 300)
            leaves.link("up")
            wait_until(leaves.has_ended, 300)
            leaves.start()
        leaves.link("up")
        goes_on(leaves)
        step("killing a node")
        leaves.kill()
        goes_on(stays)
        assert json.loads(crawl("status", "--json").stdout)["nodes_away"] == [f"node:{leaves.address}"]
        if rounds > 1:
            assert "is away" in crawl("export", "pages", code=1).stderr
            assert "not every worker" in crawl("add", *hasty, *map(web.url, late[:2])).stderr
        leaves.start()
        goes_on(leaves)
        step("killing an actor")
        [actor] = stays.processes("ray::Actor")
        os.kill(actor, signal.SIGKILL)
        time.sleep(0.5)
        goes_on(stays)
        step("killing the driver")
        if turn:
            crawl("stop")
        else:
            driver.kill()
        crawl.finish(driver, 0 if turn else -signal.SIGKILL)
        driver = crawl.start(*command)
        time.sleep(3)
    for node in nodes:
        goes_on(node)
    if rounds > 1:
        step("lengthening the delay")
        assert "has the change" in crawl("set", "politeness.default_delay=1.5s").stderr
        before = {host: len(web.hits(host)) for host in spares}
        wait_until(lambda: all(len(web.hits(host)) >= before[host] + 3 for host in spares), 300)
        assert min(web.gaps(host)[-1] for host in spares) >= 1.5
        crawl("set", f"politeness.default_delay={DELAY}")
    step("adding, removing and excluding")
    assert "has the change" in crawl("add", *hasty, *map(web.url, late)).stderr
    crawl("remove", *spares[::2])
    crawl("exclude", *spares[1::2])
    excluded = time.time()
    assert "Finished" in crawl.finish(driver).stderr
    step("finished")

    assert max(hit.arrived for hit in web.log if hit.host in spares) < excluded + 1
    assert min(gap for host in web.sites for gap in web.gaps(host)) >= DELAY
    for address in cluster.WEB:
        hits = [hit for hit in web.log if hit.address == address]
        assert min(later.arrived - hit.arrived for hit, later in pairwise(hits)) >= ADDRESS_DELAY
    assert any(len({hit.client for hit in web.log if hit.address == address}) == 2 for address in cluster.WEB)

    assert all((hit.headers.get("x-key") == SECRET) == (hit.host == hosts[1]) for hit in web.log)
    for machine in (head, *nodes):
        search = [*machine.prefix, "grep", "-rl", "--devices=skip", SECRET, cluster.SCRATCH, machine.disk]
        assert subprocess.run(search).returncode == 1, "the secret was written down"

    expected = {
        web.url(host, target) for host in hosts + late for target in web.sites[host] if target != "/robots.txt"
    }
    exported = [json.loads(line) for line in crawl("export", "pages").stdout.splitlines()]
    assert sorted(
        row["url"] for row in exported if row["outcome"] == "fetched" and row["host"] not in spares
    ) == sorted(expected)
    assert {row["host"] for row in exported if row["outcome"] == "removed"} == {*spares[::2]}
    archived = Counter()
    for node in nodes:
        crawl.folder = node.disk
        assert crawl.archives()
        archived += crawl.archived()
    assert set(archived.values()) == {1} and expected <= archived.keys() and not (head.disk / "state").exists()
    chain = json.loads(crawl("inspect", web.url(hosts[0], "/hidden"), "--json").stdout)["chain"]
    assert chain[0] == web.url(hosts[1])
    if rounds > 1:
        assert crawl.status()["outcomes"]["fetched"] == len(archived)
        for host in (hosts[0], *spares[:4]):
            audit = json.loads(crawl("audit", host, "--json").stdout)
            assert audit["breaches"] == [] and 0 < audit["requests"] <= len(web.hits(host)), audit
        assert all(host in crawl("report", "-o", "-").stdout for host in hosts[:2])
        assert len(crawl("export", "links").stdout.splitlines()) > len(expected)
        assert "keeps its number" in crawl("--workers", 3, code=2).stderr
        assert "revisited: 0 changed" in crawl("recrawl", "--all", *keyed).stderr
    step("checked")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
