"""Asking a host again for what it refused, now that it has secrets or an authority."""

from collections.abc import Collection

from crawler.config import sites
from crawler.model import Outcome
from crawler.policy import domains
from crawler.store import lockouts
from crawler.store.store import Store


def reopen(store: Store, login_hosts: Collection[str], changed: Collection[str], now: float) -> None:
    """`changed` are the keys of the settings that differ from the last run's."""
    before, current = {*store.meta.get("login_hosts", ())}, {*login_hosts}
    store.meta.set("login_hosts", sorted(current))
    lockouts.clear(store.meta)
    keys = (sites.parse(key) for key in changed if sites.covers(key))
    gained = (current - before) | {key.host for key in keys if key.field == "ca_file"}
    store.histories.doubt_validators_of(gained | (before - current), now)
    # Nothing is stored that would show a wrong password to have been put right, so each run tries again.
    for host in gained | current:
        requeue = store.urls.requeue_refused if host in gained else store.urls.requeue_unauthorised
        for origin in store.origins.ids_of_host(host):
            store.origins.release(Outcome.PARKED, origin=origin)
            # A 401 or a login page may have passed for no rules.
            store.origins.expire_forbidding_robots(origin)
            requeue(origin)
    for host in gained:
        store.roots.take_back_moves(domains.site_of(host, domains.registered(host)), host)
