import pytest

from crawler.policy import domains, scope, urls


def covered(url, seed, mode, moved_to=None):
    host = urls.host_of(url)
    start = moved_to or seed
    start_host = urls.host_of(start)
    root = scope.root_of(start, start_host, domains.registered(start_host), moved_to and seed).under(mode)
    roots = [root] if root.site in domains.lineage(host, domains.registered(host)) else []
    return scope.reach_of(host, domains.registered(host), roots, mode).covers(urls.split(url)[1])


@pytest.mark.parametrize(
    ("seed", "mode", "inside", "outside"),
    [
        ("www.a.org/", "site", "a.org/ x.y.a.org/", "nota.org/ a.org.b.org/"),
        ("lab.uni.edu/", "site", "www.lab.uni.edu/", "uni.edu/ law.uni.edu/"),
        ("www.gov.uk/", "site", "www.gov.uk/x", "leeds.gov.uk/"),
        ("a.org/x", "host", "a.org:81/y", "www.a.org/"),
        ("a.org/docs", "prefix", "a.org/docs a.org/docs/x a.org/docs?p=2", "a.org/docs2 a.org/"),
        ("a.org/3.11/intro.html", "prefix", "a.org/3.11/ a.org/3.11/x/y", "a.org/3.12/"),
        ("a.org/~jo/", "prefix", "a.org/%7Ejo/x", "a.org/~joe/"),
    ],
)
def test_scopes(seed, mode, inside, outside):
    assert all(covered(f"http://{url}", f"https://{seed}", mode) for url in inside.split())
    assert not any(covered(f"http://{url}", f"https://{seed}", mode) for url in outside.split())


@pytest.mark.parametrize(
    ("target", "inside", "outside"),
    [
        ("b.org/", "x.b.org/y", "c.org/"),
        ("b.org/index.html", "x.b.org/y", "c.org/"),
        ("www.b.org/jo.doe", "b.org/jo.doe/posts", "www.b.org/ x.b.org/jo.doe"),
        ("b.org/profile.php?id=7", "b.org/profile.php?id=7", "b.org/profile.php?id=8 b.org/"),
    ],
)
def test_where_a_seed_moves_to_another_domain(target, inside, outside):
    assert all(
        covered(f"http://{url}", "https://a.org/", "site", f"https://{target}") for url in inside.split()
    )
    assert not any(
        covered(f"http://{url}", "https://a.org/", "site", f"https://{target}") for url in outside.split()
    )
