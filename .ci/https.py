"""Crawl a site on loopback over HTTPS with the `crawl` that is named, which may run on another Python."""

import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.certificates import Issued, issue
from tests.support.crawls import Crawl
from tests.support.web import Reply, Web, tree

with tempfile.TemporaryDirectory() as name, closing(Web(home := Path(name))) as web:
    middle = issue("Middle", Issued.of(web.authority))
    leaf = issue("leaf", middle, hosts=["c.test"], link=web.url("ca.test", "/middle"))
    web.sites = {host: tree(5) for host in ("a.test", "b.test", "c.test")}
    web.sites["ca.test"] = {"/middle": Reply(middle.encoded(), type="application/pkix-cert")}
    seeds = [f"a.test:{web.secure_port}", f"b.test:{web.secure_port}"]
    seeds.append(f"c.test:{web.serve_tls(leaf.server(), web.addresses[:1])}")
    crawl = Crawl(home, web)
    for arguments in (["--delay", "0", *seeds], ["recrawl", "--all"], ["check"], ["report"], ["status"]):
        run = subprocess.run([sys.argv[1], *arguments], cwd=home, env=crawl.env, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr

    assert len(crawl.archived()) == 16 and len(crawl.fetched()) == 15
    assert all(hit.secure for hit in web.log if hit.host != "ca.test")
    assert len({hit.connection for hit in web.log}) == len({(hit.host, hit.connection) for hit in web.log})
    print(f"{sys.argv[1]}: 15 pages over HTTPS")
