"""The errors that a user can act on. Each message names its cause."""


class CrawlError(Exception):
    """The crawl could not start or go on."""

    exit_code = 1


class UsageError(CrawlError):
    """An argument, a setting or an input file is wrong. Nothing was changed."""

    exit_code = 2
