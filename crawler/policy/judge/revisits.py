"""A visit to a URL that has been visited before: what to ask, and what the answer changes."""

from crawler.config.settings import Settings
from crawler.model import FAILURES, Fetch, Outcome, Response, Result, Step, Visit, digest
from crawler.policy import answers
from crawler.policy.context import History
from crawler.policy.judge import content

HAD_A_BODY = (Outcome.FETCHED, Outcome.NOINDEX, Outcome.SITEMAP, Outcome.RESOURCE)
_GONE = (404, 410, 451)


def conditions(history: History, settings: Settings) -> dict[str, str]:
    """The headers of a conditional request. There are none unless what we hold would do."""
    to_render = history.is_rendered and settings.render.mode != "off"  # Then its record must be at hand.
    if not _is_whole(history, settings) or history.is_doubted or (to_render and history.record is None):
        return {}
    stated = {
        "If-None-Match": history.etag and answers.entity_tags(history.etag),
        "If-Modified-Since": history.last_modified,
    }
    return {name: value for name, value in stated.items() if value and value.isascii() and value.isprintable()}


def _is_whole(history: History, settings: Settings) -> bool:
    """Do we hold all that we would keep of the same answer today?"""
    version = history.version
    if version.outcome == Outcome.RESOURCE and version.digest == digest(b""):
        return False  # It is stored again, since pywb cannot replay a revisit of an empty file.
    lacks_body = settings.store.bodies and not history.is_archived and version.outcome != Outcome.NOINDEX
    return history.outcome in HAD_A_BODY and version.truncated in (None, "length") and not lacks_body


def not_modified(history: History, response: Response, settings: Settings) -> Result:
    if history.outcome == Outcome.FETCHED and content.says_noindex(response, settings):
        return Result(Outcome.UNCHANGED, step=Step.ASK_OUTRIGHT)  # For its links, which must now be recorded.
    # What its markup reserved stands, and so does any header that the 304 did not repeat.
    reserved = " ".join([history.version.reserved or "", *history.reserved_in_record])
    return Result(Outcome.UNCHANGED, step=Step.CONFIRM, reserved=reserved)


def compare(visit: Visit, history: History, fetch: Fetch, result: Result, settings: Settings) -> Result:
    """Hold the judgement of an answer against the version that we have."""
    if result.outcome == Outcome.REDIRECTED and result.step is not Step.FINISH:
        is_spent = result.step is Step.RESPELL and not answers.may_retry(visit)
        return result._replace(step=Step.POSTPONE) if is_spent else result
    if result.outcome in FAILURES:
        is_gone = fetch.response is not None and fetch.response.status in _GONE
        if history.outcome not in FAILURES and not (is_gone and result.outcome != Outcome.CHALLENGED):
            # An outage or a refusal takes no page from us, nor may it replay as that page's latest capture.
            return result._replace(
                step=Step.RETRY if result.step is Step.RETRY else Step.POSTPONE, keeps_body=False
            )
        result = result._replace(step=Step.FINISH)
    is_same_payload = digest(result.payload) == history.version.digest
    if is_same_payload and result.outcome == history.version.outcome and _is_whole(history, settings):
        return result._replace(step=Step.CONFIRM)
    outcome = _url_outcome(history, result)
    return result._replace(
        url_outcome=outcome, has_changed=_has_changed(history, result, outcome, is_same_payload)
    )


def _url_outcome(history: History, result: Result) -> Outcome:
    """A noindex that scripts gave the page stands until they have run again."""
    by_scripts = history.outcome == Outcome.NOINDEX and history.version.outcome == Outcome.FETCHED
    return Outcome.NOINDEX if by_scripts and result.document and result.document.to_render else result.outcome


def _has_changed(history: History, result: Result, outcome: Outcome, is_same_payload: bool) -> bool:
    if outcome != history.outcome or outcome not in HAD_A_BODY:
        return (outcome, result.detail) != (history.outcome, history.detail)
    if is_same_payload:
        return False
    document = result.document
    earlier = (document and document.earlier_fingerprint) or history.version.fingerprint
    return document is None or earlier is None or earlier != document.fingerprint


def validators(
    history: History, response: Response | None, *, has_changed: bool
) -> tuple[str | None, str | None]:
    """The ETag and the Last-Modified to send next time."""
    etag, last_modified = answers.validators(response) if response else (None, None)
    if response is not None and response.status == 304:  # It need not repeat them.
        return history.etag and (etag or history.etag), last_modified or history.last_modified
    if not has_changed and last_modified and last_modified == history.last_modified and not history.is_doubted:
        return None, last_modified  # Its ETag brought no 304, and a server that is sent one ignores the date.
    return etag, last_modified
