"""The true pages are sixty tickets, and the wiki: twenty articles beside the guide that Trac comes with."""

import random
from datetime import timedelta

from articles import AUTHORS, articles, revisions, write_truth
from trac.env import Environment
from trac.ticket.model import Ticket
from trac.wiki.model import WikiPage

chance = random.Random(1)
environment = Environment("environment")


def links(pages):
    return "".join(f" * [wiki:{page.slug} {page.title}]\n" for page in pages)


def save(name, text, author, date=None):
    page = WikiPage(environment, name)
    page.text = text
    page.save(author, "Expand", date)


def file_ticket(article):
    description, *comments = article.paragraphs[: chance.choice([1, 2, 3, 5, 8])]
    ticket = Ticket(environment)
    ticket.populate(
        {
            "summary": article.title,
            "description": description,
            "reporter": article.author,
            "owner": chance.choice(AUTHORS),
            "status": "new",
            "type": chance.choice(["defect", "enhancement", "task"]),
            "component": f"component{chance.randint(1, 2)}",
            "milestone": f"milestone{chance.randint(1, 4)}",
            "keywords": " ".join(article.tags),
        }
    )
    ticket.insert(article.date)
    for days, comment in enumerate(comments, 1):
        if days == len(comments) and chance.random() < 0.5:
            ticket.populate({"status": "closed", "resolution": "fixed"})
        ticket.save_changes(chance.choice(AUTHORS), comment, article.date + timedelta(days=days))
    return ticket.id


everything = articles(80)
wiki = everything[:20]
for page, _, author, date, text, see_also in revisions(wiki, "trac"):
    save(page.slug, f"= {page.title} =\n\n{text}== See also ==\n{links(see_also)}", author, date)
save("WikiStart", f"= Welcome =\n{links(wiki[::4])}\nSee also the TracGuide.", AUTHORS[0])
tickets = [f"/ticket/{file_ticket(article)}" for article in everything[20:]]
# Trac's own help pages say noindex, so they are not among the true pages.
write_truth([*tickets, *(f"/wiki/{page.slug}" for page in wiki)])
