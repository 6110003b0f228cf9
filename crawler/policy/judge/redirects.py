"""Judging a redirect: where it leads, and whether that is a loop, a wall or a demand for a cookie."""

import re

from crawler.model import Band, Failure, Fetch, Outcome, Outlinks, Response, Result, Step, Visit
from crawler.policy import answers, challenges, cookies, purposes, urls
from crawler.policy.context import Context

_LIKE_A_PAGE = re.compile(
    r"^[^?]*(/|\.html?|\.php|\.aspx?)(\?|$)|404|not-?found|error|log-?in|sign-?in|^/\w\w(-\w\w)?$|^/home", re.I
)


def judge(
    visit: Visit, fetch: Fetch, response: Response, context: Context, *, keeps_body: bool
) -> Result | Failure:
    target = answers.location(response, visit.url)
    if target is None:
        return Result(Outcome.BAD_REDIRECT, "it names no http(s) URL", keeps_body=keeps_body)
    if wall := challenges.by_url(target) or _wall_before_stored_page(visit, response, target, context):
        return answers.challenge(response, wall)
    followed = following(visit, target)._replace(keeps_body=keeps_body)
    retried = followed._replace(step=Step.RETRY, keeps_body=keeps_body and not visit.previous)
    redirects = {url: hop for url, hop in context.onward.items() if hop.outcome == Outcome.REDIRECTED}
    loops = target == visit.url or any(hop.detail == visit.url for hop in redirects.values())
    sets_cookie = cookies.set_by(response) or any(hop.sets_cookie for hop in redirects.values())
    lacked_cookie = context.keeps_cookies and not fetch.sent_cookie and response.status in answers.TEMPORARY
    if answers.may_retry(visit) and ((loops and sets_cookie) or lacked_cookie):
        cookie_loop = () if context.keeps_cookies else (visit.url, *redirects)
        return retried._replace(cookie_loop=cookie_loop, revisit_first=target if target in redirects else None)
    if loops:
        return Result(Outcome.BAD_REDIRECT, "it leads back to itself", keeps_body=keeps_body)
    if visit.hops >= answers.MAX_HOPS:
        return Result(Outcome.BAD_REDIRECT, "too many redirects", keeps_body=keeps_body)
    if urls.same(target, visit.url):
        return followed._replace(step=Step.RESPELL)
    if visit.purpose is purposes.TDMREP and _looks_like_page(target):
        return Result(Outcome.NO_TDMREP, f"HTTP {response.status}")
    is_unseen = target in context.onward and context.onward[target].outcome is None
    if _may_be_detour(visit, response) and is_unseen and answers.may_retry(visit):
        return retried  # The target may turn out to be a wall, so see it first.
    return followed


def following(visit: Visit, target: str) -> Result:
    """The result of a redirect that is simply followed."""
    purpose = visit.purpose.redirects_as or visit.purpose
    if purpose is purposes.TDMREP:  # Whoever wants that file follows it.
        return Result(Outcome.REDIRECTED, target)
    if urls.same(target, visit.url):
        return Result(Outcome.REDIRECTED, target, moved_to=target if purposes.is_seed(purpose) else None)
    band = visit.band if visit.band in (Band.FEED, Band.NEWS, Band.WANTED) else None
    hop = Outlinks(
        target, purpose, visit.url, visit.seed, visit.depth, visit.hops + 1, band=band, source=visit.source
    )
    if not purposes.is_seed(purpose):
        return Result(Outcome.REDIRECTED, target, outlinks=[hop])
    # A seed that is revisited may have been sent on before, to somewhere else.
    return Result(Outcome.REDIRECTED, target, outlinks=[hop] if visit.previous else [], moved_to=target)


def _may_be_detour(visit: Visit, response: Response) -> bool:
    """Is a page that we hold only said to be elsewhere for now?"""
    return visit.previous == Outcome.FETCHED and response.status in answers.TEMPORARY


def _wall_before_stored_page(visit: Visit, response: Response, target: str, context: Context) -> str | None:
    if visit.previous == Outcome.FETCHED and any(
        hop.outcome == Outcome.CHALLENGED for hop in context.onward.values()
    ):
        return "a redirect to a bot check or consent wall"
    if _may_be_detour(visit, response) and challenges.is_suspect(target, visit.url):
        return "a redirect to what seems a bot check or consent wall"
    return None


def _looks_like_page(url: str) -> bool:
    """Many sites send every unknown URL to their front page, or to one that says "not found"."""
    is_named = "tdm" in url.lower() or ".json" in url.lower()
    return not is_named and _LIKE_A_PAGE.search(urls.split(url)[1]) is not None
