"""A Ray head and two nodes in the benchmark's namespace, and what a crawl costs there once it is under way."""

import asyncio
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from bench.measure import CORES
from tests.support.cluster import environment

HEAD = "10.78.0.10:6379"


@contextmanager
def running(home, ca_file):
    assert not subprocess.check_output(["ip", "route", "show", "default"]), "Ray must have no way out"
    os.environ.update(environment(), SSL_CERT_FILE=str(ca_file))
    started = []
    try:
        for number in range(3):
            subprocess.run(["ip", "address", "replace", f"10.78.0.1{number}/32", "dev", "lo"], check=True)
            role = (
                [f"--address={HEAD}", "--num-cpus=1"]
                if number
                else ["--head", "--include-dashboard=false", "--num-cpus=0"]
            )
            command = [
                Path(sys.executable).with_name("ray"),
                "start",
                "--block",
                f"--node-ip-address=10.78.0.1{number}",
            ]
            with (log := home / f"ray-{number}").open("w") as output:
                cores = ["taskset", "--cpu-list", ",".join(map(str, CORES)), "env", "PYTHONUNBUFFERED=1"]
                started.append(subprocess.Popen([*cores, *command, *role], stdout=output, stderr=output))
            while "--block" not in log.read_text() and started[-1].poll() is None:
                time.sleep(0.1)
        yield
    finally:
        for process in reversed(started):
            process.terminate()
            process.wait()


def _cpu():
    """Of every other process in this network namespace: so Ray's own count too."""
    ticks, network = 0, Path("/proc/self/ns/net").readlink()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int(process.name) != os.getpid() and (process / "ns/net").readlink() == network:
                ticks += sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def _sent():
    """Bytes sent over TCP, to or from anything but the web."""
    listing = subprocess.check_output(["ss", "-tinH", "not dport = :443 and not sport = :443"], text=True)
    return sum(map(int, re.findall(r"bytes_sent:(\d+)", listing)))


async def steady(label, web, seconds):
    """CPU seconds for each page, from five seconds after the first."""
    while not web.pages:
        await asyncio.sleep(0.1)
    await asyncio.sleep(5)
    before = (web.pages.total(), _cpu(), _sent())
    await asyncio.sleep(seconds)
    after = (web.pages.total(), _cpu(), _sent())
    pages, cpu, sent = (now - then for now, then in zip(after, before, strict=True))
    each = f"{1000 * cpu / pages:.2f} ms of CPU and {sent / pages:,.0f} bytes within the cluster"
    print(f"  {label:<20}{pages / seconds:.0f} pages/s; for each, {each}")
    return cpu / pages
