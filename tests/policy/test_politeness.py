import pytest

from crawler.clock import HOUR
from crawler.config.settings import Politeness
from crawler.policy import politeness, reputation
from crawler.policy.politeness import WARM_UP, Pace

WARM = Pace(requests=WARM_UP)
USUAL = Politeness()
HASTY = Politeness(default_delay=0.1, min_delay=0.1)


@pytest.mark.parametrize(
    ("pace", "rules", "own", "gap"),
    [
        (WARM, USUAL, True, 40),
        (Pace(requests=4), USUAL, True, 1),
        (Pace(stated=3), USUAL, True, 3),
        (WARM._replace(stated=0), USUAL, True, 1),
        (WARM._replace(stated=3), Politeness(default_delay=5, min_delay=5), True, 5),
        (WARM._replace(stated=900), HASTY, True, 900),
        (WARM, HASTY, True, 0.1),
        (WARM, HASTY, False, 1),
        (WARM._replace(allowed=True), HASTY, False, 0.1),
    ],
)
def test_gaps(pace, rules, own, gap):
    assert politeness.base_gap(pace, rules, own=own) == gap


def test_an_addresses_gap_follows_min_delay_but_not_for_strangers():
    gaps = [
        politeness.address_gap(rules, own=own) for rules, own in ((USUAL, True), (HASTY, True), (HASTY, False))
    ]
    assert gaps == [1, 0.1, 1]


def test_back_off_doubles_up_to_an_hour_and_eases_back():
    pace, gaps = WARM, []
    for strained in [True] * 8 + [None] + [False] * 8:
        pace = politeness.after_request(pace, 40, started=0, ended=0, strained=strained, wait=None)
        gaps.append(politeness.gap(pace, 40))
    assert gaps[:10] == [80, 160, 320, 640, 1280, 2560, HOUR, HOUR, HOUR, HOUR / 2] and gaps[-1] == 40


def test_a_slow_answer_lengthens_the_gap():
    pace = politeness.after_request(WARM, 40, started=100, ended=110, strained=False, wait=None)
    assert politeness.ready_at(pace, 40) == pytest.approx(170, abs=0.01)


def test_only_a_large_and_much_linked_site_that_states_no_delay_slides_to_the_popular_one():
    def gap(referrers, pages, pace=WARM):
        popularity = reputation.popularity(referrers, pages)
        return politeness.base_gap(pace, Politeness(popular_delay=4), own=False, popularity=popularity)

    assert gap(0, 10**6) == gap(999, 0) == 40
    assert 40 > gap(9, 10**6) > gap(99, 10**6) > gap(10**6, 10**6) == 4
    assert gap(999, 10**6, WARM._replace(stated=20)) == 20
