"""`score=`, `--score` and `--focus`, and what people are told of held templates."""

import json
import random

import pytest

from crawler import CrawlError, UsageError
from tests.support.web import Reply, moved, page

SCORE = """
def score(link):
    if "boom" in link.url and BROKEN:
        raise KeyError("no such weight")
    return None if "private" in link.url else len(link.anchor)
"""


def linking(title="Home", body="", **anchors):
    links = "".join(f"<a href='/{target}'>{anchor}</a>" for target, anchor in anchors.items())
    return Reply(f"<title>{title}</title><p>{body}</p>{links}")


def pages_asked(web, host="a.test"):
    return [target for target in web.targets(host) if "." not in target]


async def test_a_higher_score_goes_sooner_and_none_refuses(web, crawl):
    web.sites["a.test"] = {
        "/": linking(low="-1", plain="0", no="none", high="5", higher="9", later="none"),
        "/higher": moved("/there"),
        "/there": page(),
        "/high": linking(later="7", higher="none"),
    }
    links = []

    def score(link):
        links.append(link)
        return None if link.anchor == "none" else int(link.anchor)

    await crawl.run(web.url("a.test"), score=score)
    assert pages_asked(web) == ["/", "/higher", "/there", "/high", "/later", "/plain", "/low"]
    assert crawl.outcomes()["/no"] == "filtered"
    assert links[0] == (web.url("a.test", "/low"), "-1", 1, web.url("a.test"), "Home")
    assert "score function refused" in crawl.api.inspect(web.url("a.test", "/no")).why


async def test_a_lambda_reaches_the_workers_with_links_from_other_shards(web, crawl):
    hosts = [f"site{number}.test" for number in range(4)]
    for host, other in zip(hosts, [*hosts[1:], hosts[0]], strict=True):
        links = f"<a href={web.url(other, '/yes')}>wanted</a><a href={web.url(other, '/no')}>other</a>"
        web.sites[host] = {"/": Reply(links), "/yes": page()}
    word = "wanted"
    await crawl.run(*map(web.url, hosts), workers=2, score=lambda link: 1 if link.anchor == word else None)
    assert [pages_asked(web, host) for host in hosts] == [["/", "/yes"]] * 4


@pytest.mark.parametrize("workers", [1, 2])
def test_a_function_that_raises_stops_the_crawl_and_loses_nothing(web, crawl, workers):
    web.sites["a.test"] = {"/": page("/a", "/private"), "/a": page("/boom"), "/boom": page()}
    (crawl.home / "mine.py").write_text("BROKEN = True" + SCORE)
    process = crawl.start(web.url("a.test"), "--delay", 0, "--score", "mine:score", "--workers", workers)
    said = process.communicate(timeout=300)[1]
    assert process.returncode == 1
    assert 'raise KeyError("no such weight")' in said
    assert "/boom" in said

    assert "--score none" in crawl(code=2).stderr
    (crawl.home / "mine.py").write_text("BROKEN = False  # Mended." + SCORE)
    crawl("--score", "mine.py:score")
    assert crawl.archived() == dict.fromkeys([web.url("a.test", each) for each in ("/", "/a", "/boom")], 1)
    assert "/private" not in web.targets()

    crawl("--score", "none")
    assert "/private" in web.targets()
    crawl()


async def test_a_function_that_comes_later_judges_the_links_that_wait(web, crawl):
    web.sites["a.test"] = {"/": linking(a="keep", b="drop", c="keep"), "/a": page(), "/c": page()}
    await crawl.run(web.url("a.test"), max_pages=1)
    await crawl.run(max_pages="none", score=lambda link: 1 if link.anchor == "keep" else None)
    assert pages_asked(web) == ["/", "/a", "/c"]
    with pytest.raises(UsageError, match="no code is ever loaded"):
        await crawl.run()


@pytest.mark.parametrize("value", ["high", float("nan")])
async def test_a_score_that_is_no_number_is_named(web, crawl, value):
    web.sites["a.test"] = {"/": page("/a")}
    with pytest.raises(CrawlError, match="expected a number or None"):
        await crawl.run(web.url("a.test"), score=lambda link: value)


@pytest.mark.parametrize(
    ("name", "said"), [("score", "expected module:function"), ("nowhere:f", "No module"), ("json:nope", "nope")]
)
def test_a_function_that_cannot_be_found_changes_nothing(web, crawl, name, said):
    assert said in crawl.fast(web.url("a.test"), "--score", name, code=2).stderr
    assert not crawl.folder.exists()


def test_focus_goes_by_anchor_url_and_page(web, crawl):
    web.sites["a.test"] = {
        "/": linking(a="Soak", b="Pines", oaks="Trees", d="The Oak and the ash"),
        "/d": linking("Woods", "All about an OAK.", e="More"),
        "/oaks": linking(f="More"),
    }
    crawl.fast(web.url("a.test"), "--focus", "oak ash")
    assert pages_asked(web)[:4] == ["/", "/d", "/oaks", "/e"]
    assert len(pages_asked(web)) == 7


def test_everyone_is_told_which_templates_are_held(web, crawl):
    copies = [f"/print/{number}" for number in range(100)]
    web.sites["a.test"] = {"/": page(*copies), **dict.fromkeys(copies, page(body="The same <b>text</b>"))}
    summary = crawl.fast(web.url("a.test")).stderr
    (template,) = crawl.status()["held_templates"]
    assert (template["template"], template["urls"]) == ("/print/#", 100 - len(pages_asked(web)) + 1)
    assert f"Finished, but {template['urls']} URLs held" in summary
    crawl("report")
    inspected = crawl("inspect", template["example"]).stdout
    for told in (summary, crawl("status").stdout, inspected, (crawl.home / "report.html").read_text()):
        assert all(part in told for part in ("/print/#", "had no new text", template["example"]))
    assert json.loads(crawl("inspect", template["example"], "--json").stdout)["outcome"] == "low_yield"
    assert crawl.pages()[template["example"]].template == "/print/#"
    assert crawl.export("seeds")[0]["held"] == template["urls"]

    crawl("--workers", 2, "--set", "scope.skip_low_yield=false")
    assert sorted(pages_asked(web)) == sorted(["/", *copies])
    assert crawl.status()["held_templates"] == []


@pytest.mark.parametrize("pages_first", [None, 25])
async def test_max_depth_is_exact_in_any_order(web, crawl, pages_first):
    chance = random.Random(5)
    nodes = ["/", *(f"/{chance.choice(['a/', 'b/', 'c?id='])}{number}" for number in range(150))]
    graph = {node: chance.sample(nodes, 3) for node in nodes}
    web.sites["a.test"] = {node: page(*links, body=f"{node[1:]} " * 200) for node, links in graph.items()}
    near = {"/"}
    for _ in range(4):
        near |= {link for node in near for link in graph[node]}
    if pages_first:
        await crawl.run(web.url("a.test"), max_pages=pages_first)
    beyond = {*pages_asked(web)} - near
    await crawl.run(web.url("a.test"), max_depth=4, max_pages="none")
    assert {*pages_asked(web)} - beyond == near
