import pickle

import pytest

from crawler.config import layers
from crawler.config.settings import DEFAULTS
from crawler.errors import UsageError
from crawler.extract import seeds
from crawler.run.sites import loaded


def load(tmp_path, text, **settings):
    (path := tmp_path / "job.yaml").write_text(text, "utf-8")
    return layers.combine(layers.of_call(path, settings))


def test_hosts_are_normalised_and_only_what_is_no_secret_is_shown(tmp_path, monkeypatch):
    monkeypatch.setenv("PASS", "hunter2${PASS}")
    monkeypatch.setenv("GAP", "2m")
    text = """sites:
      Bücher.Example.: {delay: "${GAP}", ca_file: ca.pem, login: "me:${PASS}"}
      "[0:0::1]": {delay: 0}
      headers.test:
        headers: {X-Key: hunter2, X-Cache: "off", X-Old: gone}
      empty.test:
    """
    settings = load(tmp_path, text, **{"sites.HEADERS.test.headers.x-old": "none"})
    assert settings.differences(DEFAULTS) == {
        "sites.xn--bcher-kva.example.delay": "2m",
        "sites.xn--bcher-kva.example.ca_file": str(tmp_path / "ca.pem"),
        "sites.::1.delay": "0s",
    }
    cleared = load(tmp_path, text, sites={"bücher.example": {"ca_file": None}})
    assert cleared.differences(settings) == {"sites.xn--bcher-kva.example.ca_file": None}
    assert settings.secrets["headers.test"].as_headers() == {"X-Key": "hunter2", "X-Cache": "off"}
    ready = pickle.loads(pickle.dumps(loaded(cleared)))
    assert ready.secrets["xn--bcher-kva.example"].login == "me:hunter2${PASS}"
    assert ready.secret_variables == {"PASS"}
    shown = f"{ready!r} {ready.secrets} {ready.model_dump()} {layers.of_call(tmp_path / 'job.yaml')}"
    assert "hunter2" not in shown and "PASS" not in shown
    assert b"hunter2" not in pickle.dumps(ready.with_secrets({}))


def test_a_stored_value_is_never_a_secret_or_a_reference(monkeypatch):
    monkeypatch.setenv("PASS", "hunter2")
    stored = {
        "sites.a.test.login": "me:${PASS}",
        "sites.a.test.headers.X": "y",
        "sites.a.test.ca_file": "/${PASS}",
    }
    settings = layers.resolve(stored, [])
    assert (settings.secrets, settings.sites["a.test"].ca_file) == ({}, "/${PASS}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("'https://me:hunter2@a.test/': {delay: 1}", "not a URL"),
        ("'*.a.test': {delay: 1}", "no wildcards"),
        ("'a.test:8080': {delay: 1}", "without its port"),
        ("a.test: {delay: soon}", "line 2: sites.a.test.delay: expected a duration"),
        ("a.test: {ca_file: absent.pem}", "absent.pem: there is no such file"),
        ("a.test: {ca_file: job.yaml}", "expected certificates"),
        ("a.test: {login: 'me:${UNSET_HERE}'}", "UNSET_HERE is not set"),
        ("a.test: {login: hunter2}", "user:password"),
        ("a.test: {login: ''}", "user:password"),
        ("a.test: {login: [me, hunter2]}", "expected text"),
        ("a.test: {login:me:hunter2}", "each host takes"),
        ("a.test: {login: *hunter2}", "not valid YAML"),
        ("a.test: me:hunter2", "each host takes"),
        ("a.test: {login: 'me:hunter2', headers: {authorization: hunter2}}", "not both"),
        ('a.test: {headers: {X-Key: "hunter2\\r\\nUser-Agent: x"}}', "no line break"),
        ("a.test: {headers: {X-Key: '${TWO_LINES}'}}", "no line break"),
        ("a.test: {headers: {Cookie:hunter2}}", "a header's name"),
        ("a.test: {headers: 'Cookie: hunter2'}", "NAME: VALUE"),
        *(
            (f"a.test: {{headers: {{{name}: hunter2}}}}", "cannot be set")
            for name in "user-agent User_Agent From Host Sec-CH-UA X-Forwarded-For Range If-Match TE".split()
        ),
    ],
)
def test_a_mistake_is_explained_without_the_secret(tmp_path, monkeypatch, text, message):
    monkeypatch.setenv("TWO_LINES", "hunter2\nFrom: x")
    with pytest.raises(UsageError, match=message) as caught:
        loaded(load(tmp_path, "sites:\n  " + text))
    assert "hunter2" not in str(caught.value).replace(str(tmp_path), "")


def test_a_seed_with_a_login_points_to_sites(tmp_path):
    for seed in ("https://me:hunter2@a.test/", "http://hunter2@a.test", "me:hunter2@a.test"):
        with pytest.raises(UsageError, match="`sites:`") as caught:
            seeds.typed(seed)
        assert "hunter2" not in str(caught.value)
    (table := tmp_path / "seeds.csv").write_text(
        "name,url\nA,https://me:hunter2@a.test/\nB,https://b.test/@me\n"
    )
    said = []
    assert [seed.url for seed in seeds.from_file(str(table), said.append, alone=True)] == ["https://b.test/@me"]
    assert len(said) == 1 and "`sites:`" in said[0] and "hunter2" not in said[0]
