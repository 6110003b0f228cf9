"""How many requests a crawler makes, by the server's own log, until it has 90% of a real site's true pages."""

import argparse
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import unquote

from bench.measure import amble
from bench.sites import FOLDER, SITES

SHARE = 0.9
CRAWLERS = {
    "amble": "Amble",
    "breadth": "Amble, breadth first",
    "other": "Other Amble",
    "wget": "wget",
    "scrapy": "Scrapy",
}
PEERS = {"wget", "scrapy"}
BREADTH = ["--set", "scope.order=breadth", "--set", "scope.skip_low_yield=false"]
# Only <a> and <area>: no images, styles or scripts. It obeys robots.txt by default.
WGET = "wget --no-config --no-proxy --no-verbose --recursive --level=inf --follow-tags=a,area --delete-after"
WGET_SAW_AN_HTTP_ERROR = 8


class Tally:
    """What an access log shows so far, up to the cap."""

    def __init__(self, log, truth, cap):
        self.log, self.cap = log, cap
        self.missing = set(truth)
        self.needed = math.ceil(SHARE * len(truth))
        self.requests = self.found = 0
        self.enough_after = None
        self.unfinished = ""

    def update(self):
        *lines, self.unfinished = (self.unfinished + self.log.read()).split("\n")
        for line in lines[: self.cap - self.requests]:
            self.requests += 1
            if line.startswith("200 GET ") and (page := unquote(line.split()[2])) in self.missing:
                self.missing.remove(page)
                self.found += 1
                if self.found == self.needed:
                    self.enough_after = self.requests


def true_pages(home):
    return {unquote(path) for path in (home / "truth.txt").read_text().splitlines()}


def command(crawler, seed, options):
    return {
        "amble": amble(seed, "--delay", 0),
        "breadth": amble(seed, "--delay", 0, *BREADTH),
        "other": amble(seed, "--delay", 0, python=options.other),
        "wget": [*WGET.split(), seed],
        "scrapy": [sys.executable, Path(__file__).with_name("site_spider.py"), seed],
    }[crawler]


def watch(crawler, process, tally, options):
    """Wait until the crawl ends or should be stopped, and say which."""
    deadline = time.monotonic() + options.seconds
    while True:
        time.sleep(0.1)
        status = process.poll()
        tally.update()
        if tally.requests == tally.cap:
            return "capped"
        if status is not None:
            return "ended" if status == 0 or (crawler, status) == ("wget", WGET_SAW_AN_HTTP_ERROR) else "failed"
        if tally.enough_after and crawler in PEERS and not options.totals:
            return "stopped"
        if time.monotonic() > deadline:
            return "timed out"


def run(crawler, site, options):
    """Crawl one site afresh, and give the table's cell."""
    home = options.folder / site.name
    with (
        site.served(options.folder),
        (home / "access.log").open() as log,
        tempfile.TemporaryDirectory(prefix="amble-bench-") as folder,
        tempfile.TemporaryFile("w+", errors="replace") as output,
    ):
        tally = Tally(log, true_pages(home), options.cap)
        arguments = command(crawler, f"{site.url}/", options)
        process = subprocess.Popen(arguments, cwd=folder, stdout=output, stderr=output, start_new_session=True)
        try:
            ending = watch(crawler, process, tally, options)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        if ending == "failed":
            output.seek(0)
            print(f"{CRAWLERS[crawler]} failed on {site.name}:\n{output.read()[-1000:]}", file=sys.stderr)
    (home / "access.log").rename(home / f"access-{crawler}.log")
    if ending == "stopped":
        return f"**{tally.enough_after}**"
    return f"**{tally.enough_after or 'never'}** ({tally.requests} requests, {tally.found} found, {ending})"


def prepare(arguments):
    """Read the options, and install what is missing while there is still a network."""
    parser = argparse.ArgumentParser(prog="python -m bench yield", description=__doc__)
    parser.add_argument("--sites", nargs="+", choices=SITES, default=list(SITES))
    parser.add_argument("--tuning", action="store_true", help="leave out the held-out site")
    parser.add_argument("--crawlers", nargs="+", choices=CRAWLERS)
    parser.add_argument("--other", metavar="PYTHON", type=os.path.abspath, help="one that has another Amble")
    parser.add_argument("--totals", action="store_true", help="let wget and Scrapy go on after 90%%")
    parser.add_argument("--cap", type=int, default=1500, help="the most requests in a run")
    parser.add_argument("--seconds", type=float, default=900, help="the longest run")
    parser.add_argument("--folder", type=Path, default=FOLDER, help="where the sites and their logs are kept")
    options = parser.parse_args(arguments)
    options.folder = options.folder.resolve()
    options.crawlers = options.crawlers or [name for name in CRAWLERS if name != "other" or options.other]
    options.sites = [SITES[name] for name in options.sites if not (options.tuning and SITES[name].held_out)]
    if "other" in options.crawlers and not options.other:
        parser.error("the crawler 'other' needs --other")
    if os.geteuid():
        parser.error("run it as root: it installs Debian's packages, and starts their servers")
    for site in options.sites:
        site.install(options.folder)
    return options


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main(options):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    print(f"Requests until {SHARE:.0%} of the true pages, with a cap of {options.cap:,}\n")
    row("Site (true pages)", *map(CRAWLERS.get, options.crawlers))
    row("---", *["---"] * len(options.crawlers))
    for site in options.sites:
        label = f"{site.name}{', held out' * site.held_out} ({len(true_pages(options.folder / site.name))})"
        row(label, *(run(crawler, site, options) for crawler in options.crawlers))
