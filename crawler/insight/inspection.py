"""What became of one URL, and why."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from crawler import clock
from crawler.config.settings import Settings
from crawler.config.units import show_duration
from crawler.errors import UsageError
from crawler.extract.seeds import typed
from crawler.insight.lines import describe, long_lines
from crawler.model import BUDGET_OF, FAILURES, LIMITS, Band, Outcome, Visit
from crawler.policy import addresses, domains, estimate, politeness, purposes, robots, scope, urls
from crawler.policy.admission import Admission, Facts, Refusal, varied_path
from crawler.store.reading import tracing
from crawler.store.reading.tracing import Known, Queue
from crawler.store.reading.view import View
from crawler.store.warc import timestamp

_MEANINGS: dict[str, str] = {
    Outcome.FETCHED: "it was fetched",
    Outcome.NOINDEX: "it says noindex, so it was fetched but not kept (store.noindex)",
    Outcome.REDIRECTED: "it redirects",
    Outcome.SITEMAP: "it is a sitemap or a feed, and was read for its URLs",
    Outcome.NO_SITEMAP: "it was tried as a sitemap, and is none",
    Outcome.FILTERED: "the score function refused each link to it (--score none frees it)",
    Outcome.REQUISITE_LIMIT: "it is held",
    Outcome.RESOURCE: "it was fetched as a file that a page or a site needs, and counts as no page",
    Outcome.NO_TDMREP: "it was tried as the site's TDMRep file, and is none",
    Outcome.NO_HTTPS: "its host does not answer over HTTPS, so HTTP was tried",
    Outcome.WWW_ONLY: "its host has no address, so its www. name was tried",
    Outcome.SKIPPED_TYPE: "its type is not in fetch.types",
    Outcome.ADDRESS_REFUSED: "its address was refused",
    Outcome.EXCLUDED: "it is excluded (`crawl exclude --list`)",
    Outcome.REMOVED: "its seed was removed; `crawl add` frees it",
    Outcome.ROBOTS_DISALLOWED: "robots.txt forbade it when its turn came",
    Outcome.OUT_OF_SCOPE: "it was out of scope when its turn came",
} | dict.fromkeys(FAILURES, "it failed (`crawl retry` queues it again)")
_MEANINGS[Outcome.CHALLENGED] = "a wall came in place of the page, and Amble does not try to pass one"


class Ruling(NamedTuple):
    """What a robots.txt says of a URL."""

    allowed: bool
    line: int | None  # Of the rule that decided, if one did.
    rule: str | None
    crawl_delay: float | None

    def __str__(self) -> str:
        verb = "allows" if self.allowed else "forbids"
        return f"robots.txt {verb} it" + (
            f" in line {self.line}: {self.rule}" if self.line else ": no rule matches"
        )


class Inspection(NamedTuple):
    url: str
    outcome: str  # `unknown` for a URL that the crawl has no record of.
    why: str
    status: int | None = None
    fetched_at: str | None = None
    due: str | None = None  # An estimate, the end of its host's parking, or its next revisit.
    chain: Sequence[str] = ()  # From its seed to the URL itself.
    robots: Ruling | None = None  # By the copy now in force.
    redirects_to: str | None = None
    template: str | None = None  # Once it has been sorted.

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"robots": self.robots and self.robots._asdict()}


def ruling(body: bytes, tokens: Sequence[str], target: str, *, first_match: bool = False) -> Ruling:
    rules = robots.parse(body, tokens)
    allowed, line = rules.check(target, first_match=first_match)
    return Ruling(allowed, line, robots.quote(body, line) if line else None, rules.delay)


def ruling_of_file(path: Path, url: str, agent: str | None, settings: Settings) -> Ruling:
    """`url` may be just a path."""
    try:
        with path.open("rb") as file:
            body = file.read(robots.MAX_SIZE)
            body = robots.whole_lines(body) if file.read(1) else body
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    whole = urls.absolute(url, "http://host/") if url.startswith(("/", "http://", "https://")) else None
    tokens = settings.agent.tokens if agent is None else robots.tokens_of(agent)
    return ruling(body, tokens, urls.split(whole or typed(url).url)[1], first_match=settings.robots.first)


def inspect(view: View, spellings: Sequence[str]) -> Inspection:
    """Of several spellings, the first that led somewhere."""
    found = [_Case(view, url).inspection() for url in spellings]
    return min(found, key=lambda each: (each.outcome == "unknown", each.outcome == Outcome.NO_HTTPS))


class _Case:
    """Holds what has been read of one URL's surroundings."""

    def __init__(self, view: View, url: str) -> None:
        self._view, self._settings, self._url = view, view.settings, url
        self._origin, self._target = urls.split(url)
        self._host = urls.host_of(url)
        self._shard = view.shard_of(self._host)
        roots = tracing.roots(self._shard, self._host)
        self._reach = scope.reach_of(
            self._host, domains.registered(self._host), roots, self._settings.scope.mode
        )
        self._queue = tracing.queue(self._shard, self._origin)
        self._admission = Admission(self._settings)
        self._rules = self._ruling = None
        if self._queue and self._queue.robots:
            body = tracing.robots(self._shard, self._queue.robots)
            self._rules = robots.parse(body, self._settings.agent.tokens)
            first = self._settings.robots.first
            self._ruling = ruling(body, self._settings.agent.tokens, self._target, first_match=first)

    def inspection(self) -> Inspection:
        known = tracing.known(self._shard, self._url)
        if known is None or self._queue is None:
            link = Visit(0, self._origin, self._target, purposes.LINK)
            unlinked = (
                "it is in scope, but no page or sitemap read so far has a link to it that may be followed"
            )
            refusal = self._refusal(link)
            return Inspection(self._url, "unknown", refusal.why if refusal else unlinked, robots=self._ruling)
        outcome, due = known.outcome or self._queue.state, None
        if known.outcome is not None:
            why = self._explain(known.outcome, known.detail, known.visit)
            if known.checked and known.fetched and known.checked > known.fetched:
                why += f", and was still the same at {timestamp(known.checked)}"
            due = known.due
            exclusions = self._view.exclusions
            if outcome != Outcome.EXCLUDED and (
                exclusions.excludes(self._host) or exclusions.excludes_page(self._url)
            ):
                why, due = f"{why}; since then it has been excluded", None
            elif outcome != Outcome.REMOVED and self._reach.has_lost(self._target):
                why, due = f"{why}; since then its seed has been removed", None
        else:
            why, due = self._waiting(known, self._queue)
        return Inspection(
            known.visit.url,
            outcome,
            why,
            known.status,
            timestamp(known.fetched) if known.fetched else None,
            timestamp(due) if due else None,
            self._chain(known),
            self._ruling,
            known.detail if outcome == Outcome.REDIRECTED else None,
            tracing.template(self._shard, self._queue.id, known.visit.template),
        )

    def _explain(self, outcome: str, detail: str | None, visit: Visit) -> str:
        if (
            refusal := self._refusal(visit, detail if outcome == Outcome.LOW_YIELD else None)
        ) and refusal.outcome == outcome:
            return refusal.why
        if outcome in LIMITS:
            return self._admission.held_by(Outcome(outcome)).why
        return _MEANINGS.get(outcome, outcome) + (f": {detail}" if detail else "")

    def _refusal(self, visit: Visit, held: str | None = None) -> Refusal | None:
        """What would stop the URL if it came to the head of its queue now. The frontier asks the same."""
        queue, path = self._queue, varied_path(visit)
        variants = tracing.variants(self._shard, queue.id, path) if queue and path else 0
        failure = queue.robots_failure if queue and not queue.robots else None
        facts = Facts(self._reach, self._view.exclusions, self._rules, failure, variants, held)
        is_seed_removed = tracing.is_removed(self._shard, visit.seed)
        refusal = self._admission.refusal(visit, facts._replace(is_seed_removed=is_seed_removed))
        if refusal and refusal.outcome == Outcome.ROBOTS_DISALLOWED:
            return refusal._replace(why=str(self._ruling))  # With the words of the rule.
        return refusal

    def _waiting(self, known: Known, queue: Queue) -> tuple[str, float | None]:
        if queue.state == Outcome.PARKED:
            return f"its host is parked: {queue.detail}", queue.due
        if queue.state != Outcome.QUEUED:
            return self._explain(queue.state, queue.detail, known.visit), None
        if refusal := self._refusal(known.visit):
            return f"it is queued, but will not be fetched: {refusal.why}", None
        pace, base = tracing.pace(self._view, self._host, own=self._reach.own)
        slowed, is_file = self._view.exclusions.gap(self._host), known.visit.purpose.takes_file_delay
        rules = politeness.rules_for(self._settings, self._host)
        file_base = max(politeness.file_gap(pace, rules, base, own=self._reach.own), slowed)
        gap = politeness.gap(pace, file_base if is_file else base)
        ahead = tracing.ahead(self._shard, queue.id, known.visit)
        place = f"behind {ahead:,}{' or more' if ahead == tracing.MOST_AHEAD else ''}" if ahead else "first"
        reason = politeness.explain(pace, rules, file_base if is_file else base, slowed=slowed)
        why = f"it is queued {place} on its host, whose gap is {show_duration(gap)} ({reason})"
        if known.visit.band in (Band.PAGE, Band.SORTED) and self._settings.scope.order == "yield" and ahead:
            why += "; its place may change, since the most promising go first"
        if known.visit.tries:
            why += f"; try {known.visit.tries} failed: {known.detail}"
        elif queue.detail:
            why += f"; its host has trouble: {queue.detail}"
        if not self._view.folder.in_use():
            why += "; the crawl is not running"
        files = ahead + 1 if is_file else min(tracing.files(self._shard, queue.id), ahead)
        earliest = max(queue.due, clock.now())
        due = estimate.last_turn(pace, base, file_base, files=files, pages=ahead + 1 - files, earliest=earliest)
        return self._in_line(why, due, ahead, queue)

    def _in_line(self, why: str, due: float, ahead: int, queue: Queue) -> tuple[str, float | None]:
        """A host's own gap says little if it must also take turns with many others."""
        if not (lines := long_lines(self._view)):
            return why, due
        address = tracing.address(self._shard, queue.id)
        keys = (address and addresses.identity(address), BUDGET_OF + domains.registered(self._host))
        if line := next((line for line in lines if line.key in keys), None):
            return f"{why}; {describe(line)}", max(due, clock.now() + (ahead + 1) * line.seconds)
        if address is None and (line := next((line for line in lines if not line.is_budget), None)):
            return f"{why}; {describe(line)}, and its host may be one of them", None
        return why, due

    def _chain(self, known: Known) -> list[str]:
        chain = {known.visit.url: None}
        via = known.visit.via
        while via is not None and via not in chain:
            chain[via] = None
            step = tracing.known(self._view.shard_of(urls.host_of(via)), via)
            # A robots.txt that names a sitemap has no row, and stands for the seed that led to its site.
            via = step.visit.via if step else known.visit.seed
        return list(reversed(chain))
