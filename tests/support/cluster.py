"""A real Ray cluster: a head and some nodes, each with a network, a disk and processes of its own.

Ray asks cloud metadata addresses where it is as it starts. So all this runs only in a network namespace that has
no route out: `ISOLATED` makes one. The web is on one bridge, and the cluster's own traffic on another.
"""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support.crawls import wait_until

ISOLATED = [
    "unshare",
    *["--map-root-user"] * bool(os.geteuid()),
    "--net",
    "--pid",
    "--kill-child",
    "--mount-proc",
]
WEB = [f"10.77.0.{number}" for number in range(1, 9)]
HEAD = "10.78.0.10:6379"
_RAY = Path(sys.executable).with_name("ray")
SCRATCH = Path(tempfile.gettempdir(), "ray")
_SKEWED = "import time\n_time = time.time\ntime.time = lambda: _time() + {}\n"


def ip(commands, *prefix):
    subprocess.run([*prefix, "ip", "-batch", "-"], input=commands, text=True, check=True)


def build_bridges():
    assert subprocess.check_output(["ip", "route", "show", "table", "all"]) == b"", "not isolated"
    ip("link set lo up\n" + "".join(f"link add {name} up type bridge\n" for name in ("web", "ray")))
    ip("".join(f"address add {address}/24 dev web\n" for address in WEB))


def environment():
    closed = dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), "http://127.0.0.1:9")
    return closed | {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(16),
        "RAY_USAGE_STATS_ENABLED": "0",
        # Ray's own patience with a silent node would take most of the test's time.
        "RAY_health_check_period_ms": "1000",
        "RAY_health_check_initial_delay_ms": "1000",
        "RAY_enable_worker_prestart": "0",
        "RAY_worker_niceness": "0",  # At Ray's own 15, the actors would starve beside the other tests.
        "PYTHONWARNINGS": "ignore",  # Ray's own.
        "CRAWL_NETWORK_ALLOW": "10.77.0.0/24",
    }


class Machine:
    def __init__(self, number, home, env, *, skew=0):
        """What it sees as `home/crawl-data` is `disk`. Its Python's clock is `skew` seconds ahead."""
        self.number = number
        self.address = f"10.78.0.{10 + number}"
        self.disk = home / f"disk-{number}"
        self._home, self._env, self._ray = home, env, None
        for folder in (self.disk, home / "crawl-data"):
            folder.mkdir(exist_ok=True)
        if skew:
            (site := home / f"site-{number}").mkdir()
            (site / "sitecustomize.py").write_text(_SKEWED.format(skew))
            self._env = env | {
                "PYTHONPATH": os.pathsep.join([str(site), *filter(None, [env.get("PYTHONPATH")])])
            }
        self._holder = subprocess.Popen(["unshare", "--net", "--mount", "sleep", "inf"])
        wait_until(lambda: Path(f"/proc/{self._holder.pid}/comm").read_text() == "sleep\n")
        self.prefix = ["nsenter", "--target", str(self._holder.pid), "--net", "--mount", f"--wd={home}"]
        subprocess.run([*self.prefix, "mount", "--bind", self.disk, home / "crawl-data"], check=True)
        SCRATCH.mkdir(exist_ok=True)  # Nodes that shared it would race for the names of their sockets.
        subprocess.run([*self.prefix, "mount", "-t", "tmpfs", "tmpfs", SCRATCH], check=True)
        self.prefix[-1:] = ["env", f"--chdir={home}"]
        for bridge, address in (("web", f"10.77.0.{100 + number}"), ("ray", self.address)):
            ip(
                f"link add {bridge}{number} up master {bridge} type veth peer {bridge} netns {self._holder.pid}\n"
            )
            ip(f"link set lo up\nlink set {bridge} up\naddress add {address}/24 dev {bridge}\n", *self.prefix)

    def start(self, *, cores=1):
        role = ["--head", "--include-dashboard=false", "--num-cpus=0"]
        if self.number:
            role = [f"--address={HEAD}", f"--num-cpus={cores}"]
        command = [
            _RAY,
            "start",
            "--block",
            *role,
            f"--node-ip-address={self.address}",
            "--object-store-memory=80000000",
        ]
        self._log = self._home / f"ray-{self.number}.log"
        # One process stands for the machine: all that Ray starts there dies with it.
        own = ["unshare", "--pid", "--kill-child", "--mount-proc"] * bool(self.number)
        with self._log.open("w") as log:
            self._ray = subprocess.Popen(
                [*self.prefix, *own, *command],
                env=self._env | {"PYTHONUNBUFFERED": "1"},
                stdout=log,
                stderr=log,
            )

    def wait(self):
        wait_until(lambda: "--block" in self._log.read_text() or self.has_ended(), 300)
        assert self._ray.poll() is None, self._log.read_text()

    def has_ended(self):
        return self._ray.poll() is not None

    def kill(self):
        self._ray.kill()
        self._ray.wait()

    def link(self, state):
        """To the rest of the cluster. The web stays in its reach."""
        ip(f"link set ray{self.number} {state}\n")

    def processes(self, title=""):
        found, network = [], Path(f"/proc/{self._holder.pid}/ns/net").readlink()
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "ns/net").readlink() == network and title in (process / "cmdline").read_text():
                    found.append(int(process.name))
        return found
