"""A crawl folder, and all that can be done with it."""

import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypedDict, Unpack

from crawler.api import extraction, live_inspection, stored
from crawler.api.page import Page
from crawler.api.run import Run
from crawler.config import layers
from crawler.config.units import parse_duration
from crawler.errors import UsageError, hide_credentials
from crawler.export import files, graph, links, pages, text
from crawler.export.account import Account, pdf_advice
from crawler.export.changes import Change, changes
from crawler.export.filters import selection
from crawler.export.graph import Edge, Level
from crawler.export.links import LinkRecord
from crawler.export.pages import PageRecord
from crawler.export.text import TextOptions, TextRecord
from crawler.extract import seeds as seed_lists
from crawler.extract.exclusions import name_of, page_or_name_of
from crawler.insight import audit, inspection, purge_plan
from crawler.insight.audit import Audit
from crawler.insight.check import Findings, check
from crawler.insight.overview import Overview, overview
from crawler.model import Outcome, Recrawl
from crawler.policy.exclusions import Entry
from crawler.policy.scores import Score
from crawler.run import choices, prepare, purge, repairs, sites, standing
from crawler.run.purge import Purged
from crawler.run.scoring import scoring_of
from crawler.run.shards import opened
from crawler.store import exclusions, purges
from crawler.store.folder import Folder
from crawler.store.reading.selection import Selection
from crawler.store.reading.view import View

File = str | os.PathLike[str]
Seeds = Iterable[str] | os.PathLike[str]
_log = logging.getLogger("crawler")


class Options(TypedDict, total=False):
    """The command's options. Values may be spelt as in a settings file."""

    config: File | None
    contact: str | None
    delay: float | str | None
    scope: Literal["prefix", "host", "site", "web"] | None
    focus: str | Sequence[str] | None
    max_pages: int | str | None
    max_pages_per_site: int | str | None
    max_depth: int | str | None
    max_time: float | str | None
    profile: str | None
    render: bool | Literal["off", "auto", "always"] | None
    workers: int | None
    cluster: str | None
    settings: Mapping[str, object]  # Any other, by `section.key`.


class Filters(TypedDict, total=False):
    hosts: Iterable[str]
    statuses: Iterable[str | int]
    types: Iterable[str]
    since: str | None
    until: str | None
    unreserved: bool


class TextArguments(Filters, TextOptions, total=False):
    pass


class Crawl:
    """A handle on a crawl folder. It owns nothing but the path.

    Every method but `run`, `recrawl`, `retry`, `purge` and a repair works while the crawl runs, in any process.
    """

    def __init__(self, folder: File = "crawl-data") -> None:
        self._folder = Folder(Path(folder).expanduser())

    def run(
        self,
        seeds: Seeds = (),
        *,
        score: Score | str | None = None,
        **options: Unpack[Options],
    ) -> Run:
        """Start or resume. `seeds` are URLs and domains, or the `Path` of a file of them.

        `score` is called with each `Link`. None refuses it, and a higher number goes sooner.
        """
        return Run(self._folder, layers.of_call(**options), _seeds(seeds), scoring_of(score))

    def recrawl(
        self,
        *,
        all: bool = False,
        follow: bool = False,
        score: Score | str | None = None,
        **options: Unpack[Options],
    ) -> Run:
        """Revisit what is due, and follow whatever is new. It yields each page whose payload is new."""
        return Run(self._folder, layers.of_call(**options), (), scoring_of(score), Recrawl(all, follow))

    def add(
        self, seeds: Seeds, *, delay: float | str | None = None, settings: Mapping[str, object] | None = None
    ) -> standing.Receipt:
        """Add seeds, given as to `run`. If the crawl has a short delay, `delay` must repeat or lengthen it."""
        stated = {} if delay is None else {"delay": delay}
        return standing.add(self._folder, _seeds(seeds), layers.of_change(stated | dict(settings or {}), "add"))

    def remove(self, seeds: Seeds) -> standing.Receipt:
        """Hold the queues of some seeds. What was stored is kept, and `add` takes them up again."""
        return standing.remove(self._folder, _seeds(seeds))

    def set(self, settings: Mapping[str, object] | None = None, **options: object) -> standing.Receipt:
        """Change settings, by `section.key` or by the name of one of `run`'s options."""
        if isinstance(settings, str):
            raise UsageError("give settings as a mapping or as options: set({'limits.max_depth': 5}, delay=60)")
        return standing.set_settings(self._folder, layers.of_change({**options, **(settings or {})}, "set"))

    def stop(self) -> bool:
        """End the run on this folder, in whichever process it is. False if there is none."""
        return standing.stop(self._folder)

    def retry(self, *outcomes: str, host: str | None = None) -> int:
        """Queue failed, parked and disallowed URLs for the next run, and count them."""
        return prepare.retry(self._folder, outcomes, host and seed_lists.typed(host).host)

    def check(self, *, repair: bool = False) -> Findings:
        """Compare the archive with the state. With `repair`, queue again each page whose record is lost."""
        restored = repair and repairs.restore_manifest(self._folder)
        with opened(self._folder) as view:
            found = check(view)._replace(manifest_restored=restored)
        return found._replace(requeued=repairs.forget(self._folder, found.lost_parts())) if repair else found

    def pages(self, **filters: Unpack[Filters]) -> Iterator[Page]:
        """The latest version of each fetched page."""

        def read(view: View, chosen: Selection, account: Account) -> Iterator[Page]:
            records = pages.pages(view, chosen, account, outcomes=[Outcome.FETCHED])
            return (Page.read(view, record) for record in records)

        return self._rows(read, filters)

    def cat(self, url: str, *, text: bool = False, markdown: bool = False, at: str | None = None) -> bytes:
        """What `crawl cat` prints: a stored page's body, or its main text in UTF-8. Redirects are followed."""
        with opened(self._folder) as view:
            return stored.content(view, url, text=text, markdown=markdown, at=at)

    def extract[T](self, function: Callable[[Page], T], **filters: Unpack[Filters]) -> Iterator[T]:
        """What `function` returns for each of `pages`. It runs in other processes, on every core.

        If it raises, so does this: a `CrawlError` with the page's URL and the function's traceback.
        """
        return extraction.results(function, self.pages(**filters))

    def records(self, **filters: Unpack[Filters]) -> Iterator[PageRecord]:
        """What became of every URL, fetched or not."""
        return self._rows(pages.pages, filters)

    def text(self, **arguments: Unpack[TextArguments]) -> Iterator[TextRecord]:
        """The main text of each page. Each of `fields` is one more attribute of the rows."""
        filters, options = _apart(arguments)
        return self._rows(lambda *where: text.text(*where, **options), filters)

    def links(self, **filters: Unpack[Filters]) -> Iterator[LinkRecord]:
        """Each link of each page, with its anchor."""
        return self._rows(links.links, filters)

    def graph(self, *, level: Level = "host", **filters: Unpack[Filters]) -> Iterator[Edge]:
        """Which hosts, or registered domains, link to which."""
        return self._rows(lambda *arguments: graph.graph(*arguments, level=level), filters)

    def changes(self, **filters: Unpack[Filters]) -> Iterator[Change]:
        """The pages that are new, have changed or have gone, in the latest run or `since` a date."""
        return self._rows(changes, filters)

    def _rows[T](
        self, table: Callable[[View, Selection, Account], Iterator[T]], filters: Filters
    ) -> Iterator[T]:
        account = Account()
        with opened(self._folder) as view:
            yield from table(view, selection(**filters), account)
        if not account.complete:
            _log.warning("some pages could not be read, and were left out: %s", account)
        if account.unread_pdfs:
            _log.warning(pdf_advice())

    def export(
        self,
        what: str,
        output: File | BinaryIO,
        *,
        format: str | None = None,
        level: Level = "host",
        account: Account | None = None,
        **arguments: Unpack[TextArguments],
    ) -> Account:
        """Write what `crawl export WHAT` writes, and return the account of what was left out."""
        filters, options = _apart(arguments)
        chosen = selection(**filters)
        with opened(self._folder) as view:
            return files.export(
                view, what, output, format=format, selection=chosen, level=level, account=account, **options
            )

    def status(self) -> Overview:
        """Where the crawl stands: what `crawl status` prints."""
        with opened(self._folder) as view:
            return overview(view)

    def report(self, output: File | BinaryIO) -> None:
        """Write the web page that describes the crawl."""
        from crawler.report import page  # Slow to import.

        with opened(self._folder) as view:
            page.write(view, output)

    def inspect(self, url: str) -> inspection.Inspection:
        """What became of a URL, and why. It makes no request."""
        with opened(self._folder) as view:
            return inspection.inspect(view, seed_lists.typed(url).spellings)

    async def inspect_live(self, url: str, **options: Unpack[Options]) -> live_inspection.LiveInspection:
        """Fetch a URL now, in turn with the crawl. Nothing of it is stored."""
        settings = choices.settings_for(self._folder, given := layers.of_call(**options))
        sites.require_own_authorities(settings, given)
        return await live_inspection.inspect(seed_lists.typed(url), settings, self._folder, _log.warning)

    def audit(self, host: str) -> Audit:
        """What a site was asked, and whether each request kept to the rules of its time."""
        if "/" in (site := _checked(name_of, host)):
            raise UsageError(f"{host}: an audit is of one site, not of a range")
        with opened(self._folder) as view:
            return audit.audit(view, site)

    def exclusions(self, *, file: File | None = None) -> list[Entry]:
        """Those in force for this crawl, or else those in `file`."""
        settings = choices.settings_for(self._folder, [])
        return exclusions.check([Path(file)] if file else exclusions.paths_of(self._folder, settings))

    def exclude(self, *hosts: str, file: File | None = None) -> list[Entry]:
        """Domains, addresses, ranges or single pages. `file` is a shared list, in place of the crawl's own."""
        entries = [Entry(_checked(page_or_name_of, host), None, time.time()) for host in hosts]
        with exclusions.editing(self._folder, file) as path:
            exclusions.add(path, entries)
        return entries

    def unexclude(self, *hosts: str, file: File | None = None) -> list[Entry]:
        """Lift exclusions. The URLs that they held are queued again."""
        entries = [Entry(_checked(page_or_name_of, host)) for host in hosts]
        for each in () if file else purges.read(self._folder):
            if any(entry.key == each.entry.key for entry in entries):
                raise UsageError(f"{each.name} was purged, and stays excluded")
        return self._lift(entries, file)

    def plan_purge(self, target: str) -> purge_plan.PurgePlan:
        """What `purge` would remove. It changes nothing."""
        with opened(self._folder) as view:
            plan = purge_plan.plan(view, wanted := _purge_of(target))
            meant = stored.meant_by(view, wanted.name) if plan.is_page else None
            return plan if wanted.covers(meant) else plan._replace(left=meant)

    def purge(self, target: str) -> Purged:
        """Exclude a host or a page, and remove its records and all derived from them. It does not ask."""
        return purge.begin(self._folder, _purge_of(target), _log.warning)

    def slow(self, host: str, gap: float | str | None, *, file: File | None = None) -> Entry:
        """With None, the site has its usual gap again."""
        name = _checked(name_of, host)
        if gap is None:
            return self._lift([Entry(name, 0)], file)[0]
        entry = Entry(name, _checked(parse_duration, str(gap)), time.time())
        with exclusions.editing(self._folder, file) as path:
            exclusions.add(path, [entry])
        return entry

    def _lift(self, entries: Sequence[Entry], file: File | None) -> list[Entry]:
        shared = choices.settings_for(self._folder, []).politeness.exclusions
        with exclusions.editing(self._folder, file) as path:
            return exclusions.remove(path, entries, None if file else shared)


def _seeds(seeds: Seeds) -> Iterable[seed_lists.Seed]:
    if isinstance(seeds, os.PathLike):
        return seed_lists.from_file(os.fspath(seeds), _log.warning, alone=True)
    if isinstance(seeds, str) and os.path.isfile(seeds):  # noqa: PTH113  # It would pass for a domain.
        raise UsageError(f"{seeds} is a file: to read seeds from it, give Path({seeds!r})")
    return map(seed_lists.typed, [seeds] if isinstance(seeds, str) else seeds)


def _purge_of(target: str) -> purges.Purge:
    named = purges.Purge(_checked(page_or_name_of, target), time.time())
    if "/" in named.host:
        raise UsageError(f"{target}: a purge is of one site or one page, not of a range")
    if "://" in target and not named.entry.is_page:
        raise UsageError(f"a front page cannot be purged alone. To purge the whole site, give {named.name}")
    return named


def _apart(arguments: TextArguments) -> tuple[Filters, TextOptions]:
    """A keyword that is neither stays with the filters, which refuse it."""
    filters: Any = dict(arguments)
    options: Any = {name: filters.pop(name) for name in TextOptions.__annotations__ if name in filters}
    return filters, options


def _checked[T](parse: Callable[[str], T], given: str) -> T:
    try:
        return parse(given)
    except ValueError as error:
        raise UsageError(f"{hide_credentials(given)[:200]}: {error}") from None
