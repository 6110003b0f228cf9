"""Forty articles, the true pages, with three revisions each; and a front page that links to ten."""

from articles import AUTHORS, articles, dump, revisions, write_truth


def name(page):
    return f"{page.category.lower()}:{page.slug}"


def links(pages):
    return "".join(f"  * [[{name(page)}|{page.title}]]\n" for page in pages)


def edits(pages):
    for page, number, author, _, text, see_also in revisions(pages, "dokuwiki"):
        whole = f"====== {page.title} ======\n\n{text}===== See also =====\n{links(see_also)}"
        yield {"page": name(page), "revision": number, "author": author, "text": whole}
    welcome = f"====== Welcome ======\n{links(pages[::4])}"
    yield {"page": "start", "revision": 0, "author": AUTHORS[0], "text": welcome}


wiki = articles(40)
dump(edits(wiki))
write_truth(f"/doku.php?id={name(page)}" for page in wiki)
