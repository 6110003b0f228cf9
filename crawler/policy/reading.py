"""How much of an answer to download, and what to read it as."""

from crawler.config.settings import Settings
from crawler.model import Failure, Fetch, Outcome, ParsePlan, Parser, Response, Visit
from crawler.policy import answers, media, purposes, requisites
from crawler.policy.context import Context

_LARGEST_NON_PAGE = 1_000_000  # The body of an error or a redirect.
_STORED = (Parser.FILE, Parser.REQUISITE)  # Whatever their type.
_PART = Failure(Outcome.BAD_RESPONSE, "only a part of it was sent, with HTTP 206")


def size_cap(visit: Visit, context: Context, settings: Settings, response: Response) -> int:
    """0 if the body is of no use."""
    cap = visit.purpose.size_cap or settings.fetch.max_size
    if not response.is_success:
        return min(cap, _LARGEST_NON_PAGE)
    if visit.purpose.parser in _STORED or any(_wanted_as(visit, response, context, settings)[:3]):
        return cap
    return 0


def failure_of(visit: Visit, fetch: Fetch) -> Failure | None:
    """What went wrong, unless enough came in spite of it."""
    failure, response = answers.failure_of(fetch), fetch.response
    if response is None:
        return failure
    if failure is None:
        must_be_whole = visit.previous == Outcome.FETCHED or visit.purpose is purposes.ROBOTS
        return _PART if must_be_whole and answers.is_part(response) else None
    if failure is not fetch.failure or not fetch.body.size or visit.purpose is purposes.ROBOTS:
        return failure
    # A server that always promises more than it sends has still sent its page, and browsers show it.
    is_enough = answers.is_miscounted(response) or (
        _takes_part(visit) and failure.outcome == Outcome.CONNECTION_LOST
    )
    return None if is_enough else failure


def plan(visit: Visit, fetch: Fetch, context: Context, settings: Settings) -> ParsePlan | None:
    """None if there is nothing for a parser to do."""
    response = fetch.response
    if response is None or response.unwanted or response.status in (204, 205):
        return None
    failure = failure_of(visit, fetch)
    is_short_robots = visit.purpose is purposes.ROBOTS and failure is fetch.failure
    if response.is_success and (failure is None or is_short_robots) and visit.purpose.parser not in _STORED:
        return _wanted_as(visit, response, context, settings)
    if response.is_success and failure is None and (as_requisite := requisite_plan(visit, response)):
        return as_requisite
    return ParsePlan() if fetch.body.size and answers.may_be_wall(response) else None


def requisite_plan(visit: Visit, response: Response) -> ParsePlan | None:
    """None unless it is a requisite that may need others."""
    is_read = visit.purpose is purposes.REQUISITE and requisites.names_others(response.media_type)
    return ParsePlan(as_requisite=True) if is_read else None


def _wanted_as(visit: Visit, response: Response, context: Context, settings: Settings) -> ParsePlan:
    purpose, types, sent_as = visit.purpose, settings.fetch.types, response.media_type
    if purpose.parser in (Parser.ROBOTS, Parser.TDMREP):
        return ParsePlan(as_file=purpose.size_cap or settings.fetch.max_size)
    as_page = media.wanted(sent_as, types)
    if purpose.parser is Parser.MEDIA:
        as_page, as_sitemap = media.is_media(sent_as, types) or (as_page and context.is_in_scope), False
    elif purpose.parser is Parser.SITEMAP:  # Some are HTML pages, which are ours unless we made the URL up.
        as_page, as_sitemap = as_page and context.is_in_scope and purpose.if_absent is None, True
    else:
        is_named = purposes.is_seed(purpose) or "sitemap" in visit.target.lower()
        as_sitemap = media.may_be_sitemap(sent_as, is_named=is_named, feeds=settings.scope.news)
    # A sitemap's revisit took no page quota, so it may not turn into a page.
    return ParsePlan(as_page and visit.previous != Outcome.SITEMAP, as_sitemap, takes_part=_takes_part(visit))


def _takes_part(visit: Visit) -> bool:
    """At the last try, part of a page is better than none. It must not take the place of a whole one."""
    return not answers.may_retry(visit) and not visit.previous
