"""python -m bench.sites SITE...: install some sites, and serve them on 127.0.0.1 until interrupted."""

import argparse
import signal
from contextlib import ExitStack, suppress
from pathlib import Path

from bench.sites import FOLDER, SITES

parser = argparse.ArgumentParser(prog="python -m bench.sites")
parser.add_argument("sites", nargs="+", choices=SITES)
parser.add_argument("--folder", type=Path, default=FOLDER, help="where the sites are installed")
options = parser.parse_args()
options.folder = options.folder.resolve()

signal.signal(signal.SIGTERM, signal.default_int_handler)
with suppress(KeyboardInterrupt), ExitStack() as servers:
    for site in map(SITES.get, options.sites):
        site.install(options.folder)
        servers.enter_context(site.served(options.folder))
        print(f"{site.url}/ is {site.name}; its log and true pages are in {options.folder / site.name}")
    signal.pause()
