"""What pages need in order to be shown, judged by what the servers saw."""

import pytest

from tests.support.web import Reply, page, validating

PNG = Reply(b"\x89PNG", type="image/png")
ARCHIVE = ("--profile", "archive")


def css(body):
    return Reply(body, type="text/css")


def js(body):
    return Reply(body, type="text/javascript")


def serve(web, pages, host="a.test"):
    answer = validating(pages)
    web.sites[host] = lambda hit: answer(hit) or (PNG if hit.target.endswith(".png") else None)


def files(web):
    return sorted(target for target in web.targets("a.test") if target.endswith((".png", ".css", ".js")))


@pytest.mark.parametrize("workers", [1, 2])
def test_the_last_page_gets_each_of_its_files_once_from_any_host(web, crawl, workers):
    head = f"""<link rel=stylesheet href={web.url("cdn.test", "/a.css")}><link rel=icon href=/icon.png>
        <style>p {{ background: url("/p.png") }}</style><script type=module>import "/a.js"</script>"""
    body = """<a href=/big.png style="background: url(s.png)"><img src=/big.png srcset="/2x.png 2x"></a>"""
    serve(
        web, {"/": page("/next", head=head, body=body), "/a.js": js('import{b}from"./b.js"'), "/b.js": js("")}
    )
    sheets = {"/a.css": css('@import "b.css"; /* url(no.png) */'), "/b.css": css("@media x{a{b:url(c.png)}}")}
    serve(web, sheets, "cdn.test")
    crawl.fast(web.url("a.test"), *ARCHIVE, "--max-pages", 1, "--workers", workers)
    assert files(web) == ["/2x.png", "/a.js", "/b.js", "/big.png", "/icon.png", "/p.png", "/s.png"]
    assert web.targets("cdn.test") == ["/robots.txt", "/a.css", "/b.css", "/c.png"]
    assert "/next" not in web.targets("a.test")


@pytest.mark.parametrize(
    ("word", "wanted"), [("nofollow", ["/a.css", "/a.png"]), ("noimageindex", ["/a.css"]), ("noindex", [])]
)
def test_directives(web, crawl, word, wanted):
    head = f"<meta name=robots content={word}><link rel=stylesheet href=a.css>"
    serve(web, {"/": page(head=head, body="<img src=a.png>")})
    crawl.fast(web.url("a.test"), *ARCHIVE)
    assert files(web) == wanted


def test_a_requisite_that_is_a_linked_page_is_read_as_one(web, crawl):
    serve(web, {"/": page("/both", body="<img src=/both>"), "/both": page("/deep"), "/deep": page()})
    crawl.fast(web.url("a.test"), *ARCHIVE)
    assert crawl.outcomes()["/both"] == crawl.outcomes()["/deep"] == "fetched"


def test_files_over_a_limit_are_held_and_counted(web, crawl):
    serve(web, {"/": page(body="".join(f"<img src={n}.png>" for n in range(203)))})
    crawl.fast(web.url("a.test"), "--set", "limits.max_pages_per_site=1", *ARCHIVE)
    assert len(files(web)) == 10
    crawl.fast("--set", "limits.max_pages_per_site=100")
    assert len(files(web)) == 200
    assert "3  requisite_limit" in crawl("status").stdout


def test_turning_it_on_reads_stored_pages_and_a_recrawl_follows_a_changed_stylesheet(web, crawl):
    pages = {"/": page("/old.png", head="<link rel=stylesheet href=a.css>"), "/a.css": css("a{b:url(old.png)}")}
    serve(web, pages)
    crawl.fast(web.url("a.test"))
    crawl.fast("--set", "scope.requisites=true")
    assert files(web) == ["/a.css", "/old.png"] and web.targets("a.test").count("/") == 1
    pages["/a.css"] = css("a{b:url(new.png)}")
    crawl("recrawl", "--all")
    assert crawl.outcomes()["/new.png"] == "resource"


def test_the_audit_accepts_files_between_pages(web, crawl):
    serve(web, {"/": page("/2", body="<img src=a.png><img src=b.png>"), "/2": page()})
    delays = {"default_delay": 0.5, "min_delay": 0, "file_delay": 0.05}
    settings = [f"--set=politeness.{name}={value}" for name, value in delays.items()]
    crawl(web.url("a.test"), *settings, *ARCHIVE)
    first, image, second = (web.hits("a.test", target)[0].arrived for target in ("/", "/b.png", "/2"))
    assert image < second and second - first >= 0.5
    crawl("audit", "a.test")


def test_prefetched_code_is_needed_and_an_empty_file_is_never_a_revisit(web, crawl):
    head = "<link rel=prefetch href=a.css><link rel=prefetch href=next.html>"
    serve(web, {"/": page(head=head), "/a.css": css("")})
    crawl.fast(web.url("a.test"), *ARCHIVE)
    crawl("recrawl", "--all")
    assert "/next.html" not in web.targets("a.test")
    kinds = [record.type for record in crawl.records() if record.url == web.url("a.test", "/a.css")]
    assert [kind for kind in kinds if kind != "request"] == ["response", "response"]
