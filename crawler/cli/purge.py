"""`crawl purge`."""

import sys

import click

from crawler import Crawl
from crawler.cli import options
from crawler.cli.text import counted, log
from crawler.errors import UsageError
from crawler.store.folder import Folder


@click.command()
@click.argument("target", metavar="HOST|URL")
@click.option("--yes", is_flag=True, help="Do not ask.")
@options.folder
def purge(target: str, yes: bool, folder: Folder) -> int:
    """Remove a site or a page from the crawl folder, for good."""
    crawl = Crawl(folder.path)
    plan = crawl.plan_purge(target)
    extent = "that page alone" if plan.is_page else "with its subdomains, on every port"
    log(
        f"This removes {plan.name}, {extent}: "
        f"the records of {counted(plan.requests, 'request')} in {counted(len(plan.files), 'file')}, "
        "and all that was derived from them. It stays excluded. This cannot be undone."
    )
    if plan.left:
        log(f"The page itself is stored as {plan.left}, which stays unless you purge that too.")
    elif not plan.requests:
        log("Nothing is stored under that name: `crawl export pages` lists the URLs.")
    if not yes and not sys.stdin.isatty():
        raise UsageError("there is no terminal to ask at: add --yes")
    if not yes and not click.confirm("Purge it?", err=True):
        log("Nothing was changed.")
        return 1
    done = crawl.purge(target)
    log(f"Removed {counted(done.records, 'record')}. {done.name} is excluded.")
    for name in done.moved_away:
        log(f"Not reached, being out of the crawl folder: {name}")
    for name in done.damaged:
        log(f"Not reached, being damaged or compressed anew: {name}")
    if not done.complete:
        log("Incomplete: those files may still hold its records. Restore them, and run this command again.")
    return int(not done.complete)
