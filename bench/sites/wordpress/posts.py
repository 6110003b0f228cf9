"""Each article is a post, with a few comments."""

import random

from articles import articles, dump

chance = random.Random(1)
dump(
    {
        "slug": post.slug,
        "title": post.title,
        "html": post.render("html"),
        "date": f"{post.date:%Y-%m-%d %H:%M:%S}",
        "author": post.author,
        "category": post.category,
        "tags": post.tags,
        "comments": chance.choices(post.paragraphs, k=chance.choice([0, 0, 1, 2, 3, 6])),
    }
    for post in articles(60)
)
