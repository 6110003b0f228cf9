"""URLs that are in scope but not to be asked for: traps, actions and binary files."""

from collections import Counter

from crawler.config.settings import Settings
from crawler.model import Kind, Outcome, Visit
from crawler.policy import actions, media


def repeats(target: str) -> int:
    """How often the commonest name occurs in the path. Numbers repeat honestly: /1/1/1/1."""
    names = [name for name in target.partition("?")[0].split("/") if len(name) > 0 and not name.isdigit()]
    return max(Counter(names).values(), default=0)


def screen(visit: Visit, settings: Settings) -> Outcome | None:
    """Why this URL is not to be requested, if the URL alone gives a reason."""
    limits = settings.limits
    target = visit.target
    if len(visit.origin) + len(target) > limits.max_url_length:
        return Outcome.LENGTH_LIMIT
    if visit.kind >= Kind.SEED and visit.hops == 0:
        return None  # The operator asked for this very URL.
    if visit.kind == Kind.MEDIA and not settings.scope.media:
        return Outcome.OUT_OF_SCOPE
    if visit.kind in (Kind.LINK, Kind.MEDIA) and not media.worth_asking(target, settings.fetch.types):
        return Outcome.SKIPPED_TYPE
    if settings.scope.skip_actions and actions.acts(target):
        return Outcome.SKIPPED_ACTION
    if visit.depth > limits.max_depth:
        return Outcome.DEPTH_LIMIT
    if target.count("/") > limits.max_repeated_segments < repeats(target):
        return Outcome.SEGMENT_LIMIT
    return None
