"""Keeping stored times right when the wall clock is stepped between two runs.

Within one boot the machine's uptime shows the size of any step, so each host's gap is kept exactly. After
a reboot, only a step back can be seen. So every host then waits a full gap, counted from the boot.
"""

import sqlite3

from crawler import clock
from crawler.policy.politeness import LONGEST_WAIT
from crawler.store.meta import Meta

_UPTIME_ERROR = 0.02  # The system gives it to a hundredth of a second.
_HARMLESS = 1.0  # A step back by less only makes a gap that much longer.
_EVENTS = (
    ("origins", "due"),
    ("runs", "started"),
    ("readings", "at"),
    *(("histories", event) for event in ("appeared", "changed", "gone")),
)


def follow_clock(db: sqlite3.Connection) -> None:
    """Bring the stored times into line with the clock as it is now."""
    boot, now = clock.boot(), clock.now()
    earlier = Meta(db).get("boot")
    Meta(db).set("boot", boot)
    if earlier is None:
        _pull_back_future_times(db, now)
        return
    if boot.id is not None and boot.id == earlier[0]:
        step = boot.at - earlier[1] + _UPTIME_ERROR
    else:
        step = min(now - Meta(db).get("committed", now), 0)
        Meta(db).set("restarted", max(boot.at - step, Meta(db).get("restarted", 0)))
    if step > 3 * _UPTIME_ERROR or step < -_HARMLESS:
        _shift_gaps(db, step)
    if step < -_HARMLESS:
        _shift_future_events(db, step, now)
        _pull_back_future_times(db, now)


def _shift_future_events(db: sqlite3.Connection, step: float, now: float) -> None:
    """What happened under a clock that was ahead would otherwise seem newer than all that follows."""
    for table, column in _EVENTS:
        db.execute(f"UPDATE OR REPLACE {table} SET {column} = {column} + ? WHERE {column} > ?", (step, now))
    db.execute(
        """UPDATE requests SET started = started + ?1, ended = ended + ?1,
               clock_step = coalesce(clock_step, 0) + ?1 WHERE started > ?2""",
        (step, now),
    )


def _shift_gaps(db: sqlite3.Connection, step: float) -> None:
    db.execute("UPDATE hosts SET ended = ended + ?1, not_before = not_before + ?1 WHERE ended", (step,))
    still_asks = "SELECT not_before FROM hosts WHERE name = host"  # What Retry-After asked for holds too.
    db.execute(f"UPDATE origins SET due = max(due, coalesce(({still_asks}), 0)) WHERE state = 'parked'")
    for key in ("stopped", "restarted"):
        if at := Meta(db).get(key):
            Meta(db).set(key, at + step)
    Meta(db).set("clock_step", Meta(db).get("clock_step", 0) + step)


def _pull_back_future_times(db: sqlite3.Connection, now: float) -> None:
    """Whatever is said to have happened in the future is taken to have happened just now."""
    for update in (
        "UPDATE hosts SET not_before = not_before - (ended - ?1), ended = ?1 WHERE ended > ?1",
        f"UPDATE origins SET due = ?1 WHERE due > ?1 + {LONGEST_WAIT + 1}",
        "UPDATE origins SET robots_read = 0, robots_expires = 0, tdmrep_asked = 0 WHERE robots_read > ?1",
        "UPDATE origins SET failing_since = ?1 WHERE failing_since > ?1",
        "UPDATE histories SET due = due - (checked - ?1), checked = ?1 WHERE checked > ?1",
        "UPDATE renderings SET made = ?1 WHERE made > ?1",
    ):
        db.execute(update, (now,))
    for key in ("stopped", "restarted", "changes_since", "doubted_before"):
        if Meta(db).get(key, 0) > now + clock.MINUTE:
            Meta(db).set(key, now)
