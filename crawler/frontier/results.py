"""Writing down a result: the request's row and records, the URL's outcome, and what is learnt of its page."""

from crawler.frontier.hosts import Hosts
from crawler.frontier.intake import Intake
from crawler.frontier.learner import Learner
from crawler.frontier.leases import Lease
from crawler.frontier.site_files import SiteFiles
from crawler.model import Band, Document, Fetch, Form, Outcome, Parser, Result, Step, digest
from crawler.policy import freshness, health, purposes, reservations, templates, urls
from crawler.policy.admission import varied_path
from crawler.policy.context import History
from crawler.policy.judge import revisits
from crawler.store import lockouts, warc
from crawler.store.origins import Origin
from crawler.store.store import Store

_GAPS_FOR_A_TWIN = 4  # Its origin may have robots.txt and other files to fetch first.


class Results:
    """It holds nothing of its own.

    Nothing here waits, so all that one fetch changes falls within one commit.
    """

    def __init__(
        self,
        store: Store,
        intake: Intake,
        site_files: SiteFiles,
        learner: Learner,
        hosts: Hosts,
        *,
        renders: bool,
    ) -> None:
        self._learner, self._hosts, self._meta = learner, hosts, store.meta
        self._urls, self._histories, self._log = store.urls, store.histories, store.log
        self._origins, self._sites, self._roots = store.origins, store.sites, store.roots
        self._renderings, self._subresources = store.renderings, store.subresources
        self._intake, self._site_files, self._renders = intake, site_files, renders

    def write(self, lease: Lease, origin: Origin, fetch: Fetch, result: Result, now: float) -> bool:
        """True if the crawl has one more page for it."""
        visit, history = lease.visit, lease.context.history
        known = self._urls.count_all() if history else 0
        self._follow(lease, origin, result, now)
        has_new_links = history is not None and self._urls.count_all() > known
        if history and result.step in (Step.CONFIRM, Step.ASK_OUTRIGHT):
            self._write_unchanged(lease, origin, history, fetch, result)
            return False
        request = self._log.record(visit, fetch, result, lease.turn.host.info.slot)
        if result.is_locked_out:
            lockouts.note(self._meta, origin.host, result.detail, was_kept=result.step is Step.POSTPONE)
        if result.step is Step.RESPELL:
            self._urls.respell(visit, urls.split(result.detail or "")[1])
        if result.step is Step.RETRY or (history and result.step is Step.RESPELL):
            self._urls.retry(origin.id, visit, result.detail, request)
        elif result.step is Step.POSTPONE:
            self._histories.postpone(visit, now)
        if history and fetch.failure and fetch.failure.unreached and health.is_down(origin.health, now):
            self._histories.postpone_all(origin.id, now)
        if result.step is Step.RETRY and not history:
            self._learner.note(lease.turn.host, origin, visit, result)
        if result.step is not Step.FINISH:
            return False
        outcome = result.url_outcome or result.outcome
        self._urls.finish(visit, outcome, result.detail, request, result.shortfall)
        self._intake.note_finished(visit, outcome, fetch.response.media_type if fetch.response else "")
        self._count(lease, origin, outcome, now)
        self._keep_for_others(lease, origin, fetch, result)
        if history:
            self._write_change(lease, origin, history, fetch, result, has_new_links=has_new_links)
        else:
            self._learner.note(lease.turn.host, origin, visit, result)
        return outcome == Outcome.FETCHED and visit.previous != Outcome.FETCHED

    def _follow(self, lease: Lease, origin: Origin, result: Result, now: float) -> None:
        visit = lease.visit
        leads_nowhere = result.outcome in (Outcome.REDIRECTED, Outcome.CHALLENGED)
        is_over = not leads_nowhere and result.step in (Step.FINISH, Step.CONFIRM)
        if is_over and not self._seems_a_mirror(lease, origin, result.document, now):
            may_guess = result.outcome not in (Outcome.SITEMAP, Outcome.UNCHANGED)
            self._site_files.queue_sitemaps(lease.turn.host, origin, visit, now, may_guess=may_guess)
        if result.cookie_loop:
            self._urls.requeue_redirects_to(origin.id, result.cookie_loop)
        if result.revisit_first and (found := self._urls.find(result.revisit_first)):
            self._urls.requeue_one(found.id)
            self._urls.hasten(found.origin, Band.SEED, [(urls.split(result.revisit_first)[1], 0)])
        if result.moved_to:
            self._intake.forward(visit, result.moved_to, purposes.SEED, visit.hops + 1, now)
        for links in result.outlinks:
            self._intake.add(links, now)

    def _seems_a_mirror(self, lease: Lease, origin: Origin, document: Document | None, now: float) -> bool:
        twin = document and templates.twin_origin(lease.visit.url, document.canonical)
        if not (twin and document and self._intake.will_queue(twin + lease.visit.target, purposes.LINK, None)):
            return False
        until = now + 1 + _GAPS_FOR_A_TWIN * self._hosts.base_gap(lease.turn.host)
        return self._learner.note_mirror(origin, twin, document, until)

    def _count(self, lease: Lease, origin: Origin, outcome: Outcome, now: float) -> None:
        host, visit = lease.turn.host, lease.visit
        if visit.previous is None:
            if visit.purpose is purposes.REQUISITE:
                host.site.requisites += 1
            else:
                host.site.visits += 1
            if self._histories.exist:
                self._histories.enrol(visit.id)
        elif visit.previous == Outcome.FETCHED:
            host.site.pages -= 1
        if outcome == Outcome.FETCHED:
            host.site.pages += 1
            if host.credited_seed != visit.seed:
                host.credited_seed = visit.seed
                self._roots.note_page(visit.seed, host.info.slot)
            if self._site_files.queue_tdmrep(origin, visit, now):
                self._site_files.late_tdmreps.add(origin.id)
        self._sites.save(host.site)
        if path := varied_path(visit):
            self._urls.count_variant(origin.id, path)

    def _keep_for_others(self, lease: Lease, origin: Origin, fetch: Fetch, result: Result) -> None:
        """Mark a page that needs rendering, and keep a file for whoever needs it."""
        visit, document = lease.visit, result.document
        is_file = result.outcome == Outcome.RESOURCE
        if fetch.response and (is_file or (document and document.to_render)):
            held = None  # What the archive may not have, the state holds instead.
            if not result.keeps_body:
                held = warc.pair(fetch, fetch.response, result.payload, digest(result.payload))[1]
            if is_file:
                self._subresources.hold(visit.id, held)
            else:
                self._renderings.mark(visit.id, held)
        if visit.purpose.parser is Parser.TDMREP and visit.target == reservations.TDMREP:
            self._site_files.late_tdmreps.discard(origin.id)
            is_refused = fetch.response is not None and fetch.response.status in (401, 403)
            if result.outcome == Outcome.REDIRECTED:
                self._origins.set_tdmrep_redirect(origin.id, result.detail)
            elif is_file or (result.outcome == Outcome.NO_TDMREP and not (is_refused and origin.tdmrep)):
                origin.tdmrep = document.file if document and document.form is Form.FILE else b""
                self._origins.keep_tdmrep(origin.id, origin.tdmrep)

    def _write_unchanged(
        self, lease: Lease, origin: Origin, history: History, fetch: Fetch, result: Result
    ) -> None:
        visit, version = lease.visit, history.version
        original = warc.Original(history.record_id, version.url, version.started, version.digest or b"")
        row = Result(Outcome.UNCHANGED, payload=result.payload, host=result.host)
        self._log.record(
            visit, fetch, row, lease.turn.host.info.slot, original if history.is_archived else None
        )
        if result.step is Step.ASK_OUTRIGHT:
            self._histories.forget_validators(visit.id)
            return
        if result.reserved != version.reserved:
            self._log.set_reserved(version.request, result.reserved)
        self._urls.dequeue(visit)
        self._learn(lease, origin, history, fetch, version.received, has_changed=False)
        if result.outcome != Outcome.UNCHANGED:
            self._keep_for_others(lease, origin, fetch, result)
        elif self._renders:
            self._renderings.mark_again(visit.id)

    def _write_change(
        self,
        lease: Lease,
        origin: Origin,
        history: History,
        fetch: Fetch,
        result: Result,
        *,
        has_new_links: bool,
    ) -> None:
        was_page, is_page = history.outcome == Outcome.FETCHED, result.url_outcome == Outcome.FETCHED
        if result.has_changed and (was_page or is_page):
            event = "gone" if not is_page else "changed" if was_page else "appeared"
            self._histories.mark(lease.visit.id, event, fetch.started)
            self._histories.keep_replaced(lease.visit.id, history.version.request)
        # A list that has gained links may have pushed others, which we have not seen either, on to its next
        # page.
        for url in result.document.next_pages if has_new_links and result.document else ():
            if found := self._urls.find(url):
                self._histories.queue_early(found.id, fetch.started)
        self._learn(
            lease, origin, history, fetch, len(result.payload), has_changed=result.has_changed or has_new_links
        )

    def _learn(
        self, lease: Lease, origin: Origin, history: History, fetch: Fetch, size: int, *, has_changed: bool
    ) -> None:
        """Set the time of the next revisit."""
        is_hub = purposes.is_seed(lease.visit.purpose) or history.outcome == Outcome.SITEMAP
        is_hub = is_hub and history.outcome in revisits.HAD_A_BODY
        habit = freshness.learn(
            history.habit, fetch.started - history.checked, size, changed=has_changed, hub=is_hub
        )
        validators = revisits.validators(history, fetch.response, has_changed=has_changed)
        self._histories.note_visit(lease.visit, fetch.started, habit, *validators)
        if history.claim and (has_changed or not freshness.was_seen(history.claim, history.checked)):
            self._histories.note_claim(origin.id, changed=has_changed)
