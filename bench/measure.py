"""Running one crawler against the benchmark's web, and reading what it cost from the kernel."""

import asyncio
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

CORES = sorted(os.sched_getaffinity(0))
DELAY = 0.2


class Cost(NamedTuple):
    pages: int
    hosts: int
    seconds: float
    cpu: float  # Of the process and all its children, from start to exit.
    memory: float  # The peak of their summed resident sets, in MB.
    written: int  # Bytes sent to the disk.
    shortest_gap: float
    first_page: float
    sizes: list[float]  # The summed resident sets, in MB, ten times a second.

    @property
    def rate(self):
        return self.pages / self.cpu

    def __str__(self):
        gap = f"{self.shortest_gap:.3f} s" if self.shortest_gap >= 0 else "overlap"
        return (
            f"{self.rate:6.1f} pages/CPU-s {self.pages / self.seconds:5.0f} pages/s {self.memory:5.0f} MB  "
            f"{self.pages:6} pages from {self.hosts} hosts, shortest gap {gap}"
        )


def _resident(pid, parent_command=None):
    """A child that has yet to start its own program is still using its parent's memory."""
    with suppress(OSError):
        if (command := Path(f"/proc/{pid}/cmdline").read_bytes()) != parent_command:
            own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize() / 1e6
            children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
            return own + sum(_resident(child, command) for child in children)
    return 0


async def measure(web, command, folder, seconds, *, cores=CORES[-1:], open_files=None, may_finish=False):
    def confine():
        os.sched_setaffinity(0, cores)
        if open_files:
            resource.setrlimit(resource.RLIMIT_NOFILE, (open_files, open_files))

    environment = os.environ | {"SSL_CERT_FILE": str(web.ca_file), "HOME": str(folder)}
    began, sizes, first_page, stopped = time.monotonic(), [], None, False
    with (folder / "output").open("w") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output, preexec_fn=confine
        )
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        elapsed = time.monotonic() - began
        sizes.append(_resident(process.pid))
        first_page = first_page or (elapsed if web.pages else None)
        if elapsed > seconds and not stopped:
            os.kill(process.pid, 15)
            stopped = True
        await asyncio.sleep(0.1)
    process.returncode, usage = ended[1:]
    if not (stopped or may_finish) or not web.pages:
        raise SystemExit(f"{command[0]} gave up:\n{(folder / 'output').read_text()[-3000:]}")
    cpu = usage.ru_utime + usage.ru_stime
    pages = web.pages.total()
    return Cost(
        pages,
        len(web.pages),
        elapsed,
        cpu,
        max(sizes),
        usage.ru_oublock * 512,
        web.shortest_gap,
        first_page,
        sizes,
    )


def amble(*arguments, python=sys.executable):
    return [python, "-m", "crawler", "--set", "network.allow=127.0.0.0/8", *map(str, arguments)]


def scrapy(seeds):
    return [sys.executable, Path(__file__).with_name("spider.py"), seeds, str(DELAY)]


def bare(seeds):
    return [sys.executable, Path(__file__).with_name("bare.py"), seeds]


def wget2(seeds, ca_file, *more):
    options = """--recursive --level=0 --max-threads=64 --delete-after --quiet --compression=gzip
        --no-http2 --no-ocsp --no-hsts --no-hpkp --no-tcp-fastopen --ignore-tags=img,script,link"""
    return ["wget2", *options.split(), *more, f"--ca-certificate={ca_file}", f"--input-file={seeds}"]
