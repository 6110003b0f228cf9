"""Which requisites are read for further ones, and how many a page and a site may have."""

from crawler.config.settings import Limits

MOST_OF_A_PAGE = 200
FOR_EACH_PAGE = 10
STYLESHEET = "text/css"


def names_others(media_type: str) -> bool:
    return media_type == STYLESHEET or media_type.endswith(("javascript", "ecmascript"))


def most_of_a_site(limits: Limits) -> int:
    """Under a limit on pages, stylesheets that import one another without end must not keep a crawl going."""
    most = FOR_EACH_PAGE * limits.max_pages_per_site
    return most if limits.max_pages is None else min(most, MOST_OF_A_PAGE * limits.max_pages)
