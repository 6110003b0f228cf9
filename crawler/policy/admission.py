"""Whether a URL may be fetched: an ordered list of rules, of which the first that objects decides.

The frontier asks just before a fetch, since any rule may have changed while the URL waited. `crawl inspect`
asks the same question, to explain an outcome.
"""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from crawler.config.settings import Settings
from crawler.model import LIMITS, Outcome, Parser, Purpose, ScopeRule, Visit
from crawler.policy import actions, media, purposes, requisites, scope, urls
from crawler.policy.exclusions import Exclusions
from crawler.policy.robots import Rules
from crawler.policy.scope import Reach

_NO_ANSWER = (
    Outcome.CONNECTION_FAILED,
    Outcome.TLS_FAILED,
    Outcome.TIMED_OUT,
    Outcome.CONNECTION_LOST,
    Outcome.BAD_RESPONSE,
)


class Facts(NamedTuple):
    """What is known of a URL's surroundings."""

    reach: Reach
    exclusions: Exclusions
    rules: Rules | None = None  # Of its robots.txt, if that is in force.
    robots_failure: str | None = None  # Why that has never been read, if it has been asked for.
    variants: int = 0  # URLs that have been fetched with its path and another query.
    held: str | None = None  # Why its template is held, if it is.
    requisites: int = 0  # That have been fetched from its site.
    is_seed_removed: bool = False  # The one that led to it.


class Refusal(NamedTuple):
    outcome: Outcome
    why: str  # For a person.
    detail: str | None = None  # To be stored.


def varied_path(visit: Visit) -> str | None:
    """The path of a link that counts as one of that path's variants."""
    if visit.purpose is not purposes.LINK or visit.previous:
        return None
    path = visit.target.partition("?")[0].partition(";")[0]
    return None if path == visit.target else path


def _repeats(target: str) -> int:
    """How often the commonest name occurs in the path. Numbers repeat honestly: /1/1/1/1."""
    names = [name for name in target.partition("?")[0].split("/") if name and not name.isdigit()]
    return 1 if len(set(names)) == len(names) else max(Counter(names).values())


class Admission:
    """The rules, under the settings in force."""

    def __init__(self, settings: Settings) -> None:
        self.configure(settings)
        for_all = [self._excluded, self._removed, self._other_spelling, self._scope, self._length]
        for_found = [self._type, self._action, self._depth, self._yield, self._segments, self._variants]
        self._rules_for_seeds: list[Callable[[Visit, Facts], Refusal | None]] = [*for_all, self._robots]
        self._rules = [*for_all, *for_found, self._robots, self._requisites]

    def configure(self, settings: Settings) -> None:
        self._settings = settings
        self._limits = settings.limits
        self._filter = scope.Filter(settings.scope)
        self.has_patterns = not self._filter.empty

    def refusal(self, visit: Visit, facts: Facts) -> Refusal | None:
        is_original_seed = purposes.is_seed(visit.purpose) and visit.hops == 0
        for rule in self._rules_for_seeds if is_original_seed else self._rules:
            if refusal := rule(visit, facts):
                return refusal
        return None

    def scope_objection(self, url: str, purpose: Purpose, via: str | None, reach: Reach) -> str | None:
        """Why a URL is out of scope.

        This alone is also asked as it is found, so that the rest are never queued.
        """
        rule = purpose.scope_rule
        if rule is ScopeRule.SAME_HOST_OR_IN_SCOPE:
            needs_root = via is None or urls.host_of(via) != urls.host_of(url)
        else:
            needs_root = rule is ScopeRule.IN_SCOPE
        if needs_root and not reach.covers(urls.split(url)[1]):
            mode = f"scope.mode = {self._settings.scope.mode}"
            if not reach.prefixes:
                return f"no seed covers the host {urls.host_of(url)} ({mode})"
            covered = ", ".join(sorted(reach.prefixes)[:5])
            return f"on this host the seeds cover only what is under {covered} ({mode})"
        if purpose is purposes.MEDIA and not self._settings.scope.media:
            return "scope.media is off"
        if purpose.parser is Parser.REQUISITE and not self._settings.scope.requisites:
            return "scope.requisites is off"
        return self._filter.objection(url, way_in=rule is not ScopeRule.IN_SCOPE) if self.has_patterns else None

    def held_by(self, outcome: Outcome) -> Refusal:
        """The refusal of a limit."""
        key = LIMITS[outcome]
        value = getattr(self._limits, key.removeprefix("limits."))
        return Refusal(outcome, f"it is held by {key} = {value}; raising that frees it")

    def _excluded(self, visit: Visit, facts: Facts) -> Refusal | None:
        exclusions = facts.exclusions
        if not exclusions.entries:
            return None
        entry = exclusions.excludes_page(visit.url) or exclusions.excludes(urls.host_of(visit.origin))
        return entry and Refusal(
            Outcome.EXCLUDED, f"it is excluded (`crawl exclude --list`): {entry.name}", entry.name
        )

    def _removed(self, visit: Visit, facts: Facts) -> Refusal | None:
        """A file that a stored page needs is still fetched, since another seed's page may need it too."""
        reach = facts.reach
        if not (reach.removed or facts.is_seed_removed) or not visit.purpose.may_be_page:
            return None
        if visit.purpose.scope_rule in (ScopeRule.IN_SCOPE, ScopeRule.JOINS_SCOPE):
            is_lost = reach.has_lost(visit.target)
        else:  # A sitemap or a media file, which may be on any host.
            is_lost = facts.is_seed_removed and not reach.prefixes
        return Refusal(Outcome.REMOVED, "its seed was removed; `crawl add` frees it") if is_lost else None

    def _other_spelling(self, visit: Visit, facts: Facts) -> Refusal | None:
        if visit.purpose is not purposes.BARE_SEED:
            return None
        if facts.robots_failure in _NO_ANSWER:
            return Refusal(Outcome.NO_HTTPS, "its host does not answer over HTTPS, so HTTP was tried")
        if facts.robots_failure == Outcome.WWW_ONLY:
            return Refusal(Outcome.WWW_ONLY, "its host has no address, so its www. name was tried")
        return None

    def _scope(self, visit: Visit, facts: Facts) -> Refusal | None:
        objection = self.scope_objection(visit.url, visit.purpose, visit.via, facts.reach)
        return None if objection is None else Refusal(Outcome.OUT_OF_SCOPE, f"it is out of scope: {objection}")

    def _length(self, visit: Visit, facts: Facts) -> Refusal | None:
        is_over = len(visit.origin) + len(visit.target) > self._limits.max_url_length
        return self.held_by(Outcome.LENGTH_LIMIT) if is_over else None

    def _type(self, visit: Visit, facts: Facts) -> Refusal | None:
        if visit.purpose.skips_by_extension and not media.worth_asking(
            visit.target, self._settings.fetch.types
        ):
            return Refusal(Outcome.SKIPPED_TYPE, "its name shows a type that is not in fetch.types")
        return None

    def _action(self, visit: Visit, facts: Facts) -> Refusal | None:
        if self._settings.scope.skip_actions and actions.acts(visit.target):
            why = "it looks like a link that acts, such as logging out (scope.skip_actions)"
            return Refusal(Outcome.SKIPPED_ACTION, why)
        return None

    def _depth(self, visit: Visit, facts: Facts) -> Refusal | None:
        if visit.purpose.parser is Parser.REQUISITE:
            return None
        # An index may list thousands of sitemaps. They are of no use if their entries would all be held.
        is_listed = visit.purpose is purposes.LISTED_SITEMAP
        depth = visit.depth + 1 if is_listed else visit.depth
        return self.held_by(Outcome.DEPTH_LIMIT) if depth > self._limits.max_depth else None

    def _segments(self, visit: Visit, facts: Facts) -> Refusal | None:
        most = self._limits.max_repeated_segments
        is_over = visit.target.count("/") > most and _repeats(visit.target) > most
        return self.held_by(Outcome.SEGMENT_LIMIT) if is_over else None

    def _variants(self, visit: Visit, facts: Facts) -> Refusal | None:
        return self.held_by(Outcome.QUERY_LIMIT) if facts.variants >= self._limits.max_query_variants else None

    def _robots(self, visit: Visit, facts: Facts) -> Refusal | None:
        if facts.rules is None:
            return None
        allowed, line = facts.rules.check(visit.target, first_match=self._settings.robots.first)
        if allowed:
            return None
        return Refusal(
            Outcome.ROBOTS_DISALLOWED, f"robots.txt forbids it in line {line}", f"robots.txt, line {line}"
        )

    def _requisites(self, visit: Visit, facts: Facts) -> Refusal | None:
        if visit.purpose.parser is not Parser.REQUISITE or visit.previous:
            return None
        most = requisites.most_of_a_site(self._limits.max_pages_per_site, self._limits.max_pages)
        if visit.purpose is purposes.SURPLUS:
            why = f"what needs it names more than {requisites.MOST_OF_A_PAGE} files, or is nested too deep"
        elif facts.requisites >= most:
            why = f"its site has given {most:,} requisites; raising the limit on pages frees it"
        else:
            return None
        return Refusal(Outcome.REQUISITE_LIMIT, why, why)

    def _yield(self, visit: Visit, facts: Facts) -> Refusal | None:
        if facts.held is None:
            return None
        return Refusal(Outcome.LOW_YIELD, f"{facts.held}; scope.skip_low_yield = false frees it", facts.held)
