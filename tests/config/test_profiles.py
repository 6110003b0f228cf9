import pytest

from crawler import __version__
from crawler.config import layers
from crawler.config.settings import DEFAULTS, PROFILES
from crawler.errors import UsageError
from crawler.identity import bots, page


def after(*calls):
    """The settings after these calls on one folder."""
    settings = DEFAULTS
    for call in calls:
        settings = layers.resolve(settings.differences(DEFAULTS), layers.of_call(**call))
    return settings


@pytest.mark.parametrize("name", ["desktop", "smartphone", "image", "video", "news", "irlbot", "corpus"])
def test_each_profile_goes_by_our_name_keeps_the_delays_and_can_be_taken_off(name):
    settings = after({"profile": name, "contact": "me@a.test"})
    agent = settings.agent.headers["User-Agent"]
    assert agent.startswith("AmbleBot") and agent.endswith("me@a.test)")
    assert bots.Claims(bots.known(settings.agent)).made_by(agent).name == "AmbleBot"
    assert settings.politeness.model_copy(update={"popular_delay": None}) == DEFAULTS.politeness
    assert name in PROFILES and layers.of_profile(name)
    assert after({"profile": name}, {"profile": "none"}) == DEFAULTS


def test_a_profile_is_under_the_file_the_environment_and_the_flags(tmp_path, monkeypatch):
    path = tmp_path / "job.yaml"
    path.write_text("scope:\n  mode: host\nprofile: ' IRLbot '\n")
    assert (after({"config": path}).scope.mode, after({"config": path}).store.bodies) == ("host", False)
    monkeypatch.setenv("CRAWL_PROFILE", "news")
    assert after({"config": path}).differences(DEFAULTS).keys() == {
        "scope.mode",
        "run.profile",
        *layers.of_profile("news"),
    }
    monkeypatch.setenv("CRAWL_STORE_BODIES", "true")
    settings = after({"config": path, "profile": "irlbot", "scope": "prefix"})
    assert (settings.scope.mode, settings.store.bodies, settings.robots.first) == ("prefix", True, True)


def test_naming_the_profile_again_undoes_nothing():
    first = {"profile": "irlbot", "scope": "site"}
    assert after(first, {}) == after(first, {"profile": "irlbot"}) == after(first)
    assert after(first).scope.mode == "site"


def test_a_new_profile_replaces_the_old_one_and_leaves_the_operators_own_settings():
    own = {"max_pages": 5, "settings": {"render.viewport": "500x500"}}
    assert after({"profile": "smartphone"} | own, {"profile": "desktop"}) == after({"profile": "desktop"} | own)
    assert after({"profile": "image"}, {"profile": "irlbot"}) == after({"profile": "irlbot"})


@pytest.mark.parametrize("name", ["images", "../settings", "googlebot"])
def test_an_unknown_profile_is_refused_with_the_names(name):
    with pytest.raises(UsageError, match=r"--profile: .*desktop, image, irlbot"):
        after({"profile": name})


def test_the_devices_share_a_token_and_differ_in_user_agent_and_viewport():
    desktop, phone = (
        after({"profile": name, "contact": "https://a.test/"}) for name in ("desktop", "smartphone")
    )
    assert desktop.agent.tokens == phone.agent.tokens == ("amblebot",)
    assert desktop.agent.headers == {"User-Agent": f"AmbleBot/{__version__} (Desktop; +https://a.test/)"}
    assert "Mobile" in phone.agent.headers["User-Agent"]
    assert (phone.render.viewport, desktop.render.viewport) == ("412x915", "1920x1080")


def test_the_page_for_owners_names_every_token_in_order():
    html = page.render(after({"profile": "image", "settings": {"agent.token": "Oak"}}), None, [], "")
    assert html.index("User-agent: Oak") < html.index("<code>AmbleBot-Image<") < html.index("<code>AmbleBot<")
