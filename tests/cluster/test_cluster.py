import shutil
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support import cluster
from tests.support.lacking import lacking
from tests.support.web import tree


@pytest.fixture(autouse=True)
def ray():
    if find_spec("ray") is None:
        lacking("Ray is not installed: it has no build for Python 3.15")


def test_a_crawl_on_two_nodes_outlives_a_cut_link_and_killed_processes(tmp_path):
    for tool in ("unshare", "nsenter", "ip"):
        if shutil.which(tool) is None:
            pytest.skip(f"Ray may run only in a network namespace, and there is no `{tool}` to make one with")
    trial = subprocess.run(
        [*cluster.ISOLATED, "ip", "link", "add", "type", "veth"], capture_output=True, text=True
    )
    if trial.returncode:
        pytest.skip(f"Ray may run only in a network namespace, and none can be made: {trial.stderr.strip()}")
    command = [*cluster.ISOLATED, sys.executable, "-m", "tests.cluster.scenario", tmp_path]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=1500)
    assert run.returncode == 0, run.stdout + run.stderr


def test_a_cluster_that_is_not_there_or_not_this_crawls_is_refused_before_ray_starts(web, crawl):
    web.sites["a.test"] = tree(1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert (
            "cannot join the Ray cluster" in crawl.fast(web.url("a.test"), "--cluster", address, code=1).stderr
        )
        crawl.fast(web.url("a.test"))
        assert "on this machine alone" in crawl("--cluster", address, code=2).stderr
