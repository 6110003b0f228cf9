"""Judging a fetch. Values go in and a `Result` comes out: the frontier does all the writing.

`content` judges what came, and `redirects` and `robots_txt` the answers of those kinds. For a revisit,
`revisits` then holds that judgement against the version that we have. `locks` comes between the two, for a
host that has secrets.
"""

from crawler.config.settings import Settings
from crawler.model import Document, Fetch, HostReport, Outcome, Result, Service, Step, Visit
from crawler.policy import answers, reading, reservations
from crawler.policy.context import Context
from crawler.policy.judge import content, locks, revisits, robots_txt


def judge(
    visit: Visit, fetch: Fetch, document: Document | None, context: Context, settings: Settings
) -> Result:
    """`document` is what the parser made of the body, if `reading.plan` asked for that."""
    response, history = fetch.response, context.history
    if visit.robots_hop is not None:
        result = robots_txt.judge(visit, visit.robots_hop, fetch, document)
    elif fetch.failure and fetch.failure.outcome == Outcome.ADDRESS_REFUSED:
        return Result(fetch.failure.outcome, fetch.failure.detail, Step.HOLD_ORIGIN)
    elif history and response and response.status == 304 and revisits.conditions(history, settings):
        result = revisits.not_modified(history, response, settings)
    else:
        result = content.judge(visit, fetch, document, context, settings)
        result = locks.judge(visit, fetch, document, history, result)
        if history and result.step is not Step.POSTPONE:
            result = revisits.compare(visit, history, fetch, result, settings)
    reserved = None
    if response is not None and visit.robots_hop is None:
        elsewhere = (
            context.site_reservations,
            document.reserved if document else (),
            (result.reserved or "").split(),
        )
        reserved = reservations.of_page(response, settings.agent.tokens, *elsewhere)
    return result._replace(reserved=reserved, host=host_report(visit, fetch, result))


def host_report(visit: Visit, fetch: Fetch, result: Result | None = None) -> HostReport:
    """With no `result`, it goes by the headers alone."""
    response, failure = fetch.response, reading.failure_of(visit, fetch)
    trouble = failure and failure.detail
    if result and result.outcome == Outcome.CHALLENGED:
        service, trouble = Service.REFUSED, result.detail
    elif response is None or (failure and fetch.failure) or response.status == 429 or response.status >= 500:
        service = Service.FAILED
    elif response.status in (401, 403) or (failure and failure.outcome == Outcome.CHALLENGED):
        service = Service.REFUSED
        trouble = result.detail if result and result.is_locked_out else trouble
    else:
        service, trouble = Service.SERVED, None
    wait = answers.retry_after(response, fetch.ended) if response else None
    return HostReport(service, answers.strained(fetch, visit.tries), wait, trouble)
