import json
import os
import sys
from ipaddress import ip_address
from typing import NamedTuple

import pytest

from crawler.cli.main import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def verdicts(self):
        return {(row["address"], row["bot"]): row["verdict"] for row in json.loads(self.out)["results"]}


@pytest.fixture
def run(web, tmp_path, monkeypatch, capsys):
    """The command, in this process. It knows only the test's DNS server."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("CRAWL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CRAWL_NETWORK_DNS", f"127.0.0.1:{web.dns_port}")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["crawl", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def name(web):
    """Give an address a name in DNS, both ways."""

    def name(address, host):
        web.names.setdefault(ip_address(address).reverse_pointer, []).append(host)
        web.names.setdefault(host.lower().rstrip("."), []).append(address)

    return name
