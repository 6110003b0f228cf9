"""Exclusion files: the crawl folder's own, and one that many crawls may share."""

from crawler.config.settings import Settings
from crawler.policy.exclusions import Exclusions
from crawler.store.folder import Folder


def read(folder: Folder, settings: Settings) -> Exclusions:
    return Exclusions()
