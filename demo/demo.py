"""Serve two small sites on loopback, crawl them with default settings, and show what came out.

Any arguments are passed on to `crawl`.
"""

import json
import shutil
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path("demo-data")
CRAWL = [sys.executable, "-m", "crawler"]


def page(title, *links, head=""):
    anchors = "".join(f'<li><a href="{link}">{link}</a>' for link in links)
    return f"<!doctype html><html lang=en><title>{title}</title>{head}<h1>{title}</h1><ul>{anchors}</ul>"


SITES = {
    "localhost": {
        "/robots.txt": "User-agent: *\nCrawl-delay: 1\nDisallow: /shed/\n",
        "/sitemap.xml": "<urlset><url><loc>/trees/quince</loc></url></urlset>",
        "/": page("The orchard", "/trees/apple", "/pear", "/shed/keys", "/map.pdf", "/login", "/drafts"),
        "/trees/apple": page("Pruning an old apple tree", "/", "plum?utm_source=demo"),
        "/trees/pear": page("Pears on a north wall", "/", "medlar"),
        "/trees/plum": page("Why plums drop early", "/"),
        "/trees/quince": page("Quince, which only the sitemap knows", "/"),
        "/drafts": page("Drafts", "/", head='<meta name="robots" content="noindex">'),
    },
    "127.0.0.1": {
        "/robots.txt": "User-agent: *\nCrawl-delay: 2\n",
        "/": page("The pond", "/newts", "/reeds"),
        "/newts": page("Counting newts", "/"),
        "/reeds": page("Cutting reeds in winter", "/"),
    },
}
REDIRECTS = {"/pear": "/trees/pear"}
TYPES = {".txt": "text/plain", ".xml": "application/xml"}
LOG = []


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host = self.headers["Host"].rpartition(":")[0]
        LOG.append((time.monotonic(), host, self.path))
        body = SITES[host].get(self.path, "").encode()
        self.send_response(301 if self.path in REDIRECTS else 200 if body else 404)
        if self.path in REDIRECTS:
            self.send_header("Location", REDIRECTS[self.path])
        self.send_header("Content-Type", TYPES.get(Path(self.path).suffix, "text/html"))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def main():
    shutil.rmtree(FOLDER, ignore_errors=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        seeds = [f"http://{host}:{server.server_port}/" for host in SITES]
        print("$ crawl --dir", FOLDER, *seeds, *sys.argv[1:], flush=True)
        subprocess.run([*CRAWL, "--dir", FOLDER, *seeds, *sys.argv[1:]], check=True)
        server.shutdown()

    print("\nWhat the server saw. The two sites share an address, and ask for 1 s and 2 s between requests:")
    for at, host, path in LOG:
        print(f"  {at - LOG[0][0]:5.1f} s  {host:<10} {path}")
    print(f"\nFrom `crawl export pages --dir {FOLDER}`:")
    for line in subprocess.check_output([*CRAWL, "export", "pages", "--dir", FOLDER]).splitlines():
        row = json.loads(line)
        print(f"  {row['outcome']:<18} {row['url']:<38} {row['title'] or ''}".rstrip())


if __name__ == "__main__":
    main()
