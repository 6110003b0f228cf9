"""The errors that a user can act on. Each message names its cause."""

import re


class CrawlError(Exception):
    """The crawl could not start or go on."""

    exit_code = 1


class Away(CrawlError):
    """A node of the cluster cannot be reached. Its argument is the node's name."""

    def __str__(self) -> str:
        return f"{self.args[0]} is away, and part of this crawl is on its disk: try again when it is back"


class InUse(CrawlError):
    """Another process holds a lock."""


class UsageError(CrawlError):
    """An argument, a setting or an input file is wrong. Nothing was changed."""

    exit_code = 2


def hide_credentials(text: str) -> str:
    """Leave whatever may be a `user:password@` out of something that the operator typed."""
    return re.sub(r"(?s)[^\s/:'\"]*:(?!//).*@|(?<=//)[^/:\s]*@(?!.*@)", "…@", text[:2000])
