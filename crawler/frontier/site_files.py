"""Queuing the files that speak for a whole origin: its sitemaps and its TDMRep file."""

from crawler.config.settings import Settings
from crawler.frontier.hosts import Host, Hosts
from crawler.frontier.intake import Intake
from crawler.frontier.robots import RobotsFiles
from crawler.model import Band, Outlinks, Parser, Visit
from crawler.policy import news, purposes, reservations, robots, urls
from crawler.store.origins import Origin, Origins
from crawler.store.urls import Urls

_GUESSED_SITEMAP = "/sitemap.xml"


class SiteFiles:
    """Owns the origins that have given a page before their TDMRep file.

    The crawl does not end without those.
    """

    def __init__(
        self,
        settings: Settings,
        origins: Origins,
        queue: Urls,
        intake: Intake,
        hosts: Hosts,
        files: RobotsFiles,
    ) -> None:
        self._origins, self._urls, self._intake, self._hosts, self._robots = (
            origins,
            queue,
            intake,
            hosts,
            files,
        )
        self._wants_news, self._reads_tdmrep = settings.scope.news, settings.reads_tdmrep
        self._first_match = settings.robots.first
        self.late_tdmreps: set[int] = set()

    def queue_sitemaps(self, host: Host, origin: Origin, visit: Visit, now: float, *, may_guess: bool) -> None:
        """Once we know that an origin does more than redirect."""
        if origin.probed or not _is_for_pages(visit) or (rules := self._robots.rules(origin)) is None:
            return
        if self._hosts.reach(host).guest:
            return
        origin.probed = True
        self._origins.save(origin, active=True)
        source = origin.url + robots.PATH
        named = [url for href in rules.sitemaps if (url := urls.resolve(href, source))]
        band = Band.FEED if self._wants_news else None
        if named:
            self._intake.add(Outlinks("\n".join(named), purposes.SITEMAP, source, visit.seed, 1), now)
            if band:
                promising = "\n".join(news.promising(named))
                self._intake.add(Outlinks(promising, purposes.SITEMAP, source, visit.seed, 1, band=band), now)
        elif may_guess:
            guess = origin.url + _GUESSED_SITEMAP
            self._intake.add(
                Outlinks(guess, purposes.GUESSED_SITEMAP, visit.url, visit.seed, 1, band=band), now
            )

    def queue_tdmrep(self, origin: Origin, visit: Visit, now: float) -> bool:
        """Once for each reading of robots.txt under which a page is fetched. True if it has been queued now."""
        if not self._reads_tdmrep or origin.tdmrep_asked == origin.robots.read or not _is_for_pages(visit):
            return False
        origin.tdmrep_asked = origin.robots.read
        self._origins.save(origin, active=True)
        rules, url = self._robots.rules(origin), origin.url + reservations.TDMREP
        if rules is None or not rules.check(reservations.TDMREP, first_match=self._first_match).allowed:
            return False
        if (known := self._urls.find(url)) is not None:
            self._urls.requeue_one(known.id, purposes.TDMREP)
        else:
            self._intake.add(Outlinks(url, purposes.TDMREP, visit.url, visit.seed), now)
        return True

    def reservations(self, origin: Origin, target: str) -> set[str]:
        """What the origin as a whole reserves of a page, against mining and training."""
        rules = self._robots.rules(origin)
        found = reservations.by_robots(rules.signals, target) if rules is not None and rules.signals else set()
        if origin.tdmrep and reservations.in_tdmrep(origin.tdmrep, target):
            found.add(reservations.TDM)
        return found


def _is_for_pages(visit: Visit) -> bool:
    return visit.purpose.parser in (Parser.PAGE, Parser.MEDIA)
