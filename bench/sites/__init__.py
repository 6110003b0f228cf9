"""Real programs, installed with their stock settings, filled with prose, and served by Apache.

Each has a folder here. Its install.sh runs with no network, in the site's own empty folder, and leaves
truth.txt there: the pages that a reader came for. Its apache.conf is included by serve.sh.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
# Not under the project: Apache's user must be able to read it.
FOLDER = Path("/var/tmp/amble-sites")
COMMON = "apache2 iproute2 perl-doc python3-venv wget"
PHP = "libapache2-mod-php php-cli php-intl php-mbstring php-xml"
DJANGO = "django==5.2.20 django-haystack==3.4.0 gunicorn==27.0.1 whoosh==2.7.4"


class Site(NamedTuple):
    name: str
    port: int
    debian: str = ""
    pypi: str = ""
    held_out: bool = False  # Tune nothing on it.

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def environment(self):
        return os.environ | {
            "SOURCE": str(HERE / self.name),
            "PORT": str(self.port),
            "URL": self.url,
            "PYTHONPATH": str(HERE),
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def install(self, root):
        install_debian(f"{COMMON} {self.debian}".split())
        home = root / self.name
        if (home / "installed").exists():
            return
        if home.exists() and not (home / "installing").exists():
            raise SystemExit(f"{home} is in the way")
        print(f"Installing {self.name} in {home}", file=sys.stderr)
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir(parents=True)
        (home / "installing").touch()
        with (home / "install.log").open("w") as log:

            def run(*command):
                if subprocess.call(command, cwd=home, env=self.environment(), stdout=log, stderr=log):
                    raise SystemExit(f"{self.name} could not be installed: see {log.name}")

            if self.pypi:
                # The system's Python, since the server's user may be unable to read ours.
                run("/usr/bin/python3", "-m", "venv", "venv")
                run("venv/bin/pip", "install", "--no-compile", *self.pypi.split())
            run("unshare", "--net", "bash", "-euo", "pipefail", HERE / self.name / "install.sh")
            run("chown", "-R", "www-data:", ".")
        (home / "installing").rename(home / "installed")

    @contextmanager
    def served(self, root):
        """Serve the site, with an empty access log."""
        home = root / self.name
        if self.listening():
            raise SystemExit(f"port {self.port} is taken")
        (home / "access.log").write_text("")
        with (home / "serve.log").open("w") as log:
            server = subprocess.Popen(
                ["bash", HERE / "serve.sh"], cwd=home, env=self.environment(), stdout=log, stderr=log
            )
        try:
            while not self.listening():
                if server.poll() is not None:
                    raise SystemExit(f"{self.name} could not be served: see {log.name}")
                time.sleep(0.1)
            yield
        finally:
            server.terminate()
            server.wait()

    def listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def install_debian(packages):
    query = ["dpkg-query", "--show", "--showformat=${Status}\n", *packages]
    if subprocess.run(query, capture_output=True, text=True).stdout.count("ok installed") < len(packages):
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        for command in (["update"], ["install", "--yes", "--no-install-recommends", *packages]):
            subprocess.run(["apt-get", "-qq", *command], env=environment, stdout=sys.stderr, check=True)


SITES = {
    site.name: site
    for site in [
        Site("wordpress", 8081, f"{PHP} php-mysql mariadb-server wordpress wordpress-theme-twentytwentyone"),
        Site("mediawiki", 8082, f"{PHP} php-sqlite3 mediawiki"),
        Site("dokuwiki", 8083, f"{PHP} dokuwiki"),
        Site("cgit", 8085, "cgit git"),
        Site("machina", 8086, pypi=f"{DJANGO} django-machina==1.3.1"),
        Site("oscar", 8087, pypi=f"{DJANGO} django-oscar[sorl-thumbnail]==4.2.1"),
        Site("pelican", 8088, pypi="pelican==4.11.0"),
        Site("trac", 8089, pypi="gunicorn==27.0.1 trac==1.6", held_out=True),
    ]
}
