import json
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from crawler import extras

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
[PLAYWRIGHT] = PROJECT["optional-dependencies"]["render"]
OURS = '{name = "amble-crawler", extras = ["export"]}'
GIT = {"url": "https://git.test/amble", "vcs_info": {"vcs": "git", "requested_revision": "v1"}}
BY_UV = f"uv pip install --python {sys.executable} '{PLAYWRIGHT}'"


@pytest.mark.parametrize(
    ("receipt", "origin", "has_pip", "command"),
    [
        (None, None, True, f"{sys.executable} -m pip install '{PLAYWRIGHT}'"),
        (None, None, False, BY_UV),
        ("pipx", None, True, f"pipx inject amble-crawler-2 '{PLAYWRIGHT}'"),
        (OURS, GIT, False, "'amble-crawler[export,render] @ git+https://git.test/amble@v1'"),
        (OURS, {"url": "file:///gone/amble"}, False, BY_UV),
        (OURS, None, False, BY_UV),
        (OURS + ', {name = "pandas"}', GIT, False, BY_UV),
    ],
)
def test_the_advice_fits_how_this_copy_was_installed(tmp_path, monkeypatch, receipt, origin, has_pip, command):
    (home := tmp_path / "amble-crawler-2").mkdir()
    if receipt:
        name = "pipx_metadata.json" if receipt == "pipx" else "uv-receipt.toml"
        (home / name).write_text(f"tool.requirements = [{receipt}]")
    declared = extras.metadata.requires("amble-crawler")
    installed = SimpleNamespace(requires=declared, read_text=lambda name: origin and json.dumps(origin))
    monkeypatch.setattr(extras.metadata, "distribution", lambda name: installed)
    monkeypatch.setattr(extras, "find_spec", lambda name: has_pip or None)
    monkeypatch.setattr(sys, "prefix", str(home))
    assert extras.advice("playwright").endswith(command + "`")
