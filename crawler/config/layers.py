"""Where settings come from. A later layer wins: profile, stored, YAML, environment, flags."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from pydantic import ValidationError
from w3lib.encoding import html_to_unicode

from crawler.config import sites
from crawler.config.settings import DEFAULTS, PROFILES, Settings, Site, is_none
from crawler.errors import UsageError, hide_credentials
from crawler.spelling import meant

KEYS = tuple(DEFAULTS.flat())
SECTIONS = tuple(name for name in Settings.model_fields if name != "sites")
LARGEST_FILE = 1_000_000
_PROFILE = "run.profile"
_PROXY = "network.proxy"  # A malformed value is never shown: there is no telling which part is the password.
_FILES = ("politeness.exclusions",)  # In a settings file, these are relative to its folder.
_DEEPEST_SITE_KEY = 3  # The host, `headers` and a name.

# Each of these is a flag, and a CRAWL_* variable of the same name.
SHORTHANDS = {
    "contact": ("agent.contact",),
    "delay": ("politeness.default_delay", "politeness.min_delay"),
    "scope": ("scope.mode",),
    "focus": ("scope.focus",),
    "max_pages": ("limits.max_pages",),
    "max_pages_per_site": ("limits.max_pages_per_site",),
    "max_depth": ("limits.max_depth",),
    "max_time": ("limits.max_time",),
    "render": ("render.mode",),
    "profile": (_PROFILE,),
    "cluster": ("run.cluster",),
    "workers": ("run.workers",),
}


class Given(NamedTuple):
    key: str
    value: object
    source: str


def from_stored(values: Mapping[str, object]) -> list[Given]:
    """A folder may be someone else's, so nothing in it is taken for a secret or for a `${NAME}`."""
    return [
        Given(key, value, "the stored settings") for key, value in values.items() if not sites.is_secret(key)
    ]


def from_yaml(path: Path) -> list[Given]:
    try:
        with path.open("rb") as file:
            raw = file.read(LARGEST_FILE + 1)
        if len(raw) > LARGEST_FILE:
            raise UsageError(f"{path}: a settings file may hold {LARGEST_FILE:,} bytes at most")
        # Nodes rather than values: every scalar stays as typed (YAML 1.1 would read 1:30 as 90, and
        # 010 as 8), keeps its line number, and is not replaced by a repeated key.
        root = yaml.compose(html_to_unicode(None, raw)[1].expandtabs(2).replace("\xa0", " "), yaml.BaseLoader)
    except OSError as error:
        raise UsageError(f"cannot read the settings file {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " (put quotes around a value that starts with *)" if "alias" in str(error) else ""
        problem = re.sub(r"""(found[^'"]*)(['"]).*\2""", r"\1…", error.problem or "")  # It may be a secret.
        raise UsageError(f"{path}{line}: not valid YAML: {problem}{hint}") from None
    except yaml.YAMLError, RecursionError:
        raise UsageError(f"{path}: not a YAML text file") from None
    if root is None or root.value == "":
        return []
    if not isinstance(root, yaml.MappingNode):
        raise UsageError(f"{path}: expected sections such as 'politeness:', each with its keys below it")
    found: dict[str, Given] = {}
    for given in _entries(root, path):
        if found.setdefault(given.key, given) is not given:
            raise UsageError(f"{given.source}: {given.key} is set twice")
        is_file = given.key in _FILES or (given.key.endswith(".ca_file") and not sites.is_secret(given.key))
        if is_file and isinstance(given.value, str) and not is_none(given.value):
            found[given.key] = given._replace(value=str(path.parent / Path(given.value).expanduser()))
    return list(found.values())


def _entries(mapping: yaml.MappingNode, path: Path, section: str = "") -> Iterator[Given]:
    for name, node in mapping.value:
        source = f"{path}, line {name.start_mark.line + 1}"
        key = section + (name.value if isinstance(name, yaml.ScalarNode) else "?")
        key = _PROFILE if key == "profile" else key
        if sites.covers(key):
            yield from _site_entries(key, node, source, path, _DEEPEST_SITE_KEY)
        elif isinstance(node, yaml.MappingNode) and not section:
            yield from _entries(node, path, key + ".")
        elif isinstance(node, yaml.ScalarNode):
            if node.value or key not in SECTIONS:  # A section may have every key commented out.
                yield Given(key, node.value, source)
        elif all(isinstance(item, yaml.ScalarNode) for item in node.value):
            yield Given(key, [item.value for item in node.value], source)
        else:
            raise UsageError(f"{source}: {key}: expected a value or a list of values")


def _site_entries(key: str, node: yaml.Node, source: str, path: Path, room: int) -> Iterator[Given]:
    if isinstance(node, yaml.MappingNode) and room:
        for name, inner in node.value:
            part = name.value if isinstance(name, yaml.ScalarNode) else "?"
            source = f"{path}, line {name.start_mark.line + 1}"
            yield from _site_entries(f"{key}.{part}", inner, source, path, room - 1)
    elif not isinstance(node, yaml.ScalarNode):
        yield _of_site(key, [], source)
    # A host may have every key commented out, and so may its headers.
    elif node.value or (room < _DEEPEST_SITE_KEY - 1 and not key.endswith(".headers")):
        yield _of_site(key, node.value, source)


def _of_site(key: str, value: object, source: str) -> Given:
    named = _site_key(key, source)
    try:
        return Given(str(named), sites.as_given(named, value, os.environ), source)
    except ValueError as error:
        raise UsageError(f"{source}: {named}: {error}") from None


def _site_key(key: str, source: str) -> sites.Key:
    try:
        return sites.parse(key)
    except ValueError as error:
        raise UsageError(f"{source}: {error}") from None


def from_assignments(values: Mapping[str, object], source: str = "--set") -> Iterator[Given]:
    """What is under `sites` may be nested, as it is in a file."""
    for key, value in values.items():
        if not sites.covers(key):
            yield Given(key, value, source)
        elif isinstance(value, Mapping):
            yield from from_assignments({f"{key}.{name}": inner for name, inner in value.items()}, source)
        else:
            yield _of_site(key, value, source)


def from_environment(environment: Mapping[str, str]) -> list[Given]:
    short: list[Given] = []
    full: list[Given] = []
    for variable, value in sorted(environment.items()):
        if not variable.startswith("CRAWL_") or not value:
            continue
        name = variable.removeprefix("CRAWL_").lower().replace("__", "_")
        section, _, key = name.partition("_")
        if name in SHORTHANDS:
            short += [Given(key, value, variable) for key in SHORTHANDS[name]]
        elif section in SECTIONS or difflib.get_close_matches(name, [*KEYS, *SHORTHANDS], cutoff=0.8):
            full.append(Given(f"{section}.{key}".rstrip("."), value, variable))
        # Anything else is not meant for us: Kubernetes sets CRAWL_PORT for a service named crawl.
    return short + full


def of_call(
    config: str | os.PathLike[str] | None = None,
    settings: Mapping[str, object] | None = None,
    **shorthands: object,
) -> list[Given]:
    """All that one call says, in order: its file, the environment, and its own options."""
    if unknown := shorthands.keys() - SHORTHANDS.keys():
        raise UsageError(
            f"unknown option {min(unknown)}; other settings go in settings={{'section.key': value}}"
        )
    flags = [(name, value) for name, value in shorthands.items() if value is not None]
    return [
        *(from_yaml(Path(config)) if config else ()),
        *from_environment(os.environ),
        *(
            Given(key, value, "--" + name.replace("_", "-"))
            for name, value in flags
            for key in SHORTHANDS[name]
        ),
        *from_assignments(settings or {}),
    ]


def of_change(settings: Mapping[str, object], source: str) -> list[Given]:
    """What `crawl set` or `crawl add` says.

    Neither reads a file or the environment, which would undo others.
    """
    spelt_out = {
        key: value
        for name, value in settings.items()
        for key in SHORTHANDS.get(name.replace("-", "_"), (name,))
    }
    return list(from_assignments(spelt_out, source))


def assigned(assignments: Iterable[str], source: str = "--set") -> dict[str, str]:
    found = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if sites.covers(key.strip()):
            if not equals:
                raise UsageError(f"{source} sites…: expected sites.HOST.KEY=VALUE")
        elif not equals or ":" in key:
            raise UsageError(f"{source} {hide_credentials(assignment)}: expected section.key=value")
        found[key.strip()] = value
    return found


def combine(layers: Iterable[Given]) -> Settings:
    sections: dict[str, dict[str, Any]] = {}
    by_host: dict[str, Site] = {}
    for key, value, source in layers:
        if sites.covers(key):
            named = _site_key(key, source)
            try:
                by_host[named.host] = sites.updated(by_host.get(named.host, Site()), named, value)
            except ValueError as error:
                raise UsageError(f"{source}: {named}: {error}") from None
            continue
        if key in SECTIONS:
            raise UsageError(f"{source}: {key} is a section: put its settings on the lines below it, indented")
        if key not in KEYS:
            hint = f"did you mean {near}?" if (near := _nearest(key)) else "`crawl config` lists them all"
            raise UsageError(f"{source}: unknown setting {hide_credentials(key)}; {hint}")
        section, name = key.split(".")
        try:  # One at a time, so that the message can say where a bad value came from.
            Settings.model_validate({section: {name: value}})
        except ValidationError as error:
            problem = error.errors()[-1]["msg"].removeprefix("Value error, ")
            problem = problem if key == _PROXY else hide_credentials(problem)
            shown = "that" if key == _PROXY else hide_credentials(repr(value))
            raise UsageError(f"{source}: {key} cannot be {shown}: {problem}") from None
        sections.setdefault(section, {})[name] = value
    in_use = {host: site for host, site in sorted(by_host.items()) if site != Site()}
    return Settings.model_validate({**sections, "sites": in_use})


def of_profile(name: str | None) -> dict[str, Any]:
    """What a profile changes, spelt as stored settings are."""
    return combine(from_yaml(PROFILES[name])).differences(DEFAULTS) if name else {}


def resolve(stored: Mapping[str, object], given: Sequence[Given]) -> Settings:
    """The settings of a call on a crawl that has these `stored`, which already hold its profile's.

    So a profile is applied only when it is new: naming it again undoes nothing that was set over it.
    """
    settings = combine([*from_stored(stored), *given])
    before = combine(from_stored(stored)).run.profile
    if settings.run.profile == before:
        return settings
    old = of_profile(before)
    chosen = {key: value for key, value in stored.items() if key not in old or old[key] != value}
    return combine([*from_stored(of_profile(settings.run.profile) | chosen), *given])


def _nearest(key: str) -> str | None:
    """The name decides, and then the section: sharing a section makes no two settings alike."""
    section, _, name = key.rpartition(".")
    within = meant(section, SECTIONS)
    flags = {flag: keys[0] for flag, keys in SHORTHANDS.items()}
    names = {known.partition(".")[2]: known for known in reversed(KEYS)} | flags
    names |= {known.partition(".")[2]: known for known in KEYS if known.startswith(f"{within}.")}
    if near := meant(name, names):
        return names[near]
    whole = flags | {known.replace(".", "_"): known for known in KEYS}  # The dot may be missing, or misplaced.
    return whole[near] if not within and (near := meant(key.replace(".", "_"), whole)) else None
