"""What each command and its Python twin cost on a finished crawl: python -m bench.commands [JOB...]"""

import argparse
import asyncio
import gzip
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import uvloop

from bench.__main__ import isolate
from bench.pages import _WORDS, _anchors
from bench.web import SUFFIX, Web, host
from crawler.export.registry import EXPORTS

SITE, OTHER, NEW = host(1), host(2), f"new.{SUFFIX}"
PAGE = f"http://{SITE}/1.html"
SETTINGS = {"network.allow": "127.0.0.0/8", "network.dns": "127.0.0.1"}
_SET = " ".join(f"--set {key}={value}" for key, value in SETTINGS.items())


def _export(what, *hosts):
    filters = "".join(f" --host {each}" for each in hosts)
    return f"export {what} -o out{filters}", f"crawl.export('{what}', 'out', hosts={hosts})"


# A command's arguments, and its twin. Those that change the crawl come last.
JOBS = {
    "one-page": (
        f"{PAGE} --dir one --max-pages 1 --delay 0 {_SET}",
        f"finish(Crawl('one').run('{PAGE}', max_pages=1, delay=0, settings={SETTINGS}))",
    ),
    "status": ("status", "crawl.status()"),
    "cat": (f"cat {PAGE}", f"crawl.cat('{PAGE}')"),
    "cat-text": (f"cat --text {PAGE}", f"crawl.cat('{PAGE}', text=True)"),
    "inspect": (f"inspect {PAGE}", f"crawl.inspect('{PAGE}')"),
    "audit": (f"audit {SITE}", f"crawl.audit('{SITE}')"),
    "config": ("config", None),
    "check": ("check", "crawl.check()"),
    "report": ("report -o out", "crawl.report('out')"),
    **{what: _export(what) for what in EXPORTS},
    **{f"{what}-host": _export(what, SITE) for what in ("pages", "log", "wacz", "text")},
    "text-ten-hosts": _export("text", *map(host, range(10))),
    "bodies": (None, "for page in crawl.pages(): pass"),
    "extract": (None, "for size in crawl.extract(lambda page: len(page.html)): pass"),
    "resume": ("--delay 0", "finish(crawl.run(delay=0))"),
    "recrawl": ("recrawl --delay 0", "finish(crawl.recrawl(delay=0))"),
    "recrawl-again": ("recrawl --delay 0", "finish(crawl.recrawl(delay=0))"),
    "retry": ("retry", "crawl.retry()"),
    "set": ("set limits.max_depth=50", "crawl.set(max_depth=50)"),
    "add": (f"add http://{NEW}/ --delay 0", f"crawl.add('http://{NEW}/', delay=0)"),
    "remove": (f"remove {OTHER}", f"crawl.remove('{OTHER}')"),
    "exclude": (f"exclude {OTHER}", f"crawl.exclude('{OTHER}')"),
    "purge-page": (f"purge --yes {PAGE}", f"crawl.purge('{PAGE}')"),
    "purge-host": (f"purge --yes {SITE}", f"crawl.purge('{SITE}')"),
}
_TWIN = """
from crawler import Crawl

def finish(run):
    import asyncio
    asyncio.run(asyncio.wait_for(run, None))

crawl = Crawl()
"""
# A child's peak memory starts at its parent's, so the parent that measures it has to be small.
_METER = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def site(pages, hosts):
    """Each host has a tree of so many pages, with prose of their own and links to others."""

    def page(name, target):
        chance, number = random.Random(name + target), int(target.strip(b"/.html") or 0)
        numbers = [*range(4 * number + 1, min(4 * number + 5, pages)), *chance.choices(range(1, pages), k=8)]
        links = _anchors([*(f"/{each}.html" for each in numbers), f"//{host(chance.randrange(hosts))}/"])
        title = " ".join(chance.choices(_WORDS, k=5))
        prose = "".join(f"<p>{' '.join(chance.choices(_WORDS, k=70))}.</p>" for _ in range(5))
        return gzip.compress(f"<title>{title}</title><nav>{links}</nav><h1>{title}</h1>{prose}".encode(), 1)

    return page


def command(arguments):
    return arguments and ["-m", "crawler", *arguments.split()]


def twin(code):
    return code and ["-c", _TWIN + code]


async def cost(arguments, folder):
    """The CPU seconds of a process with its children, and the peak memory of the largest of them."""
    if not arguments:
        return ""
    metered = [sys.executable, "-S", "-c", _METER, sys.executable, *arguments]
    done = await asyncio.to_thread(subprocess.run, metered, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{arguments[-1]} failed:\n{done.stderr[-3000:]}")
    return "{:7.2f} s {:4.0f} MB".format(*map(float, done.stdout.split()))


async def main(options, home):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    await (web := Web()).start(home)
    web.serve(site(options.pages // options.hosts, options.hosts), keep_alive=True)
    made = options.keep or home / "made"
    if not made.exists():
        made.mkdir()
        seeds = " ".join(f"http://{host(number)}/" for number in range(options.hosts))
        making = await cost(command(f"{seeds} --delay 0 {_SET}"), made)
        print(f"{web.pages.total()} pages from {options.hosts} hosts: {making.strip()}")
    ways = [way for way in (command, twin) if options.only in (None, way.__name__)]
    for way in ways:
        shutil.copytree(made, home / way.__name__)
    print(" " * 14, *(f"{way.__name__:>18}" for way in ways))
    for name, job in JOBS.items():
        if name in (options.jobs or JOBS) and name not in options.skip:
            costs = [await cost(way(job[way is twin]), home / way.__name__) for way in ways]
            print(f"{name:<14}", *(f"{each:>18}" for each in costs), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.commands")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of: {', '.join(JOBS)}")
    parser.add_argument("--skip", nargs="+", metavar="JOB", choices=JOBS, default=[])
    parser.add_argument("--only", choices=["command", "twin"])
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--hosts", type=int, default=100)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="make the crawl here, or use the one there")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - JOBS.keys():
        parser.error(f"there is no job {unknown.pop()}")
    if arguments.hosts < 10:
        parser.error("the jobs need at least 10 hosts")
    isolate()
    with tempfile.TemporaryDirectory(prefix="amble-bench-") as temporary:
        uvloop.run(main(arguments, Path(temporary)))
