import gzip
import zipfile
from base64 import b64encode
from pathlib import Path

import pytest
import trustme

from crawler.errors import UsageError
from tests.support.browsers import descendants
from tests.support.web import Reply, moved, page, sitemap, text, tree, validating

pytestmark = pytest.mark.usefixtures("no_tdmrep")

BASIC = "Basic " + b64encode(b"member:hunter2").decode()
SECRETS = ("hunter2", BASIC[6:], "opensesame", "X-Study", "earned", "THE_PASSWORD")


def behind_login(site):
    return lambda hit: site(hit) if hit.headers.get("authorization") == BASIC else Reply(status=401)


def has_secret(hit):
    return any(secret in value for secret in SECRETS for value in hit.headers.values())


def test_secrets_reach_their_host_alone_from_workers_and_are_written_nowhere(web, crawl):
    other_port = web.serve_tls(None, ["127.0.0.1"])
    elsewhere = f"http://a.test:{other_port}/elsewhere"
    pages = {
        "/robots.txt": text("User-agent: *\nDisallow: /closed"),
        "/": page("/closed", "/away", "/below", "/loop", elsewhere, headers={"Set-Cookie": "first=earned"}),
        "/away": moved(web.url("b.test", "/landed")),
        "/below": moved(web.url("sub.a.test", "/landed")),
        "/loop": lambda hit: (
            page(web.url("sub.a.test", "/later"))
            if "earned" in hit.headers["cookie"]
            else Reply(status=302, headers={"Location": "/loop", "Set-Cookie": "s=earned; Domain=a.test"})
        ),
    }
    web.sites["a.test"] = behind_login(lambda hit: pages.get(hit.target))
    web.sites["b.test"] = web.sites["sub.a.test"] = {"/": page(), "/landed": page(), "/later": page()}
    job = crawl.home / "job.yaml"
    job.write_text(
        "sites:\n  A.test:\n    login: member:${THE_PASSWORD}\n    headers: {X-Study: opensesame, cookie: k=opensesame}"
    )
    crawl.env["THE_PASSWORD"] = "hunter2"
    runs = [crawl.fast(web.url("a.test"), web.url("b.test"), "--config", job, "--workers", 2)]

    assert {
        web.url("a.test", "/loop"),
        web.url("b.test", "/landed"),
        web.url("sub.a.test", "/later"),
    } <= crawl.fetched()
    assert web.hits("sub.a.test", "/landed") and not web.hits("a.test", "/closed")
    for hit in web.log:
        is_its_own = hit.headers["host"] == f"a.test:{web.port}"
        assert has_secret(hit) == is_its_own == (hit.headers.get("x-study") == "opensesame"), hit
    assert "withheld: plain HTTP to a port that no seed names" in crawl.pages()[elsewhere].detail

    del crawl.env["THE_PASSWORD"]
    requests = len(web.log)
    runs += [crawl("recrawl", "--all", code=2), crawl("config", "--config", job)]
    assert "--set sites.a.test.login=none" in runs[1].stderr and len(web.log) == requests
    crawl.api.retry()
    crawl.api.report(crawl.folder / "report.html")
    crawl.api.export("wacz", crawl.home / "all.wacz")
    with zipfile.ZipFile(crawl.home / "all.wacz") as wacz:
        wacz.extractall(crawl.folder / "wacz")
    written = [(run.stdout + run.stderr).encode() for run in runs]
    for path in filter(Path.is_file, crawl.folder.rglob("*")):
        written.append(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
    assert any(b"GET /loop" in data for data in written)
    assert [secret for secret in SECRETS for data in written if secret.encode() in data] == []


async def test_a_login_opens_what_was_refused_and_can_be_dropped_on_purpose(web, crawl):
    rules = {"/robots.txt": text("User-agent: *\nDisallow: /2")}
    private = behind_login(lambda hit: (tree(3) | rules | {"/listed": page()}).get(hit.target))
    listing = sitemap(web.url("a.test", "/listed"))
    web.sites["a.test"] = lambda hit: listing if hit.target == "/sitemap.xml" else private(hit)
    public = validating({"/open": page(), "/login": page()})
    web.sites["b.test"] = lambda hit: (
        public(hit) if hit.target != "/" else page("/open") if has_secret(hit) else moved("/login", 302)
    )
    await crawl.run(web.url("a.test"), web.url("b.test"), web.url("b.test", "/open"))
    assert "give it as sites.a.test.login" in crawl("status").stdout

    logins = {"sites.a.test.login": "member:wrong", "sites.b.test.login": "member:hunter2"}
    await crawl.run(settings=logins)
    [advice] = crawl.api.status().status.advice
    assert "a.test was sent its login" in advice
    logins["sites.a.test.login"] = "member:hunter2"
    await crawl.run(settings=logins)
    assert {
        web.url("a.test", "/1"),
        web.url("a.test", "/listed"),
        web.url("b.test"),
    } <= crawl.fetched() and not web.hits("a.test", "/2")
    seen = crawl.api.status()
    assert not seen.status.advice and [seed.url for seed in seen.coverage] == [
        seed.seed for seed in seen.coverage
    ]

    for _ in range(2):
        await crawl.api.recrawl(all=True, settings=logins)
    assert ["if-none-match" in hit.headers for hit in web.hits("b.test", "/open")] == [False, False, True]
    live = await crawl.api.inspect_live(web.url("a.test", "/1"), settings=logins)
    assert live.hops[0].status == 200

    with pytest.raises(UsageError, match=r"for b\.test, and"):
        await crawl.run(settings={"sites.a.test.login": "none"})
    await crawl.run(settings=dict.fromkeys(logins, "none"))
    await crawl.run()


async def test_an_expired_cookie_takes_no_page_from_us(web, crawl):
    lapsed = {
        "/1": Reply(status=403),
        "/2": moved("/users/sign_in?next=/2", 301),
        "/3": moved("/", 302),
        "/4": Reply(status=404),
        "/5": Reply("<title>Log in | Oak</title><p>Your password, please."),
        "/6": Reply(status=410),
    }
    web.sites["a.test"] = site = tree(7, fanout=6)
    cookie = {"sites.a.test.headers.Cookie": "session=opensesame"}
    await crawl.run(web.url("a.test"), settings=cookie)
    before = crawl.pages()
    site |= lapsed
    await crawl.api.recrawl(all=True, settings=cookie)
    after = crawl.pages()
    assert [url for url in after if after[url].digest != before[url].digest] == [web.url("a.test", "/6")]
    assert after[web.url("a.test", "/6")].outcome == "http_error" and len(crawl.fetched()) == 6
    assert set(crawl.archived().values()) == {1}
    assert "5 stored pages were kept unchecked" in crawl.api.status().status.advice[0]


async def test_a_page_fetched_with_secrets_is_not_replaced_by_one_fetched_without(web, crawl, monkeypatch):
    web.sites["a.test"] = lambda hit: page(body=str(has_secret(hit))) if hit.target == "/" else None
    login = {"sites.a.test.login": "member:hunter2"}
    await crawl.run(web.url("a.test"), settings=login)
    monkeypatch.setattr("crawler.policy.addresses.is_internal", lambda address: False)
    await crawl.api.recrawl(all=True, settings=login)
    assert list(map(has_secret, web.hits("a.test", "/"))) == [True, False]
    assert b"True" in crawl.api.cat(web.url("a.test"))
    assert any("plain HTTP to a public address" in (row.detail or "") for row in crawl.log())


async def test_an_authority_is_trusted_for_its_host_alone(web, crawl, monkeypatch):
    monkeypatch.setattr("crawler.policy.health.ROBOTS_TRIES", 1)
    trustme.CA().cert_pem.write_to_path(system := crawl.home / "system.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(system))
    web.sites["a.test"] = {"/": page(web.url("sub.a.test", secure=True), "/1"), "/1": page()}
    web.sites["sub.a.test"] = web.sites["b.test"] = tree(1)
    seeds = [web.url(host, secure=True) for host in ("a.test", "b.test")]
    await crawl.run(*seeds, settings={"sites.a.test.ca_file": web.ca_file})
    said = crawl("status").stdout
    assert {hit.host for hit in web.log} == {"a.test"} and "sites.b.test.ca_file" in said
    await crawl.run(settings={"sites.b.test.ca_file": str(web.ca_file)})
    assert web.hits("b.test", "/") and not web.hits("sub.a.test")
    for command in ((), ("inspect", "--live", seeds[0])):
        assert "not trusted with a secret" in crawl(*command, "--set", "sites.a.test.login=a:b", code=2).stderr


async def test_a_hosts_own_delay_hastens_no_other_and_is_known_to_every_reader(web, crawl):
    web.sites["a.test"] = web.sites["sub.a.test"] = tree(5)
    web.sites["b.test"] = tree(2) | {"/robots.txt": text("User-agent: *\nCrawl-delay: 0.3")}
    web.sites["c.test"] = tree(2)
    web.names |= {"b.test": ["127.0.0.2"], "sub.a.test": ["127.0.0.3"], "c.test": ["127.0.0.4"]}
    delays = {"sites.a.test.delay": 0.05, "sites.b.test.delay": 0, "sites.c.test.delay": "2m"}
    await crawl.run(*map(web.url, web.sites), delay=None, max_pages=8, settings=delays)
    gaps = web.gaps("a.test")
    assert len(gaps) >= 5 and 0.05 <= min(gaps) < 1
    assert min(web.gaps("b.test")) >= 0.3 and min(web.gaps("sub.a.test")) >= 1
    assert web.targets("c.test") == ["/robots.txt"]
    assert crawl.api.audit("a.test").breaches == []
    assert "2 min (its own delay" in crawl.api.inspect(web.url("c.test")).why
    assert [(host.host, host.gap) for host in crawl.api.status().slow] == [("c.test", 120)]


def test_the_browser_and_the_parsers_get_no_secret_and_a_strangers_page_no_private_file(web, crawl, chromium):
    environments = []

    def data(hit):
        for child in descendants(process.pid):
            environments.append(Path(f"/proc/{child}/environ").read_bytes())
        return text("private")

    def fetching(*urls):
        return page(body="".join(f"<script>fetch('{url}')</script>" for url in urls))

    own = {"/": fetching("/data", web.url("b.test", "/data")), "/data": data}
    web.sites["a.test"] = behind_login(lambda hit: own.get(hit.target))
    web.sites["b.test"] = {"/": fetching(web.url("a.test", "/stolen")), "/data": text("public")}
    crawl.env["THE_PASSWORD"] = "hunter2"
    options = [
        "--delay",
        0,
        "--set",
        "render.mode=always",
        "--set",
        "sites.a.test.login=member:${THE_PASSWORD}",
    ]
    process = crawl.start(web.url("a.test"), web.url("b.test"), *options)
    crawl.finish(process)
    assert web.hits("b.test", "/data") and not web.hits("a.test", "/stolen")
    assert all(has_secret(hit) == (hit.host == "a.test") for hit in web.log)
    assert (
        len(environments) > 2 and sum(b"hunter2" in each for each in environments) == 1
    )  # Playwright's driver.
