"""python -m bench SCENARIO... --pages FOLDER, or python -m bench yield"""

import argparse
import asyncio
import json
import os
import resource
import shutil
import ssl
import subprocess
import sys
import tempfile
import time
from math import inf
from pathlib import Path
from statistics import median

import uvloop

from bench import cluster, pages, yields
from bench.measure import CORES, DELAY, amble, bare, measure, scrapy, wget2
from bench.web import SUFFIX, Web, host
from crawler.model import FAILURES

HOSTS = 500
SCENARIOS = [
    "peers",
    "bare",
    "protocols",
    "scrapy",
    "shapes",
    "workers",
    "cluster",
    "farm",
    "wide",
    "level",
    "deep",
]
SHAPES = ["tiny", "manual", "not_utf8", "five_megabytes", "off_site", "many_links"]


def show(label, cost):
    if label:
        print(f"  {label:<20}{cost}", flush=True)
    return cost


class Bench:
    def __init__(self, web, home, options):
        self.web, self.home, self.options = web, home, options
        self.pages = pages.Pages(options.pages, options.half, HOSTS)
        self.folder = home / "run"

    def fresh(self, scheme="https", hosts=HOSTS):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        seeds = self.folder / "seeds.txt"
        seeds.write_text("".join(f"{scheme}://{host(n)}/\n" for n in range(hosts)))
        return seeds

    def status(self):
        return json.loads(
            subprocess.check_output([sys.executable, "-m", "crawler", "status", "--json"], cwd=self.folder)
        )

    async def run(self, label, command):
        return show(label, await measure(self.web, command, self.folder, self.options.seconds))

    async def amble(self, label, *arguments, gap=DELAY, seconds=None, **how):
        """A run counts only if no gap was cut short and nothing failed, and a page only if it was stored."""
        cost = await measure(self.web, amble(*arguments), self.folder, seconds or self.options.seconds, **how)
        status = self.status()
        # Real pages have links that this web does not serve.
        failed = ({*FAILURES, "parked"} - {"http_error"}) & status["outcomes"].keys()
        if cost.shortest_gap < gap or failed:
            raise SystemExit(f"not a fair run: {cost}\n{status}")
        return show(label, cost._replace(pages=min(cost.pages, status["pages"])))

    async def compare(self, names, page, scheme="https", **how):
        """The crawlers take turns, since machines drift. Each ratio is the median of those within a round."""
        rates = {name: [] for name in names}
        for _ in range(self.options.rounds):
            for name in names:
                self.web.serve(page, **how)
                rates[name].append((await self.crawler(name, self.fresh(scheme))).rate)
        for name, its in rates.items():
            ratios = [ours / theirs for ours, theirs in zip(rates["Amble"], its, strict=True)]
            ratio = f"; Amble is {median(ratios):.2f}× that ({min(ratios):.2f} to {max(ratios):.2f})"
            print(f"  Median of {len(its)}: {name} {median(its):.0f} pages/CPU-s{ratio * (name != 'Amble')}")

    async def crawler(self, name, seeds):
        if name == "Amble":
            return await self.amble(name, "--seeds", seeds, "--delay", DELAY)
        if name == "Other Amble":
            return await self.run(name, amble("--seeds", seeds, "--delay", DELAY, python=self.options.other))
        if name == "Bare loop":
            return await self.run(name, bare(seeds))
        if name == "Scrapy":
            return await self.run(name, scrapy(seeds))
        return await self.run(name, wget2(seeds, self.web.ca_file, *name.split()[1:]))

    def peers_of(self, *names):
        return ["Amble", *["Other Amble"] * bool(self.options.other), *names]

    async def peers(self):
        print("HTTPS, a new connection for each fetch")
        await self.compare(self.peers_of("wget2", "wget2 --tls-resume"), self.pages.usual())

    async def bare(self):
        print("HTTPS, a new connection for each fetch")
        await self.compare(["Amble", "Bare loop", "wget2"], self.pages.usual())

    async def protocols(self):
        for scheme, keep_alive in (("https", True), ("http", False), ("http", True)):
            print(f"{scheme.upper()}, {'kept alive' if keep_alive else 'a new connection for each fetch'}")
            await self.compare(self.peers_of("wget2"), self.pages.usual(), scheme, keep_alive=keep_alive)

    async def scrapy(self):
        print("HTTPS, a new connection for each fetch")
        await self.compare(["Amble", "Scrapy"], self.pages.usual())

    async def shapes(self):
        for shape in self.options.shapes:
            print(f"Pages: {shape}")
            await self.compare(self.peers_of("wget2"), getattr(self.pages, shape)())

    async def workers(self):
        print("Workers, on all cores, which the server shares")
        for count in (1, 2):
            self.web.serve(self.pages.usual())
            await self.amble(
                f"{count}", "--seeds", self.fresh(), "--delay", DELAY, "--workers", count, cores=CORES
            )

    async def cluster(self):
        async def run(label, shape, *more):
            self.web.serve(shape())
            arguments = ("--seeds", self.fresh(), "--delay", DELAY, "--workers", 2, *more)
            crawling = self.amble(None, *arguments, seconds=self.options.seconds + 15, cores=CORES)
            return (await asyncio.gather(crawling, cluster.steady(label, self.web, self.options.seconds)))[1]

        shapes = (self.pages.usual, self.pages.off_site)
        print("Two workers, on all cores: as local processes, and then on a head and two nodes")
        local = [await run(shape.__name__, shape) for shape in shapes]
        with cluster.running(self.home, self.web.ca_file):
            for shape, cost in zip(shapes, local, strict=True):
                print(f"  {await run(shape.__name__, shape, '--cluster', cluster.HEAD) / cost - 1:+.0%} CPU")

    async def farm(self):
        print("Scope web: 1,000 honest sites and a farm of endless subdomains")
        self.web.serve(pages.farmed(1000))
        seeds = (self.fresh("http", 1000), f"http://farm.{SUFFIX}/")
        cost = await self.amble(
            "Amble", "--seeds", *seeds, "--scope", "web", "--contact", "me@example.org", "--delay", 1, gap=1
        )
        farmed = sum(count for name, count in self.web.pages.items() if b"farm" in name)
        print(f"  the farm had {farmed} pages, {farmed / cost.pages:.2%}")

    async def wide(self):
        print("100,000 hosts at the default delay, whose answers take 0.1 to 2 s")
        for label, open_files in (("Amble", None), ("1,024 files", 1024)):
            self.web.serve(self.pages.usual(), latency=(0.1, 2))
            seeds = self.fresh(hosts=100_000)
            cost = await self.amble(
                label, "--seeds", seeds, gap=1, seconds=8 * self.options.seconds, open_files=open_files
            )
            print(
                f"  the core was {cost.cpu / cost.seconds:.0%} busy; first page after {cost.first_page:.1f} s"
            )

    async def level(self):
        print("100,000 hosts at the default delay, to the end, with two pages from each")
        self.web.serve(self.pages.usual(), latency=(0.1, 2))
        arguments = ("--seeds", self.fresh(hosts=100_000), "--max-pages-per-site", 2)
        sizes = (await self.amble("Amble", *arguments, gap=1, seconds=inf, may_finish=True)).sizes
        tenths = [sizes[len(sizes) * part // 10 : len(sizes) * (part + 1) // 10] for part in range(10)]
        print("  peak MB in each tenth of the run:", *(round(max(tenth)) for tenth in tenths))

    async def deep(self):
        for millions in self.options.millions:
            print(f"{millions} million known URLs on 1,000 hosts", flush=True)
            self.fresh()
            data = self.folder / "crawl-data"
            subprocess.run(
                [sys.executable, "-m", "bench.fill", data, "1000", str(millions * 10**6)], check=True
            )
            await self.resume(data, millions)

    async def resume(self, data, millions):
        size = sum(path.stat().st_size for path in data.rglob("*.sqlite*"))
        began = time.monotonic()
        self.status()
        print(f"  {size / millions / 1e6:.0f} bytes for each URL; status in {time.monotonic() - began:.1f} s")
        self.web.serve(self.pages.usual())
        cost = await self.amble("Amble", "--delay", DELAY, seconds=2 * self.options.seconds)
        status = self.status()
        found = (status["queued"] - millions * 1e6) / cost.pages + 1
        print(
            f"  first page after {cost.first_page:.1f} s; for each page, {found:.0f} "
            f"new URLs and {cost.written / cost.pages / 1e3:.0f} kB written, "
            f"{status['archive_bytes'] / cost.pages / 1e3:.0f} kB of it archive"
        )


def isolate():
    """Start again in namespaces of our own, where the system's DNS is ours and no packet can leave."""
    if "BENCH_ISOLATED" not in os.environ:
        user = ["--map-root-user"] if os.geteuid() else []
        environment = os.environ | {"BENCH_ISOLATED": "1"}
        os.execvpe("unshare", ["unshare", *user, "--net", "--mount", *sys.orig_argv], environment)


async def main(options, home):
    (home / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    subprocess.run(["mount", "--bind", home / "resolv.conf", "/etc/resolv.conf"], check=True)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    os.sched_setaffinity(0, CORES[:1])
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    # Crawlers hang up when stopped.
    asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)
    await (web := Web()).start(home)
    print(f"Python {sys.version.split()[0]}, {ssl.OPENSSL_VERSION}, {options.seconds:g} s for each run")
    bench = Bench(web, home, options)
    print(bench.pages.about)
    for scenario in options.scenarios:
        await getattr(bench, scenario)()


if __name__ == "__main__" and sys.argv[1:2] == ["yield"]:
    arguments = yields.prepare(sys.argv[2:])
    isolate()
    yields.main(arguments)
elif __name__ == "__main__" and sys.argv[1:2] == ["text"]:
    from bench.text import run

    run.main(sys.argv[2:])
elif __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench")
    parser.add_argument("scenarios", nargs="+", choices=SCENARIOS)
    parser.add_argument("--pages", required=True, help="a folder of real pages, as .html or .html.gz")
    parser.add_argument("--half", choices=["tuning", "held-out"], default="held-out", help="tune on no other")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--other", metavar="PYTHON", help="one that has another Amble, to run as a peer")
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--millions", type=int, nargs="+", default=[1, 10])
    arguments = parser.parse_args()
    isolate()
    with tempfile.TemporaryDirectory(prefix="amble-bench-") as temporary:
        uvloop.run(main(arguments, Path(temporary)))
