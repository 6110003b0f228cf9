"""What the rendering tests need installed."""

from pathlib import Path

import pytest

from crawler.config.settings import DEFAULTS
from crawler.errors import UsageError
from crawler.render import browser
from tests.support.lacking import lacking
from tests.support.web import Reply

_BUILD = Path(__file__).parents[2] / "build"


@pytest.fixture
def chromium():
    try:
        return browser.find(DEFAULTS.render)
    except UsageError as error:
        lacking(str(error))


def _installed(path):
    if not (_BUILD / path).exists():
        lacking(f"build/{path} is not installed: run `make npm`")
    return (_BUILD / path).read_bytes()


def vue():
    return _installed("node_modules/vue/dist/vue.global.prod.js")


def replayweb(name):
    return script(_installed(f"package/{name}"))


def script(code, **how):
    return Reply(code, type="text/javascript", **how)


def app(code="", *sources, head="", **how):
    """A page that shows nothing until its scripts have run."""
    tags = "".join(f'<script src="{source}"></script>' for source in sources)
    return Reply(f'<!doctype html><head>{head}</head><div id="app"></div>{tags}<script>{code}</script>', **how)


def descendants(pid):
    """The ids of the live processes under one."""
    parents = {int(path.name): parent(path.name) for path in Path("/proc").glob("[0-9]*")}
    found = [pid]
    for each in found:
        found += [child for child, its in parents.items() if its == each]
    return found[1:]


def parent(pid):
    """None if the process has ended."""
    try:
        state, its = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return None
    return None if state == "Z" else int(its)
