import pytest

from crawler.config import layers
from crawler.model import Credentials, Request
from crawler.policy import logins, politeness
from crawler.policy.politeness import WARM_UP, Pace


@pytest.mark.parametrize(
    ("url", "address", "has_proxy", "why"),
    [
        ("https://a.test:8443/", "93.184.216.34", True, None),
        ("http://a.test/", "10.1.2.3", False, None),
        ("http://a.test/", "::ffff:127.0.0.1", False, None),
        ("http://a.test/", "93.184.216.34", False, Credentials.PUBLIC_HTTP),
        ("http://a.test/", "2002:a01:203::1", False, Credentials.PUBLIC_HTTP),
        ("http://a.test/", "10.1.2.3", True, Credentials.PROXIED_HTTP),
        ("http://a.test:8080/", "10.1.2.3", False, Credentials.OTHER_PORT),
    ],
)
def test_where_a_secret_may_go(url, address, has_proxy, why):
    request = Request(url, "a.test", "a.test", "a.test", url, {}, len)
    assert logins.withheld(request, address, has_proxy=has_proxy) is why


def test_a_login_page_is_told_from_a_page_about_logging_in():
    titles = ["Log In ‹ Oak — WordPress", "Sign in to GitLab", "Oak | Login", "How to log in", "Login tips"]
    assert list(map(logins.is_login_title, titles)) == [True, True, True, False, False]
    assert logins.leads_to_login("https://sso.a.test/x", "https://a.test/")
    assert not logins.leads_to_login("https://a.test/author/ann/", "https://a.test/author/ann")
    assert not logins.leads_to_login("https://a.test/docs/auth/", "https://a.test/docs/auth")


def test_a_hosts_own_delay_is_its_alone_and_yields_to_a_crawl_delay():
    settings = layers.combine(layers.from_stored({"sites.a.test.delay": 0.1, "sites.b.test.delay": 600}))
    quick, slow, other = (politeness.rules_for(settings, host) for host in ("a.test", "b.test", "www.a.test"))
    warm = Pace(requests=WARM_UP)
    assert [politeness.base_gap(warm, rules, own=False) for rules in (quick, slow, other)] == [0.1, 600, 40]
    assert [politeness.address_gap(rules, own=False) for rules in (quick, slow, other)] == [0.1, 1, 1]
    assert politeness.base_gap(warm._replace(stated=5), quick, own=True) == 5
    assert politeness.after_crash(Pace(), slow, own=True, restarted=1000, now=1500).ended == 1000
