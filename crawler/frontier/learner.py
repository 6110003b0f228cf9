"""Learning from each first visit what its template gives, and holding or freeing that template."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from zlib import crc32

from crawler.config import settings
from crawler.frontier.hosts import Host
from crawler.frontier.models import Models, stem_mark
from crawler.model import Document, Novelty, Outcome, Result, Service, Source, Step, Visit
from crawler.policy import purposes, templates, urls, yields
from crawler.policy.yields import Evidence, Group, Model, NewText, Onward, Template
from crawler.store.origins import Origin
from crawler.store.templates import Templates
from crawler.store.urls import Urls

_SAMPLE_EVERY = 50
_HUB_LEVELS = 3  # Templates.
_LONGEST_PATH = 30  # Pages, since a list may have many.
_LINKS_LOOKED_AT = 100
_AS_COPY = 1 << 60  # Sets the marks of pages that may be copies apart from the rest.


class Learner:
    """Owns what templates have given, and whether each is held."""

    def __init__(self, scope: settings.Scope, queue: Urls, store: Templates, models: Models) -> None:
        self._learns, self._holds = scope.learns, scope.skip_low_yield
        self._urls, self._store, self._models = queue, store, models

    def note(self, host: Host, origin: Origin, visit: Visit, result: Result) -> None:
        """A try at a URL's first visit is over."""
        if result.step is Step.FINISH and result.outcome not in (Outcome.FETCHED, Outcome.NOINDEX):
            self.note_loss(origin, visit)
        if not self._learns or visit.template is None or result.outcome == Outcome.SITEMAP:
            return
        model = self._models.of(origin)
        template = model.templates[visit.template]
        seen = self._evidence(host, origin, model, template, visit, result)
        yields.note(template, seen)
        self._review(origin, model, template)
        if seen.is_good and seen.amount:
            self._credit_hubs(origin, model, visit, seen.amount * template.standing)
        if host.site.visits % _SAMPLE_EVERY == 0 and (holding := self._store.holding(origin.id)):
            self._urls.sample(*holding[host.site.visits // _SAMPLE_EVERY % len(holding)])

    def note_loss(self, origin: Origin, visit: Visit) -> None:
        """A URL gave no page, so its copies on other origins are held no longer."""
        if self._holds and visit.purpose is purposes.LINK:
            for mirror in self._store.mirrors_of(yields.mirror_name(origin.url), origin.host):
                self._urls.free_target(mirror, visit.target)

    def _evidence(
        self, host: Host, origin: Origin, model: Model, template: Template, visit: Visit, result: Result
    ) -> Evidence:
        document = result.document
        if result.outcome == Outcome.REDIRECTED:
            found = self._urls.find(result.detail or "")
            return Evidence(barren=1 if found and found.outcome == Outcome.FETCHED else 0)
        if document is None:  # A failure of the whole host says nothing of a template. HTTP 500 does.
            is_hosts = result.host.service is Service.FAILED and result.detail != "HTTP 500"
            return Evidence(None if is_hosts else 0)
        new_text = self._new_text(host, origin, model, visit, document)
        seen = yields.evidence(
            template, result, new_text, partial(self._onward, origin, model, template, document)
        )
        if (
            document.novelty
            and document.novelty.is_repeat
            and document.outlinks
            and template.group is Group.LINKED
        ):
            repeats = model.get(yields.FROM_REPEATS, Group.FROM_REPEATS)  # It is of their kind.
            yields.note(repeats, Evidence(barren=1))
            self._store.save(origin.id, repeats)
        return seen

    def _new_text(self, host: Host, origin: Origin, model: Model, visit: Visit, document: Document) -> NewText:
        """How much of a page's text is new to its site. From now on it is not."""
        novelty = document.novelty
        is_copy = document.canonical is not None and not urls.same(document.canonical, visit.url)
        model.has_copies |= is_copy
        marks = [stem_mark(origin, visit.target)] if is_copy or "?" in visit.target else []
        if novelty is None or novelty.digest is None:
            self._store.show(host.name, host.info.slot, marks)
            return NewText()
        lines, whole = self._line_marks(host, novelty), _page_mark(origin.url, novelty.digest)
        new = self._store.show(host.name, host.info.slot, [*marks, whole, *lines])
        verified = sum(length for mark, length in lines.items() if mark in new)
        if whole not in new:
            return NewText()
        return NewText(
            verified + novelty.more if verified else min(novelty.more, yields.UNSURE), is_new_mix=True
        )

    def _line_marks(self, host: Host, novelty: Novelty) -> dict[int, int]:
        if not novelty.may_be_copy:
            return dict(novelty.lines)
        return {
            mark ^ _AS_COPY: length
            for mark, length in novelty.lines
            if not self._store.has_shown(host.name, mark)
        }

    def _onward(self, origin: Origin, model: Model, template: Template, document: Document) -> Onward:
        start = origin.url + "/"
        found = (url for links in document.outlinks for url in links.urls.split("\n") if url.startswith(start))
        alike, is_any_good = 0, False
        for url in islice(found, _LINKS_LOOKED_AT):
            target = url.removeprefix(origin.url)
            if template.group > Group.LISTED:
                alike += self._models.special_group(origin, model, target, Source.PAGE) is template.group
                continue
            other = model.find(model.vocabulary.template(templates.pieces(target)), Group.LINKED)
            is_alike = other is not None and other.name == template.name
            is_good = other is not None and other.total > other.fetches / 2 and not is_alike
            if (is_alike or is_good) and not ((known := self._urls.find(url)) and known.outcome):
                alike, is_any_good = alike + is_alike, is_any_good or is_good
        return Onward(alike, is_any_good)

    def _review(self, origin: Origin, model: Model, template: Template) -> None:
        """Hold or free a template that has changed, and save it."""
        was_held, template.held = template.held, model.reason_to_hold(template)
        self._store.save(origin.id, template)
        if was_held and not template.held:
            self._urls.free_template(origin.id, template.number)

    def _credit_hubs(self, origin: Origin, model: Model, visit: Visit, amount: float) -> None:
        """A good page speaks for the list that led to it, and for the list that led to that."""
        if model.last_hubs[0] != visit.via:  # Most often it is the same page as last time.
            model.last_hubs = (visit.via, [*dict.fromkeys(self._hubs(origin, visit.via))][:_HUB_LEVELS])
        for level, number in enumerate(model.last_hubs[1]):
            hub = model.templates[number]
            if number != visit.template and yields.note_credit(hub, amount / 2**level):
                self._review(origin, model, hub)

    def _hubs(self, origin: Origin, via: str | None) -> Iterator[int]:
        """The templates of the pages that led to a URL, from the nearest."""
        for _ in range(_LONGEST_PATH):
            is_ours = via is not None and via.startswith(origin.url + "/")
            if not (via and is_ours and (found := self._urls.template_and_via(origin.id, urls.split(via)[1]))):
                return
            template, via = found
            if template is not None:
                yield template

    def note_mirror(self, origin: Origin, twin: str, document: Document, until: float) -> bool:
        """A page names its like on the origin `twin` as canonical. True unless there is doubt of that.

        The first time, its origin waits `until` then, for the twin to be fetched.
        """
        if not (self._holds and document.novelty and document.novelty.digest):
            return False
        model = self._models.of(origin)
        if model.mirror is None:
            origin.due, origin.awaits_twin = max(origin.due, until), True
        mirror = model.mirror or model.get(yields.mirror_name(twin), Group.MIRRORED)
        mirror.proof = _page_mark(twin, document.novelty.digest)
        self._store.save(origin.id, mirror)
        return origin.awaits_twin or mirror.held is not None

    def check_mirror(self, origin: Origin) -> None:
        """Hold an origin's URLs once a page's twin has turned out to have the very same text."""
        mirror = self._models.of(origin).mirror if self._holds else None
        if mirror is None or mirror.proof is None or mirror.held or mirror.goods:
            return
        if self._store.has_shown(origin.host, mirror.proof):
            mirror.held = yields.MIRROR
            self._store.save(origin.id, mirror)


def _page_mark(origin: str, digest: int) -> int:
    return digest ^ crc32(origin.encode()) << 30
