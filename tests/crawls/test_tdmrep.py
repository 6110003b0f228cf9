import json

from tests.support.web import Reply, tree

PATH = "/.well-known/tdmrep.json"


async def test_the_file_is_read_before_the_first_page_and_only_when_asked_for(web, crawl):
    rules = [{"location": "/1", "tdm-reservation": 0}, {"location": "/*", "tdm-reservation": 1}]
    for host in ("a.test", "c.test"):
        web.sites[host] = tree(3) | {PATH: Reply(json.dumps(rules), type="application/json")}
    web.sites["b.test"] = tree(1)
    await crawl.run(web.url("c.test"))
    assert PATH not in web.targets()
    await crawl.run(web.url("a.test"), web.url("b.test"), settings={"robots.tdmrep": True})
    assert web.targets("a.test")[:3] == web.targets("b.test")[:3] == ["/robots.txt", PATH, "/"]
    reserved = {page.url for page in crawl.api.pages() if page.reserved == "tdm"}
    assert reserved == {web.url("a.test"), web.url("a.test", "/2")}
    assert crawl.pages()[web.url("b.test", PATH)].outcome == "no_tdmrep"
