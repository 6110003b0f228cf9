"""Each article is a post, and a true page."""

from html import escape
from pathlib import Path

from articles import articles, write_truth

posts = articles(60)
Path("content").mkdir()
for post in posts:
    fields = {
        "slug": post.slug,
        "date": post.date.isoformat(),
        "author": post.author,
        "category": post.category,
        "tags": ", ".join(post.tags),
    }
    head = "".join(f'<meta name="{name}" content="{value}">' for name, value in fields.items())
    Path(f"content/{post.slug}.html").write_text(
        f"<html><head><title>{escape(post.title)}</title>{head}</head><body>{post.render('html')}</body></html>"
    )
write_truth(f"/{post.slug}.html" for post in posts)
