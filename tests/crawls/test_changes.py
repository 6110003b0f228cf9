"""What counts as a change: for `export changes`, and for scheduling."""

import sqlite3
from contextlib import closing

from tests.support.articles import PROSE, blog_page
from tests.support.web import Reply


class Blog:
    """Five posts to a page, the newest first, with no sitemap and no link from post to post."""

    def __init__(self, posts):
        self.posts = {number: f"{PROSE[number % len(PROSE)]} This is part {number}." for number in range(posts)}

    def __call__(self, hit):
        newest = sorted(self.posts, reverse=True)
        sidebar = "".join(
            f"<li><a href='/post/{each}'>The story of tree {each}</a></li>" for each in newest[:2]
        )
        kind, _, number = hit.target[1:].partition("/")
        if kind == "post":
            article = f"<article><h1>The story of tree {number}</h1><p>{self.posts[int(number)]}</p></article>"
            return Reply(blog_page(article, sidebar))
        if kind not in ("", "page"):
            return None
        start = 5 * (int(number or 1) - 1)
        teasers = "".join(
            f"<article><h2><a href='/post/{each}'>The story of tree {each}</a></h2><p>{self.posts[each]}</p></article>"
            for each in newest[start : start + 5]
        )
        older = f"<a href='/page/{int(number or 1) + 1}'>Older posts</a>" * (start + 5 < len(newest))
        return Reply(blog_page(teasers + older, sidebar))


def test_only_a_page_whose_own_content_changed_is_reported_and_with_its_diff(web, crawl):
    blog = web.sites["a.test"] = Blog(13)
    crawl.fast(web.url("a.test"))
    was, blog.posts[4] = blog.posts[4], blog.posts[4] + " It fell in the storm."
    blog.posts[13] = PROSE[0]
    crawl("recrawl", "--all")
    found = {row["url"]: (row["change"], row["diff"]) for row in crawl.export("changes")}
    change, diff = found.pop(web.url("a.test", "/post/4"))
    assert (change, diff.splitlines()[-2:]) == ("changed", ["-" + was, "+" + blog.posts[4]])
    assert found == {web.url("a.test", "/post/13"): ("new", None)}


def test_new_posts_that_are_pushed_off_the_front_page_are_found_at_once(web, crawl):
    blog = web.sites["a.test"] = Blog(10)
    crawl.fast(web.url("a.test"))
    blog.posts |= Blog(23).posts
    with closing(sqlite3.connect(next(crawl.folder.rglob("*.sqlite")))) as db, db:
        db.execute("UPDATE requests SET started = started - 86400 WHERE url = ?", (web.url("a.test"),))
    crawl("recrawl")
    assert {web.url("a.test", f"/post/{number}") for number in range(23)} <= crawl.fetched()
    assert len(web.hits(target="/post/0")) == 1
