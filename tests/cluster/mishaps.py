"""What an operator meets when a cluster is not as it was. Too slow for every run of the tests:

unshare --net --pid --kill-child --mount-proc python -m tests.cluster.mishaps FOLDER
"""

import os
import secrets
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.support import cluster
from tests.support.crawls import Crawl, wait_until
from tests.support.web import Web, tree

PAGES = 400
CANCELLED = """
import asyncio, crawler
async def main():
    try:
        await asyncio.wait_for(crawler.Crawl().run(), 6)
    except TimeoutError:
        print("cancelled")
asyncio.run(main())
"""


def main(home):
    def busy(*arguments):
        before, driver = len(web.log), crawl.start(*arguments)
        wait_until(lambda: len(web.log) > before + 20 or driver.poll() is not None)
        return driver

    def ends(driver, code, words):
        ended = crawl.finish(driver, code)
        print(f"{time.monotonic() - began:5.1f} s: {ended.stderr[-700:]}", flush=True)
        assert words in ended.stderr and not ended.stdout

    began = time.monotonic()
    cluster.build_bridges()
    web = Web(home, cluster.WEB)
    crawl = Crawl(home, web)
    crawl.env |= cluster.environment()
    head, node = (cluster.Machine(number, home, crawl.env, skew=-3600 * number) for number in range(2))
    crawl.prefix = head.prefix
    (home / "small").mkdir()
    subprocess.run([*node.prefix, "mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", "small"], check=True)
    head.start()
    head.wait()
    node.start(cores=2)
    node.wait()
    hosts = [f"s{number}.test" for number in range(8)]
    for host, address in zip(hosts, cluster.WEB, strict=True):
        web.sites[host], web.names[host] = tree(PAGES), [address]
    command = ["--cluster", cluster.HEAD, "--workers", 2, "--delay", 0.3, "--max-pages", PAGES]

    (home / "many.txt").write_text("".join(f"http://s{number}.test/\n" for number in range(500_000)))
    driver = crawl.start(*command, "--seeds", "many.txt")
    wait_until(lambda: (node.disk / "state").exists())
    driver.send_signal(signal.SIGINT)
    ends(driver, 130, "")

    ends(crawl.start(*command, "--dir", "small", web.url(hosts[0])), 1, "the disk is full")

    driver = busy(*command, *map(web.url, hosts))
    node.kill()
    (node.disk / "state").rename(home / "state")
    node.start(cores=2)
    ends(driver, 2, "is missing on")
    assert not (node.disk / "state").exists()
    (home / "state").rename(node.disk / "state")

    node.kill()
    wait_until(lambda: "is away" in crawl("status", code=1).stderr)
    for number in (signal.SIGINT, signal.SIGTERM):
        driver = crawl.start()
        assert "Waiting for node:" in driver.stderr.readline()
        driver.send_signal(number)
        ends(driver, 128 + number, "")
    program = [*head.prefix, sys.executable, "-c", CANCELLED]
    cancelled = subprocess.run(program, env=crawl.env, capture_output=True, text=True, timeout=30)
    assert cancelled.stdout == "cancelled\n" and "Traceback" not in cancelled.stderr, cancelled

    (home / "site-1/sitecustomize.py").write_text("import sys; sys.modules['crawler'] = None")
    node.start(cores=2)
    ends(crawl.start(), 1, "Is Amble installed there?")
    node.kill()
    (home / "site-1/sitecustomize.py").unlink()
    wait_until(lambda: "is away" in crawl("status", code=1).stderr)

    node.start(cores=2)
    driver = busy()
    os.kill(node.processes("ray::Actor")[0], signal.SIGKILL)
    ends(driver, 0, "max")
    crawl.folder = node.disk
    assert list(crawl.archived().values()) == [1] * PAGES

    password = secrets.token_hex(8)
    proxied = ["--dir", "proxied", "--max-time", 6, "--set", f"network.proxy=http://me:{password}@127.0.0.1:9"]
    ends(crawl.start(*command, *proxied, web.url(hosts[0])), 0, "time")
    for machine in (head, node):
        search = ["grep", "-rlF", "-D", "skip", "-e", password, "-e", crawl.env["RAY_AUTH_TOKEN"]]
        found = subprocess.run([*machine.prefix, *search, cluster.SCRATCH, home], capture_output=True)
        assert found.returncode == 1, found

    driver = busy("--max-pages", 100 * PAGES)
    os.kill(head.processes("gcs/gcs_server")[0], signal.SIGKILL)
    ends(driver, 1, "GCS")
    assert min(gap for host in hosts[1:] for gap in web.gaps(host)) >= 0.3  # The first had several crawls.


if __name__ == "__main__":
    main(Path(sys.argv[1]))
