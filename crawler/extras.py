"""The optional libraries, and the command that adds them to this copy of Amble.

No command asks an index for Amble itself, since the name there may be a stranger's.
"""

import json
import shlex
import sys
import tomllib
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

from crawler.errors import UsageError

_NAME = "amble-crawler"
_LIBRARIES = {"cluster": ["ray"], "export": ["pyarrow", "pypdfium2"], "render": ["playwright"]}


def require(library: str, purpose: str) -> None:
    if find_spec(library) is None:
        raise UsageError(f"{purpose} needs {advice(library)}")


def advice(library: str) -> str:
    """Its name, and how to install it with the rest of its extra."""
    extra = next(extra for extra, libraries in _LIBRARIES.items() if library in libraries)
    return f"{library}: run `{shlex.join(_command(extra))}`"


def _command(extra: str) -> list[str]:
    home, wanted = Path(sys.prefix), _requirements(extra)
    if (home / "pipx_metadata.json").exists():
        return ["pipx", "inject", home.name, *wanted]
    if (receipt := home / "uv-receipt.toml").exists() and (again := _as_uv_tool(receipt, extra)):
        return ["uv", "tool", "install", "--python", "{}.{}".format(*sys.version_info), *again]
    if find_spec("pip") is None:
        return ["uv", "pip", "install", "--python", sys.executable, *wanted]
    return [sys.executable, "-m", "pip", "install", *wanted]


def _requirements(extra: str) -> list[str]:
    try:
        declared = [line.partition(";") for line in metadata.requires(_NAME) or ()]
    except metadata.PackageNotFoundError:  # It runs from a checkout, uninstalled.
        return _LIBRARIES[extra]
    return [wanted.strip() for wanted, _, marker in declared if f"'{extra}'" in marker.replace('"', "'")]


def _as_uv_tool(receipt: Path, extra: str) -> list[str] | None:
    """An upgrade of a tool drops what its receipt does not name, so it is best installed again with the extra.

    None if that would lose something that was installed with it, or if its source has gone.
    """
    ours, *others = tomllib.loads(receipt.read_text("utf-8"))["tool"]["requirements"]
    origin = json.loads(metadata.distribution(_NAME).read_text("direct_url.json") or "null")
    if others or ours["name"] != _NAME or origin is None:
        return None
    url = origin["url"]
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}" + (f"@{revision}" if (revision := vcs.get("requested_revision")) else "")
    elif url.startswith("file:") and not Path(unquote(urlsplit(url).path)).exists():
        return None
    extras = ",".join(sorted({*ours.get("extras", ()), extra}))
    return [*["--editable"] * ("editable" in ours), f"{_NAME}[{extras}] @ {url}"]
