"""Judging an answer from a host that has secrets: they may have expired, or have been withheld."""

from crawler.model import Credentials, Document, Fetch, Outcome, Response, Result, Step, Visit, digest
from crawler.policy import answers, logins
from crawler.policy.context import History
from crawler.policy.judge.revisits import HAD_A_BODY


def judge(
    visit: Visit, fetch: Fetch, document: Document | None, history: History | None, result: Result
) -> Result:
    """Amend the `result` of judging the answer by itself. What may be meant for a stranger replaces nothing."""
    response, credentials = fetch.response, fetch.credentials
    if response is None or credentials is None:
        return result
    status, note = f"HTTP {response.status}", logins.note(credentials)
    held = history if history and history.outcome in HAD_A_BODY else None
    is_guess = visit.purpose.if_absent is not None
    if result.outcome == Outcome.HTTP_ERROR and response.status in (401, 403):
        return result._replace(detail=f"{status}, {note}", is_locked_out=not is_guess)
    may_be_sent_away = result.outcome == Outcome.REDIRECTED and (held or response.status in answers.TEMPORARY)
    if may_be_sent_away and not is_guess and logins.leads_to_login(result.detail or "", visit.url):
        return Result(
            Outcome.CHALLENGED, f"a redirect to a login page, with {status}, {note}", is_locked_out=True
        )
    if held and result.step is Step.FINISH and digest(result.payload) != held.version.digest:
        if logins.is_withheld(credentials):
            is_doubtful = _would_replace_private(held, result)
        else:
            is_doubtful = _seems_lapsed(fetch, response, document)
        if is_doubtful:
            outcome = Outcome.HTTP_ERROR if response.status >= 400 else Outcome.CHALLENGED
            detail = f"what may be the answer for a stranger, with {status}, {note}"
            return Result(outcome, detail, Step.POSTPONE, is_locked_out=True)
    if logins.is_withheld(credentials) and result.outcome in (*HAD_A_BODY, Outcome.HTTP_ERROR):
        return result._replace(detail=", ".join(filter(None, (result.detail, note))))
    return result


def _would_replace_private(held: History, result: Result) -> bool:
    """Of an answer that was asked for without the secrets. Over HTTPS they will be sent again."""
    is_to_https = result.outcome == Outcome.REDIRECTED and (result.detail or "").startswith("https:")
    is_outage = result.outcome == Outcome.SERVER_ERROR
    return logins.WITHHELD not in (held.detail or "") and not is_to_https and not is_outage


def _seems_lapsed(fetch: Fetch, response: Response, document: Document | None) -> bool:
    if response.status == 404:  # That is how many sites hide a private page from a session that has ended.
        return fetch.credentials is Credentials.SENT_WITH_COOKIE
    if response.is_success and document is not None:
        return logins.is_login_title(document.title) and not logins.is_login_url(fetch.url)
    return response.status in answers.TEMPORARY
