"""Judging an answer by itself: its outcome, whether its body is kept, and where it leads."""

from crawler.config.settings import Settings
from crawler.model import (
    Band,
    Document,
    Failure,
    Fetch,
    Form,
    Outcome,
    Outlinks,
    Parser,
    Response,
    Result,
    Shortfall,
    Step,
    Visit,
)
from crawler.policy import answers, directives, purposes, reading, reservations
from crawler.policy.context import Context
from crawler.policy.judge import redirects

_INDEX_HOPS = answers.MAX_HOPS // 4  # So sitemap indexes nest four deep.


def judge(
    visit: Visit, fetch: Fetch, document: Document | None, context: Context, settings: Settings
) -> Result:
    response = fetch.response
    found: Result | Failure
    if response is not None and document is not None and document.form is Form.WALL:
        found = answers.challenge(response, document.detail or "")
    elif failure := reading.failure_of(visit, fetch):
        found = failure
    else:
        assert response is not None
        if response.status in answers.REDIRECTS:
            found = redirects.judge(visit, fetch, response, context, keeps_body=settings.store.bodies)
        else:
            found = _success(visit, response, document, settings)
    result = _failed(visit, found, settings) if isinstance(found, Failure) else found
    if response is None:
        return result
    capped_at = document and document.capped_at
    is_part = answers.is_part(response) or (document is not None and document.is_part)
    truncated = "length" if capped_at else response.truncated or ("unspecified" if is_part else None)
    return result._replace(payload=fetch.body.read()[:capped_at], truncated=truncated)


def _failed(visit: Visit, failure: Failure, settings: Settings) -> Result:
    # An error page is evidence. Part of a good page is not kept, so that no page is there twice.
    keeps_body = settings.store.bodies and failure.outcome in (Outcome.HTTP_ERROR, Outcome.SERVER_ERROR)
    purpose = visit.purpose
    if purpose is purposes.TDMREP:  # Any other failure leaves open what the site reserves.
        if failure.outcome in (Outcome.HTTP_ERROR, Outcome.EMPTY):
            return Result(Outcome.NO_TDMREP, failure.detail)
    elif purpose.if_absent is not None and not visit.previous:
        return Result(purpose.if_absent, failure.detail, keeps_body=keeps_body)
    is_retried = answers.may_pass(failure) and answers.may_retry(visit)
    return Result(failure.outcome, failure.detail, Step.RETRY if is_retried else Step.FINISH, keeps_body)


def says_noindex(response: Response, settings: Settings) -> bool:
    """In its header, and to an operator who obeys that."""
    asked = directives.from_header(response.header(b"x-robots-tag"), settings.agent.tokens)
    return "noindex" in asked and not settings.store.noindex


def _success(
    visit: Visit, response: Response, document: Document | None, settings: Settings
) -> Result | Failure:
    parser = visit.purpose.parser
    if parser is Parser.TDMREP and not (document and reservations.tdmrep_rules(document.file)):
        return Result(Outcome.NO_TDMREP, response.media_type or None)
    if parser in (Parser.FILE, Parser.TDMREP):
        keeps_body = settings.store.bodies and not says_noindex(response, settings)
        return Result(Outcome.RESOURCE, keeps_body=keeps_body, document=document)
    if parser is Parser.REQUISITE:
        return _requisite(visit, response, document, settings)
    if response.unwanted:
        return Result(Outcome.SKIPPED_TYPE, response.media_type)
    if document is None or document.form is Form.EMPTY:
        return Failure(Outcome.EMPTY, f"HTTP {response.status}, with nothing in it")
    if document.form is Form.DAMAGED:
        return Failure(Outcome.BAD_RESPONSE, document.detail or "")
    if document.form is Form.UNWANTED:
        outcome = Outcome.NO_SITEMAP if parser is Parser.SITEMAP else Outcome.SKIPPED_TYPE
        return Result(outcome, document.media_type or response.media_type)
    if document.form is Form.UNREAD:
        return _unread(visit, response, f"{document.detail}: its links were not read", settings)
    return _read(visit, document, settings)


def _requisite(visit: Visit, response: Response, document: Document | None, settings: Settings) -> Result:
    asked = directives.from_header(response.header(b"x-robots-tag"), settings.agent.tokens)
    is_hidden = directives.bars(asked, response.media_type) and not settings.store.noindex
    is_unread = document is not None and document.form in (Form.UNREAD, Form.DAMAGED)
    return Result(
        Outcome.RESOURCE,
        document and document.detail,
        keeps_body=settings.store.bodies and not is_hidden,
        document=document,
        outlinks=outlinks_of(visit, document) if document else (),
        shortfall=Shortfall.LINKS_UNREAD if is_unread else Shortfall.NONE,
    )


def _unread(visit: Visit, response: Response, why: str, settings: Settings) -> Result:
    """It may say noindex where we cannot see it, but its header can be read."""
    if visit.purpose.parser is Parser.SITEMAP or visit.previous == Outcome.SITEMAP:
        return Result(Outcome.BAD_RESPONSE, why)
    if says_noindex(response, settings):
        return Result(Outcome.NOINDEX, why, shortfall=Shortfall.LINKS_UNREAD)
    return Result(Outcome.FETCHED, why, keeps_body=settings.store.bodies, shortfall=Shortfall.LINKS_UNREAD)


def _read(visit: Visit, document: Document, settings: Settings) -> Result:
    outcome, detail, shortfall = Outcome.FETCHED, document.detail, document.shortfall
    is_hidden = document.noindex and not settings.store.noindex
    if document.form is not Form.PAGE:
        outcome = Outcome.SITEMAP
        if _is_too_deep(visit, document):
            detail, shortfall = "it is nested too deep in indexes", Shortfall.SITEMAP_CUT
    elif is_hidden:
        outcome, document = Outcome.NOINDEX, document._replace(title=None)
    return Result(
        outcome,
        detail,
        keeps_body=settings.store.bodies and not is_hidden,
        document=document,
        outlinks=outlinks_of(visit, document),
        moved_to=moved_to(visit, document),
        shortfall=shortfall,
    )


def _is_too_deep(visit: Visit, document: Document) -> bool:
    return document.form is Form.INDEX and visit.hops >= answers.MAX_HOPS


def outlinks_of(visit: Visit, document: Document) -> list[Outlinks]:
    """A document's outlinks, each with its place in the crawl."""
    if _is_too_deep(visit, document):
        return []
    is_index = document.form is Form.INDEX  # Its entries are parts of one sitemap, and have its depth.
    hops = visit.hops + _INDEX_HOPS if is_index else 0
    if visit.purpose is purposes.REQUISITE:  # An import is a hop, so that a chain of them ends.
        hops = visit.hops + 1
    url, placed = visit.url, []
    for links in document.outlinks:
        if hops > answers.MAX_HOPS and links.purpose is purposes.REQUISITE:
            links = links._replace(purpose=purposes.SURPLUS)
        depth = visit.depth + 1 if links.purpose.adds_depth and not is_index else visit.depth
        # A seed's feeds are its site's own. Deeper ones, such as each post's comments, wait their turn.
        waits = links.band is Band.FEED and visit.depth > 0 and not is_index
        placed.append(
            links._replace(via=url, seed=visit.seed, depth=depth, hops=hops, band=None if waits else links.band)
        )
    return placed


def moved_to(visit: Visit, document: Document) -> str | None:
    """Where a seed's page says, by a meta refresh, that its site has moved."""
    may_move = purposes.is_seed(visit.purpose) and visit.hops < answers.MAX_HOPS
    return document.moved_to if may_move and document.moved_to != visit.url else None
