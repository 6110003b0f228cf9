"""Amble, a polite asynchronous web crawler."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from crawler.api.crawl import Crawl
    from crawler.api.page import Page
    from crawler.api.run import Run
    from crawler.errors import CrawlError, UsageError
    from crawler.policy.scores import Link

__all__ = ["Crawl", "CrawlError", "Link", "Page", "Run", "UsageError"]
_MODULES = {"CrawlError": "errors", "UsageError": "errors", "Link": "policy.scores"}


def __getattr__(name: str) -> object:
    """On first use, since every child process imports this package too."""
    if name not in __all__:
        raise AttributeError(f"module 'crawler' has no attribute {name!r}")
    return getattr(import_module("crawler." + _MODULES.get(name, f"api.{name.lower()}")), name)
