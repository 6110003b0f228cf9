"""HTTPS servers as they are really set up."""

import ssl
import subprocess

import pytest
from cryptography.hazmat.primitives.serialization import pkcs7

from tests.support.certificates import DER, PEM, Issued, issue
from tests.support.web import Reply, moved, text, tree

pytestmark = pytest.mark.usefixtures("no_tdmrep")


def certificate_file(body):
    return Reply(body, type="application/pkix-cert")


def serve(web, issued, *hosts):
    port = web.serve_tls(issued.server(), web.addresses[:1])
    web.sites |= dict.fromkeys(hosts, tree(3))
    return [f"https://{host}:{port}/" for host in hosts]


@pytest.mark.parametrize(("form", "workers"), [("der", 1), ("pem", 2), ("pkcs7", 1)])
def test_a_missing_intermediate_is_fetched_once_and_through_the_gate(web, crawl, form, workers):
    middle = issue("Middle", Issued.of(web.authority))
    forms = {
        "der": middle.encoded(),
        "pem": middle.encoded(PEM),
        "pkcs7": pkcs7.serialize_certificates([middle.certificate], DER),
    }
    web.sites["ca.test"] = {
        "/robots.txt": text("User-agent: *\nCrawl-delay: 0.3"),
        "/old": moved("/middle"),
        "/middle": certificate_file(forms[form]),
    }
    leaf = issue("leaf", middle, hosts=["a.test", "b.test", "c.test"], link=web.url("ca.test", "/old"))
    first, second, later = serve(web, leaf, "a.test", "b.test", "c.test")
    crawl.fast(first, second, "--workers", workers)
    crawl.fast(later)
    assert len(crawl.fetched()) == 9
    assert web.targets("ca.test") == ["/robots.txt", "/old", "/middle"] and min(web.gaps("ca.test")) >= 0.3


def test_a_chain_that_lacks_two_links_is_completed_even_from_the_sites_own_host(web, crawl):
    upper = issue("Upper", Issued.of(web.authority))
    lower = issue("Lower", upper, link=web.url("a.test", "/upper"))
    [seed] = serve(
        web,
        issue(
            "leaf", lower, hosts=["a.test"], link=web.url("a.test", "/dead") + " " + web.url("a.test", "/lower")
        ),
        "a.test",
    )
    web.sites["a.test"] |= {
        "/upper": certificate_file(upper.encoded()),
        "/lower": certificate_file(lower.encoded()),
    }
    crawl.fast(seed)
    assert len(crawl.fetched()) == 3


def test_a_forged_or_forbidden_issuer_fails_and_poisons_nothing(web, crawl):
    root = Issued.of(web.authority)
    false_root = issue("False root")
    issuers = {
        "self-signed": issue("Forged"),
        "respelt": issue("Forged too", issuer_name="FORGED  TOO"),  # OpenSSL takes these for one name.
        "rootless": issue("Middle", false_root, link=web.url("ca.test", "/false-root")),
        "no-authority": issue("Mere site", root, hosts=["mere.test"]),
        "forbidden": issue("Honest but forbidden", root),
        "honest": issue("Middle", root),
    }
    web.sites["ca.test"] = {f"/{name}": certificate_file(each.encoded()) for name, each in issuers.items()}
    web.sites["ca.test"] |= {
        "/false-root": certificate_file(false_root.encoded()),
        "/robots.txt": text("User-agent: *\nDisallow: /forb"),
    }
    seeds = []
    for name, issuer in issuers.items():
        leaf = issue("leaf", issuer, hosts=[f"{name}.test"], link=web.url("ca.test", f"/{name}"))
        seeds += serve(web, leaf, f"{name}.test")
    crawl.fast(*seeds)
    assert {hit.host for hit in web.log} == {"ca.test", "honest.test"} and "/forbidden" not in web.targets()
    assert all("bad certificate" in crawl.pages()[seed].detail for seed in seeds[:-1])
    assert len(crawl.fetched()) == 3


def test_a_server_that_prefers_a_short_dhe_key_is_reached(web, crawl, tmp_path):
    server = issue("leaf", Issued.of(web.authority), hosts=["a.test"], with_rsa=True).server()
    subprocess.run(
        ["openssl", "dhparam", "-dsaparam", "-out", tmp_path / "dh", "1024"], check=True, capture_output=True
    )
    server.maximum_version = ssl.TLSVersion.TLSv1_2
    server.set_ciphers("DHE-RSA-AES128-GCM-SHA256:AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256:@SECLEVEL=0")
    server.load_dh_params(tmp_path / "dh")
    web.sites["a.test"] = tree(3)
    crawl.fast(f"a.test:{web.serve_tls(server, web.addresses[:1])}")
    assert crawl.status()["outcomes"] == {"fetched": 3, "no_sitemap": 1}


def test_a_bad_certificate_at_one_address_leads_to_the_next(web, crawl):
    web.serve_tls(issue("stale", hosts=["a.test"]).server(), ["127.0.0.10"], web.secure_port)
    web.sites["a.test"], web.names["a.test"] = tree(3), ["127.0.0.10", "127.0.0.3"]
    crawl.fast(f"a.test:{web.secure_port}")
    assert crawl.status()["outcomes"] == {"fetched": 3, "no_sitemap": 1}
    assert all(hit.secure for hit in web.log)


def test_hosts_at_one_address_never_share_a_connection(web, crawl):
    web.sites |= {"a.test": tree(8), "b.test": tree(8), "uncertified.test": tree(8)}
    crawl.fast(*(web.url(host, secure=True) for host in web.sites), "--max-time", "3")
    assert len(crawl.fetched()) == 16 and not web.hits("uncertified.test")
    assert not {hit.connection for hit in web.hits("a.test")} & {hit.connection for hit in web.hits("b.test")}


def test_with_no_authorities_a_crawl_stops_and_does_not_fall_back_to_http(web, crawl, tmp_path):
    web.sites["a.test"] = tree(2)
    (tmp_path / "none").mkdir()
    sound = dict(crawl.env)
    crawl.env["SSL_CERT_FILE"] = str(tmp_path / "bundle.pem")
    assert "which is no file" in crawl.fast(f"a.test:{web.secure_port}", code=1).stderr
    (tmp_path / "bundle.pem").touch()
    crawl.env |= {"SSL_CERT_DIR": str(tmp_path / "none")}
    assert "no certificate authorities" in crawl.fast(f"a.test:{web.secure_port}", code=1).stderr
    assert not web.log
    crawl.env = sound
    crawl()
    assert crawl.fetched() == {web.url("a.test", target, secure=True) for target in ("/", "/1")}
