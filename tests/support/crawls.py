"""Running the real command, and reading what it left with other people's tools."""

import gzip
import json
import os
import subprocess
import sys
import time
from collections import Counter
from typing import NamedTuple

import fastwarc.warc
from warcio.archiveiterator import ArchiveIterator

import crawler
from crawler.export.log import log
from crawler.export.pages import pages
from crawler.run.shards import opened
from crawler.store.folder import Folder
from tests.support import forked


class Record(NamedTuple):
    type: str
    url: str | None
    status: int | None
    headers: object
    http: object
    body: bytes


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Crawl:
    """The `crawl` command in a folder of its own. It knows only the test's DNS server."""

    def __init__(self, home, web):
        self.home = home
        self.folder = home / "crawl-data"
        self.started = []
        self.prefix = []  # Runs it somewhere else.
        self.network = {
            "network.dns": f"{web.addresses[0]}:{web.dns_port}",
            "network.allow": "127.0.0.0/8, ::1",
        }
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("CRAWL_")} | {
            "CRAWL_NETWORK_DNS": self.network["network.dns"],
            "CRAWL_NETWORK_ALLOW": self.network["network.allow"],
            "SSL_CERT_FILE": str(web.ca_file),
            "PYTHONWARNINGS": "error::DeprecationWarning",
        }

    def start(self, *arguments, **how):
        command = [*self.prefix, sys.executable, "-m", "crawler", *map(str, arguments)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.started.append(subprocess.Popen(command, cwd=self.home, env=self.env, text=True, **pipes, **how))
        return self.started[-1]

    def finish(self, process, code=0, stdin=None):
        out, err = process.communicate(stdin, timeout=300)
        return _checked(subprocess.CompletedProcess(process.args, process.returncode, out, err), code)

    def __call__(self, *arguments, code=0, stdin=None, **how):
        if how or self.prefix:
            return self.finish(self.start(*arguments, **how), code, stdin)
        return _checked(forked.run(list(map(str, arguments)), self.home, self.env, stdin), code)

    def fast(self, *arguments, **how):
        return self("--delay", "0", *arguments, **how)

    def status(self):
        return json.loads(self("status", "--json").stdout)

    @property
    def api(self):
        return crawler.Crawl(self.folder)

    def run(self, *seeds, settings=None, **options):
        """In this process, which is quicker."""
        return self.api.run(seeds, **{"delay": 0} | options, settings=self.network | (settings or {}))

    def view(self):
        return opened(Folder(self.folder))

    def pages(self):
        with self.view() as view:
            return {page.url: page for page in pages(view)}

    def log(self):
        with self.view() as view:
            return list(log(view))

    def export(self, what, *arguments, **how):
        return [json.loads(line) for line in self("export", what, *arguments, **how).stdout.splitlines()]

    def outcomes(self):
        """By target, for a crawl of one host."""
        return {"/" + url.split("/", 3)[3]: page.outcome for url, page in self.pages().items()}

    def fetched(self):
        return {url for url, page in self.pages().items() if page.outcome == "fetched"}

    def archives(self):
        return sorted(self.folder.glob("warc/**/*.warc.gz"))

    def records(self):
        """Every record, once gzip, warcio and FastWARC have each accepted its file."""
        found = []
        for path in self.archives():
            gzip.decompress(path.read_bytes())
            with path.open("rb") as file:
                ours = [_record(record) for record in ArchiveIterator(file, check_digests="raise")]
            with path.open("rb") as file:
                verified = [
                    r.verify_block_digest() for r in fastwarc.warc.ArchiveIterator(file, parse_http=False)
                ]
            assert verified == [True] * len(ours)
            assert ours[0].type == "warcinfo"
            found += ours
        return found

    def archived(self):
        """How many times each page is in the archive."""
        good = (r.url for r in self.records() if r.type == "response" and r.status == 200)
        return Counter(url for url in good if not url.endswith("/robots.txt"))

    def close(self):
        for process in self.started:
            if process.poll() is None:
                process.kill()
            process.wait()
            for pipe in (process.stdin, process.stdout, process.stderr):
                pipe.close()


def _checked(run, code):
    assert "Traceback" not in run.stderr and "Exception ignored" not in run.stderr, run.stderr
    assert run.returncode == code, run.stderr
    return run


def _record(record):
    status = int(record.http_headers.get_statuscode()) if record.rec_type == "response" else None
    url = record.rec_headers["WARC-Target-URI"]
    return Record(
        record.rec_type, url, status, record.rec_headers, record.http_headers, record.raw_stream.read()
    )
