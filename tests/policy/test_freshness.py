import random

import pytest

from bench import freshness as simulation
from crawler.clock import DAY
from crawler.policy import freshness
from crawler.policy.freshness import Habit, learn


def test_ninety_days_are_as_fresh_as_with_a_fixed_interval_for_under_half_the_bytes():
    pages = simulation.web(seed=5, pages=150)
    learnt = simulation.simulate(pages)
    fixed = simulation.simulate(pages, simulation.matching_interval(pages, learnt.freshness))
    assert fixed.freshness == pytest.approx(learnt.freshness, abs=0.005)
    assert learnt.conditional_bytes < fixed.whole_bytes / 2
    assert learnt.conditional_bytes < 0.7 * fixed.conditional_bytes and learnt.requests < 1.5 * fixed.requests


def _settled(changes, **how):
    habit = Habit()
    for visit in range(40):
        habit = learn(habit, habit.interval, 25_000, changed=changes(visit), **how)
    return habit.interval


def test_a_page_is_not_chased_if_it_always_changes_unless_it_is_a_hub():
    always, never = (lambda visit: True), (lambda visit: False)
    assert _settled(always) > 4 * DAY and _settled(never) > 4 * DAY > _settled(lambda visit: visit % 5 == 0)
    assert _settled(always, hub=True) == _settled(never, hub=True) == DAY


def test_a_change_that_only_rendering_showed_counts_as_if_the_visit_had_seen_it():
    before = Habit(2 * DAY, quiet=3 * DAY)
    mended = freshness.after_all_changed(learn(before, 2 * DAY, 25_000, changed=False), 2 * DAY)
    seen = learn(before, 2 * DAY, 25_000, changed=True)
    assert mended[1:] == pytest.approx(seen[1:], rel=0.06) and mended.interval <= before.interval


def test_any_history_gives_an_interval_in_bounds_that_no_early_visit_stretches():
    chance = random.Random(8)
    for _ in range(200):
        habit = Habit()
        for _ in range(10):
            elapsed, before = chance.choice([-5, 0, 1, 3600, habit.interval, 1e9]), habit.interval
            size, changed, hub = chance.choice([0, 15e6]), chance.random() < 0.5, chance.random() < 0.2
            habit = learn(habit, elapsed, size, changed=changed, hub=hub)
            assert freshness.SHORTEST <= habit.interval <= freshness.LONGEST
            assert elapsed > 3600 or habit.interval <= before


@pytest.mark.parametrize(
    ("lastmod", "before", "news"),
    [
        ("2001-01-02", "2001-01-01", True),
        ("2001-01-01T02:00:00+02:00", "2001-01-01", False),
        ("Tue, 02 Jan 2001 10:00:00 GMT", "2001-01-01", True),
        ("2001-01-02", None, False),
        ("2002-01-02", "soon", True),
        ("0000-00-00", "2001-01-01", False),
    ],
)
def test_what_a_lastmod_says_of_a_page_checked_in_september_2001(lastmod, before, news):
    assert freshness.is_news(lastmod, before, 1e9) == news
