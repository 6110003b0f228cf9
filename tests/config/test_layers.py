from pathlib import Path

import pytest

from crawler.config import layers, units
from crawler.config.settings import DEFAULTS
from crawler.errors import UsageError

CONFIG = Path(__file__).parents[2] / "config"


def load(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "job.yaml").write_bytes(text.encode(encoding))
    return layers.combine(layers.from_yaml(path))


def test_the_commented_file_holds_every_default():
    given = layers.from_yaml(CONFIG / "defaults.yaml")
    assert [entry.key for entry in given] == list(layers.KEYS)
    assert layers.combine(given) == DEFAULTS


@pytest.mark.parametrize(
    "path", sorted(set(CONFIG.glob("*.yaml")) - {CONFIG / "defaults.yaml"}), ids=lambda p: p.name
)
def test_each_example_is_valid_and_keeps_the_default_delays_unless_it_says_whose_site_it_is(path):
    assert (layers.combine(layers.from_yaml(path)).politeness == DEFAULTS.politeness) == (
        path.stem != "own-site"
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_yaml_saved_on_windows(tmp_path, encoding):
    text = "# Für später\r\nlimits:\r\n\tmax_depth: 010\r\nscope:\r\nstore: {bodies: No}\r\n"
    assert load(tmp_path, text, encoding).differences(DEFAULTS) == {
        "limits.max_depth": 10,
        "store.bodies": False,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("delay: 5", "line 1: unknown setting delay; did you mean politeness.default_delay"),
        ("fetch:\n  max_pages: 5", "line 2: unknown setting fetch.max_pages; did you mean limits.max_pages"),
        ("politeness_min_delay: 5", "did you mean politeness.min_delay"),
        ("render: {mod: auto}", "did you mean render.mode"),
        ("politeness: {colour: red}", "politeness.colour; `crawl config` lists them all"),
        ("limits:\n  max_depth: 1\n  max_depth: 2", "line 3: limits.max_depth is set twice"),
        ("politeness: {min_delay: true}", "min_delay cannot be 'true': expected a duration"),
        ("politeness: {min_delay: -1}", "expected a duration"),
        ("politeness: {min_delay: .nan}", "expected a duration"),
        ("limits:\n  max_time: 1:30", "expected a duration"),
        ("limits: {max_pages: 1.000}", "expected a whole number"),
        ("scope: {mode: all}", "'prefix', 'host', 'site' or 'web'"),
        ("scope:\n  exclude:\n  - *.pdf", "put quotes around"),
        ("scope: {exclude: ['\\.pdf$']}", "not regular expressions"),
        ("agent: {token: Googlebot}", "another crawler"),
        ('agent: {contact: "a@b.test\\r\\nX: y"}', "e-mail address or"),
        ("network: {allow: [intranet]}", "network.allow cannot be"),
        ("- a\n- b", "expected sections"),
        ("a: &a [*a]", "expected a value"),
        ("[" * 5000, "not a YAML text file"),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_file_is_explained(tmp_path, text, message):
    with pytest.raises(UsageError, match="job.yaml.*" + message):
        load(tmp_path, text)


def test_the_environment_names_its_mistakes_and_ignores_what_is_not_ours():
    environment = {
        "CRAWL_DELAY": "5",
        "CRAWL_POLITENESS__MIN_DELAY": "2",
        "CRAWL_PORT": "tcp://x",
        "CRAWL_DIR": "d",
    }
    rules = layers.combine(layers.from_environment(environment)).politeness
    assert (rules.default_delay, rules.min_delay) == (5, 2)
    with pytest.raises(UsageError, match=r"CRAWL_MAX_PAGE: .* did you mean limits\.max_pages"):
        layers.combine(layers.from_environment({"CRAWL_MAX_PAGE": "5"}))


def test_units():
    assert [units.parse_duration(text) for text in ("40", "40 s", "1h30m", "7D", "250ms")] == [
        40,
        40,
        5400,
        604800,
        0.25,
    ]
    assert [units.parse_size(text) for text in ("15MB", "1.5 kb", "1MiB", "2000")] == [
        15_000_000,
        1500,
        2**20,
        2000,
    ]
    assert [units.parse_count(text) for text in ("10,000", "1_000", "2M", "1e3")] == [
        10_000,
        1000,
        2_000_000,
        1000,
    ]
