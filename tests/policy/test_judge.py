"""The judgement of a fetch, case by case. It is pure, so nothing here needs a server or a store."""

import pytest

from crawler.model import (
    Band,
    Failure,
    Outcome,
    Parser,
    Purpose,
    RobotsHop,
    ScopeRule,
    Service,
    Shortfall,
    Step,
    Visit,
    digest,
)
from crawler.policy import purposes
from crawler.policy.context import Context, History, KnownHop, Version
from crawler.policy.freshness import Habit
from crawler.policy.judge import revisits
from tests.support.simulation import fetch_of, judged, settings_of
from tests.support.web import Reply, moved, page, sitemap, text

SITE = "http://a.test"
SETTINGS = settings_of()
LOST = Failure(Outcome.CONNECTION_LOST, "it hung up")
WALL = Reply(status=403, headers={"cf-mitigated": "challenge"})
HELD = page(body="As it was")


def judge(reply, purpose=purposes.LINK, context=None, **visit):
    visit = Visit(1, SITE, "/x", purpose, depth=2, seed=SITE)._replace(**visit)
    return judged(visit, fetch_of(visit.url, reply), SETTINGS, context)


@pytest.mark.parametrize(
    ("reply", "tries", "outcome", "step", "keeps_body", "service"),
    [
        (page(), 0, "fetched", Step.FINISH, True, Service.SERVED),
        (page(head="<meta name=robots content=noindex>"), 0, "noindex", Step.FINISH, False, Service.SERVED),
        (Reply(b"%PDF-1.4"), 0, "skipped_type", Step.FINISH, False, Service.SERVED),
        (Reply(b"x", type="image/png"), 0, "skipped_type", Step.FINISH, False, Service.SERVED),
        (Reply(" "), 0, "empty", Step.FINISH, False, Service.SERVED),
        (Reply(status=204), 0, "empty", Step.FINISH, False, Service.SERVED),
        (moved("/y"), 0, "redirected", Step.FINISH, True, Service.SERVED),
        (moved("/%78"), 0, "redirected", Step.RESPELL, True, Service.SERVED),
        (moved("/x"), 0, "bad_redirect", Step.FINISH, True, Service.SERVED),
        (moved("ftp://a.test/"), 0, "bad_redirect", Step.FINISH, True, Service.SERVED),
        (Reply(status=404), 0, "http_error", Step.FINISH, True, Service.SERVED),
        (Reply(status=403), 0, "http_error", Step.FINISH, True, Service.REFUSED),
        (WALL, 0, "challenged", Step.FINISH, False, Service.REFUSED),
        (Reply(status=429), 0, "server_error", Step.RETRY, True, Service.FAILED),
        (Reply(status=503), 2, "server_error", Step.FINISH, True, Service.FAILED),
        (LOST, 1, "connection_lost", Step.RETRY, False, Service.FAILED),
        (LOST, 2, "connection_lost", Step.FINISH, False, Service.FAILED),
    ],
)
def test_a_first_visit(reply, tries, outcome, step, keeps_body, service):
    result = judge(reply, tries=tries)
    assert (result.outcome, result.step, result.keeps_body, result.host.service) == (
        outcome,
        step,
        keeps_body,
        service,
    )


@pytest.mark.parametrize(
    ("purpose", "reply", "outcome", "outlinks"),
    [
        (purposes.LINK, page("/y"), "fetched", [(purposes.LINK, 3, 0)]),
        (purposes.LINK, moved("/y"), "redirected", [(purposes.LINK, 2, 1)]),
        (purposes.SEED, sitemap(SITE + "/y"), "sitemap", [(purposes.LINK, 3, 0)]),
        (purposes.SITEMAP, sitemap(SITE + "/y", index=True), "sitemap", [(purposes.LISTED_SITEMAP, 2, 5)]),
        (purposes.SITEMAP, page("/y"), "fetched", [(purposes.LINK, 3, 0)]),
        (purposes.GUESSED_SITEMAP, page("/y"), "no_sitemap", []),
        (purposes.GUESSED_SITEMAP, Reply(status=500), "no_sitemap", []),
        (purposes.GUESSED_SITEMAP, moved("/y"), "redirected", [(purposes.LISTED_SITEMAP, 2, 1)]),
        (purposes.SUBRESOURCE, page("/y"), "resource", []),
        (purposes.TDMREP, page("/y"), "no_tdmrep", []),
        (purposes.TDMREP, text('[{"location": "/", "tdm-reservation": 1}]'), "resource", []),
    ],
)
def test_a_purpose_says_what_an_answer_is_read_as_and_where_it_leads(purpose, reply, outcome, outlinks):
    result = judge(reply, purpose)
    assert result.outcome == outcome
    assert [(links.purpose, links.depth, links.hops) for links in result.outlinks] == outlinks


def test_what_a_page_keeps_from_us_and_reserves_is_part_of_its_result():
    reply = page("/y", head="<meta name=robots content='nofollow, noai'>", headers={"Retry-After": 7})
    result = judge(reply, context=Context(site_reservations={"tdm"}))
    assert (result.outlinks, result.shortfall, result.reserved) == ([], Shortfall.NOFOLLOW, "noai tdm")
    assert result.host.retry_after == 7


def history(**changes):
    body = HELD.body.encode()
    version = Version(1, SITE + "/x", 0, len(body), None, digest(body), None, None, "fetched")
    return History(0, "fetched", None, '"1"', None, False, False, None, version, Habit(), True)._replace(
        **changes
    )


@pytest.mark.parametrize(
    ("reply", "step", "keeps_body", "has_changed"),
    [
        (Reply(status=304), Step.CONFIRM, False, False),
        (Reply(status=304, headers={"X-Robots-Tag": "noindex"}), Step.ASK_OUTRIGHT, False, False),
        (HELD, Step.CONFIRM, True, False),
        (page(body="As it is"), Step.FINISH, True, True),
        (Reply(status=410), Step.FINISH, True, True),
        (moved("/y"), Step.FINISH, True, True),
        (moved("/consent", 302), Step.POSTPONE, False, False),
        (Reply(status=403), Step.POSTPONE, False, False),
        (WALL, Step.POSTPONE, False, False),
        (Reply(status=503), Step.RETRY, False, False),
        (LOST, Step.RETRY, False, False),
    ],
)
def test_a_revisit_replaces_our_version_only_with_what_the_site_means(reply, step, keeps_body, has_changed):
    result = judge(reply, context=Context(history()), previous="fetched")
    assert (result.step, result.keeps_body, result.has_changed) == (step, keeps_body, has_changed)


def test_a_304_keeps_the_reservations_of_the_stored_record():
    context = Context(history(reserved_in_record={"ai-train=no"}))
    assert judge(Reply(status=304), context=context, previous="fetched").reserved == "ai-train=no"


@pytest.mark.parametrize(
    ("changes", "is_conditional"),
    [
        ({}, True),
        ({"is_archived": False}, False),
        ({"is_doubted": True}, False),
        ({"outcome": "http_error"}, False),
    ],
)
def test_a_request_is_conditional_only_if_what_we_hold_would_do(changes, is_conditional):
    assert bool(revisits.conditions(history(**changes), SETTINGS)) == is_conditional


@pytest.mark.parametrize(("sets_cookie", "outcome"), [(True, "redirected"), (False, "bad_redirect")])
def test_a_loop_of_redirects_is_tried_again_only_if_a_cookie_may_end_it(sets_cookie, outcome):
    context = Context(onward={SITE + "/y": KnownHop("redirected", SITE + "/x", sets_cookie)})
    result = judge(moved("/y", 302), context=context)
    assert (result.outcome, bool(result.cookie_loop)) == (outcome, sets_cookie)


@pytest.mark.parametrize(
    ("reply", "hops", "expected"),
    [
        (text("Disallow: /"), 0, b"Disallow: /"),
        (Reply(status=404), 0, b""),
        (Reply(status=403), 0, b""),
        (Reply(status=503), 0, "server_error"),
        (WALL, 0, "challenged"),
        (LOST, 0, "connection_lost"),
        (LOST, 1, "bad_redirect"),
        (moved("/rules"), 4, SITE + "/rules"),
        (moved("/rules"), 5, b""),
    ],
)
def test_a_robots_txt_gives_rules_or_a_failure_or_the_next_hop(reply, hops, expected):
    hop = RobotsHop(SITE + "/robots.txt", (SITE,), hops)
    step = judge(reply, purposes.ROBOTS, target="/robots.txt", robots_hop=hop).robots
    found = step.url if isinstance(step, RobotsHop) else step[0].result
    assert (found.outcome if isinstance(found, Failure) else found) == expected


@pytest.mark.parametrize(
    ("code", "band", "fault"),
    [(4, Band.NEEDED, "same code as sitemap in an index"), (99, Band.PAGE, "is no page")],
)
def test_a_slip_in_the_table_of_purposes_is_refused(code, band, fault):
    with pytest.raises(ValueError, match=fault):
        Purpose(code, "toy", ScopeRule.ANY_HOST, Parser.FILE, band, may_be_page=False)
    assert "toy" not in map(str, Purpose.by_code.values())
