"""Which requisites are read for further ones, and how many a page and a site may have."""

MOST_OF_A_PAGE = 200
FOR_EACH_PAGE = 10
STYLESHEET = "text/css"


def names_others(media_type: str) -> bool:
    return media_type == STYLESHEET or media_type.endswith(("javascript", "ecmascript"))


def most_of_a_site(site_pages: int, pages: int | None) -> int:
    """Under a limit on pages, stylesheets that import one another without end must not keep a crawl going."""
    most = FOR_EACH_PAGE * site_pages
    return most if pages is None else min(most, MOST_OF_A_PAGE * pages)
