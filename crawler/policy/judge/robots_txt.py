"""Judging one hop towards a robots.txt (RFC 9309, 2.3.1)."""

from crawler.model import (
    Document,
    Failure,
    Fetch,
    Form,
    Outcome,
    Response,
    Result,
    RobotsAnswer,
    RobotsHop,
    Visit,
)
from crawler.policy import answers, challenges, cookies, media, reading, robots, urls

_NO_RULES = b""


def judge(visit: Visit, hop: RobotsHop, fetch: Fetch, document: Document | None) -> Result:
    response, found = fetch.response, _read(visit, hop, fetch, document)
    outcome, detail = found[:2] if isinstance(found, Failure) else (Outcome.ROBOTS, None)
    keeps_body = response is not None and not _is_page(visit, response) and outcome != Outcome.CHALLENGED
    truncated = response.truncated if response else None
    result = Result(outcome, detail, keeps_body=keeps_body, payload=fetch.body.read(), truncated=truncated)
    if not isinstance(found, RobotsHop):
        return result._replace(robots=conclude(hop, found))
    # Too many for the origin that asked. The others may be nearer the end.
    if found.hops > robots.MAX_REDIRECTS:
        return result._replace(robots=conclude(hop._replace(origins=hop.origins[:1]), _NO_RULES))
    loops = found.url in (hop.url, hop.origins[0] + robots.PATH)
    return result._replace(robots=found, cookie_loop=[hop.url] if loops and found.cookie_set else [])


def conclude(hop: RobotsHop, found: bytes | Failure) -> tuple[RobotsAnswer, ...]:
    """What each origin is told. A file serves all that led to it, but a failure only the one that asked."""
    if not isinstance(found, Failure):
        return tuple(
            RobotsAnswer(origin, found, not hop.url.startswith(origin + "/")) for origin in hop.origins
        )
    if hop.hops:
        found = Failure(Outcome.BAD_REDIRECT, f"robots.txt redirects to {hop.url}: {found.detail}")
    return (RobotsAnswer(hop.origins[0], found),)


def _is_page(visit: Visit, response: Response) -> bool:
    """Many sites send every unknown URL to a page. It is archived when its own turn comes, if it may be."""
    return response.status == 200 and response.media_type in media.HTML and visit.target != robots.PATH


def _read(visit: Visit, hop: RobotsHop, fetch: Fetch, document: Document | None) -> bytes | Failure | RobotsHop:
    """The rules, why there are none to be had, or the next hop."""
    response, failure = fetch.response, reading.failure_of(visit, fetch)
    if response is not None and document is not None and document.form is Form.WALL:
        return answers.challenge(response, document.detail or "")
    if failure and failure.outcome == Outcome.HTTP_ERROR:
        return _NO_RULES
    if failure:
        return _short_file(hop, response, document) or failure
    assert response is not None
    if response.status in answers.REDIRECTS:
        return _next_hop(hop, response)
    if document is None:
        return _NO_RULES
    if document.form is not Form.FILE:
        return Failure(Outcome.BAD_RESPONSE, document.detail or "")
    return robots.whole_lines(document.file) if response.truncated or document.capped_at else document.file


def _short_file(hop: RobotsHop, response: Response | None, document: Document | None) -> bytes | None:
    """The rules in a body that ended badly, if the server always ends it so: by a miscount or a reset."""
    if response is None or document is None or document.form is not Form.FILE:
        return None
    if document.has_checksum:
        return document.file or b"\n"
    if hop.was_cut and (answers.is_miscounted(response) or answers.runs_to_the_end(response)):
        return robots.without_doubtful_end(document.file) or b"\n"
    return None


def _next_hop(hop: RobotsHop, response: Response) -> bytes | Failure | RobotsHop:
    target = answers.location(response, hop.url)
    if target is None:
        return _NO_RULES
    if wall := challenges.by_url(target):
        return answers.challenge(response, wall)
    origin, path = urls.split(target)
    origins = (*hop.origins, origin) if path == robots.PATH and origin not in hop.origins else hop.origins
    return RobotsHop(
        target, origins, hop.hops + 1, hop.was_cut, hop.cookie_set or bool(cookies.set_by(response))
    )
