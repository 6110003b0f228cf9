"""Every setting, its default and its check. `config/defaults.yaml` says what each one means."""

import ipaddress
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, InstanceOf, PlainSerializer
from yarl import URL

from crawler import __version__
from crawler.config import units
from crawler.config.secrets import Secrets
from crawler.model import LONGEST_URL

BOT = "AmbleBot"
PROFILES = {path.stem: path for path in sorted(Path(__file__).with_name("profiles").glob("*.yaml"))}

_VARIANTS = {
    "image": "Image",
    "video": "Video",
    "news": "News",
    "archive": "Archive",
    "inspection": "InspectionTool",
}
# Servers that serve phones their own pages look for these words.
_DEVICES = {"desktop": "Desktop", "smartphone": "Smartphone; Android; Mobile"}

_EMAIL = re.compile(r"[\w.+'-]+@[\w-]+(\.[\w-]+)+", re.ASCII)
_OTHER_AGENTS = re.compile(r"google|bingbot|msnbot|slurp|applebot|amazonbot|ccbot|yandex|baidu|mozilla", re.I)


def _contact(value: str) -> str:
    value = value.removeprefix("mailto:")
    if not (_EMAIL.fullmatch(value) or re.fullmatch(r"https?://[!-'*-\[\]-~]+", value)):
        raise ValueError("expected an e-mail address or an http(s) URL, in ASCII")
    return value


def _token(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z][\w-]*", value, re.ASCII):
        raise ValueError("expected one word of letters, digits, - and _")
    if _OTHER_AGENTS.match(value):
        raise ValueError("that name belongs to another crawler or to a browser")
    return value


def _one_of(names: Collection[str]) -> BeforeValidator:
    def check(value: object) -> str:
        if (name := str(value).strip().lower()) not in names:
            raise ValueError(f"expected {', '.join(names)} or none")
        return name

    return BeforeValidator(check)


def _pattern(value: str) -> str:
    if re.search(r"[\\^]|\(.*\|.*\)|(?:^|/)\.[*+]|\[.-.", value):
        raise ValueError("patterns are not regular expressions: * matches anything, and $ the end")
    return value


def _media_type(value: str) -> str:
    if not re.fullmatch(r"\*/\*|[\w.+-]+/([\w.+-]+|\*)", value):
        raise ValueError("expected a media type such as text/html or image/*")
    return value.lower()


def _languages(value: str) -> str:
    one = r"(\*|[A-Za-z]{1,8}(-[A-Za-z\d]{1,8})*)( *; *q=[01](\.\d{1,3})?)?"
    if not re.fullmatch(rf"{one}( *, *{one})*", value, re.ASCII):
        raise ValueError("expected languages as in an Accept-Language header, such as fi or 'de, en;q=0.5'")
    return value


def _network(value: str) -> str:
    return str(ipaddress.ip_network(value, strict=False))


def _domain(value: str) -> str:
    value = value.lower().removeprefix("*").strip(".")
    if not re.fullmatch(r"([\w-]{1,63}\.)+[a-z][\w-]{0,62}", value, re.ASCII):
        raise ValueError("expected a domain such as crawl.example.org, in ASCII")
    return value


def _name_server(value: str) -> str:
    with_port = re.fullmatch(r"([\d.]+):\d{1,5}|\[(.+)\](?::\d{1,5})?", value)
    ipaddress.ip_address(with_port[1] or with_port[2] if with_port else value)
    return value


def _listener(value: object) -> str:
    parts = re.fullmatch(
        r"(?:([\w-]{1,63}(?:\.[\w-]{1,63})*|\[[\da-fA-F:.]+\])?:)?(\d{1,5})", str(value).strip(), re.ASCII
    )
    if not parts or not 0 < int(parts[2]) < 65536:
        raise ValueError("expected PORT or HOST:PORT, such as 9464 or 0.0.0.0:9464")
    return f"{parts[1] or '127.0.0.1'}:{parts[2]}"


def _cluster(value: str) -> str:
    if not re.fullmatch(r"auto|([\w.-]+|\[[\da-fA-F:.]+\]):\d{1,5}", value, re.ASCII):
        raise ValueError("expected the HOST:PORT of a Ray cluster's head, such as 10.0.0.5:6379, or auto")
    return value


def _proxy(value: str) -> str:
    with suppress(ValueError):  # Its message may quote a part of the password.
        url = URL(value if "://" in value else "http://" + value)
        if url.scheme == "http" and url.host and url.path_qs == "/" and "#" not in value:
            return str(url)
    raise ValueError(
        "expected an HTTP proxy, such as http://user:password@proxy.example.org:3128, "
        "with any / ? # or @ in the password percent-encoded"
    )


def _auto_or_flag(value: object) -> object:
    return "auto" if str(value).strip().lower() in ("auto", "none", "") else value


def _render_mode(value: object) -> str:
    """`--render` and `CRAWL_RENDER=1` say only yes or no."""
    word = str(value).strip().lower()
    if word in ("true", "yes", "on", "1"):
        return "auto"
    return "off" if word in ("false", "no", "0") or is_none(word) else word


def _viewport(value: str) -> str:
    size = re.fullmatch(r"([1-9]\d{2,3}) *[x×] *([1-9]\d{2,3})", value.lower(), re.ASCII)
    if not size:
        raise ValueError("expected WIDTHxHEIGHT, each from 100 to 9999, such as 1280x1024")
    return f"{size[1]}x{size[2]}"


def without_password(value: str) -> str:
    """As a proxy's URL is printed and stored."""
    return re.sub(r"^((?:\w+://)?[^:/]*):(?!//).*@", r"\1@", value)


def spelt(value: object) -> str:
    """A stored value, for a person."""
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def assignment(key: str, value: object) -> str:
    return f"{key} = {spelt(value)}"


def is_none(value: object) -> bool:
    return str(value).strip().lower() in ("", "~", "none", "null", "off", "unlimited")


def _items(value: object) -> object:
    """Flags and the environment spell a list as `a,b` or `[a, b]`."""
    if not isinstance(value, str):
        return value
    parts = [] if is_none(value) else value.strip().strip("[]").split(",")
    return [item for part in parts if (item := part.strip(" \"'"))]


T = TypeVar("T")
Maybe = Annotated[T | None, BeforeValidator(lambda value: None if is_none(value) else value)]
Many = Annotated[tuple[T, ...], BeforeValidator(_items)]
Duration = Annotated[float, BeforeValidator(units.parse_duration), PlainSerializer(units.spell_duration)]
Timeout = Annotated[Duration, Field(gt=0)]
Size = Annotated[int, Field(ge=1000), BeforeValidator(units.parse_size), PlainSerializer(units.spell_size)]
Count = Annotated[int, BeforeValidator(units.parse_count)]
Positive = Annotated[Count, Field(ge=1)]
Pattern = Annotated[str, Field(min_length=1), AfterValidator(_pattern)]
Domain = Annotated[str, AfterValidator(_domain)]
File = Annotated[str, AfterValidator(lambda value: str(Path(value).expanduser().absolute()))]
Word = BeforeValidator(lambda value: str(value).strip().lower())


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, hide_input_in_errors=True)


class Agent(_Section):
    contact: Maybe[Annotated[str, AfterValidator(_contact)]] = None
    token: Maybe[Annotated[str, AfterValidator(_token)]] = None
    variant: Maybe[Annotated[str, _one_of(_VARIANTS)]] = None
    device: Maybe[Annotated[str, _one_of(_DEVICES)]] = None
    about: Maybe[str] = None
    domain: Maybe[Domain] = None
    addresses: Many[Annotated[str, AfterValidator(_network)]] = ()

    @property
    def product(self) -> str:
        return f"{BOT}-{_VARIANTS[self.variant]}" if self.variant else BOT

    @property
    def names(self) -> tuple[str, ...]:
        """The names that we answer to, most specific first."""
        return tuple(dict.fromkeys(filter(None, (self.token, self.product, BOT))))

    @cached_property
    def tokens(self) -> tuple[str, ...]:
        return tuple(name.lower() for name in self.names)

    @property
    def headers(self) -> dict[str, str]:
        name = f"{self.token or ''} {self.product}/{__version__}".lstrip()
        sender = {"From": self.contact} if self.contact and _EMAIL.fullmatch(self.contact) else {}
        contact = self.contact and (self.contact if sender else "+" + self.contact)
        comment = "; ".join(filter(None, (self.device and _DEVICES[self.device], contact)))
        return {"User-Agent": f"{name} ({comment})" if comment else name} | sender


class Politeness(_Section):
    default_delay: Duration = 40.0
    min_delay: Duration = 1.0
    file_delay: Maybe[Duration] = None
    ip_delay: Maybe[Duration] = None
    popular_delay: Maybe[Duration] = None
    exclusions: Maybe[File] = None

    is_for_one_host: ClassVar[bool] = False


class Robots(_Section):
    matching: Annotated[Literal["longest", "first"], Word] = "longest"
    tdmrep: Annotated[Literal["auto"] | bool, BeforeValidator(_auto_or_flag)] = "auto"

    @property
    def first(self) -> bool:
        return self.matching == "first"


class Scope(_Section):
    mode: Annotated[Literal["prefix", "host", "site", "web"], Word] = "site"
    include: Many[Pattern] = ()
    exclude: Many[Pattern] = ()
    skip_actions: bool = True
    order: Annotated[Literal["yield", "breadth"], Word] = "yield"
    skip_low_yield: bool = True
    focus: Annotated[Many[Annotated[str, Field(min_length=1, max_length=200)]], Field(max_length=1000)] = ()
    media: bool = False
    requisites: bool = False
    news: bool = False

    @property
    def learns(self) -> bool:
        return self.order == "yield" or self.skip_low_yield


class Limits(_Section):
    max_pages: Maybe[Positive] = None
    max_time: Maybe[Timeout] = None
    max_depth: Count = 1000
    max_pages_per_site: Positive = 1_000_000
    max_hosts_per_site: Positive = 1000
    max_ports_per_host: Positive = 10
    max_query_variants: Positive = 10_000
    max_repeated_segments: Positive = 3
    max_url_length: Annotated[Positive, Field(le=LONGEST_URL)] = 2048


class Fetch(_Section):
    types: Annotated[Many[Annotated[str, AfterValidator(_media_type)]], Field(min_length=1)] = (
        "text/html",
        "application/xhtml+xml",
        "text/plain",
    )
    language: Maybe[Annotated[str, AfterValidator(_languages)]] = "en"
    max_size: Size = 15_000_000
    timeout: Timeout = 60.0
    connect_timeout: Timeout = 10.0
    concurrency: Positive = 4000
    memory: Size = 32_000_000


class Network(_Section):
    allow: Many[Annotated[str, AfterValidator(_network)]] = ()
    dns: Many[Annotated[str, AfterValidator(_name_server)]] = ()
    proxy: Maybe[Annotated[str, AfterValidator(_proxy), PlainSerializer(without_password)]] = None


class Render(_Section):
    mode: Annotated[Literal["off", "auto", "always"], BeforeValidator(_render_mode)] = "off"
    browser: Maybe[File] = None
    viewport: Annotated[str, AfterValidator(_viewport)] = "1280x1024"
    timeout: Timeout = 30.0
    max_files: Positive = 100


class Store(_Section):
    bodies: bool = True
    noindex: bool = False
    warc_size: Size = 1_000_000_000


class Run(_Section):
    profile: Maybe[Annotated[str, _one_of(PROFILES)]] = None
    workers: Annotated[Positive, Field(le=256)] = 1
    cluster: Maybe[Annotated[str, AfterValidator(_cluster)]] = None
    metrics: Maybe[Annotated[str, BeforeValidator(_listener)]] = None


class Site(_Section):
    """One exact host's own. `config/sites.py` reads its keys."""

    delay: Maybe[Duration] = None
    ca_file: Maybe[File] = None
    # These are never stored or shown.
    secrets: InstanceOf[Secrets] = Field(default=Secrets(), exclude=True, repr=False)
    authorities: str | None = Field(default=None, exclude=True, repr=False)  # Read from `ca_file` by a run.


class Settings(_Section):
    agent: Agent = Agent()
    politeness: Politeness = Politeness()
    robots: Robots = Robots()
    scope: Scope = Scope()
    limits: Limits = Limits()
    fetch: Fetch = Fetch()
    network: Network = Network()
    render: Render = Render()
    store: Store = Store()
    run: Run = Run()
    sites: Mapping[str, Site] = {}

    @property
    def secrets(self) -> dict[str, Secrets]:
        """By host, for those that have any."""
        return {host: site.secrets for host, site in self.sites.items() if site.secrets}

    @property
    def secret_variables(self) -> frozenset[str]:
        return frozenset(name for secrets in self.secrets.values() for name in secrets.variables)

    def with_secrets(self, secrets: Mapping[str, Secrets]) -> Settings:
        """With these, and no others."""
        sites = {
            host: self.sites.get(host, Site()).model_copy(update={"secrets": secrets.get(host, Secrets())})
            for host in {**self.sites, **secrets}
        }
        return self.model_copy(update={"sites": sites})

    @property
    def reads_tdmrep(self) -> bool:
        return self.store.bodies if self.robots.tdmrep == "auto" else self.robots.tdmrep

    def flat(self) -> dict[str, Any]:
        """By `section.key`, each value spelt as in a settings file. A host has only the keys that are set."""
        sections = self.model_dump(mode="json")
        for host, site in sections.pop("sites").items():
            sections[f"sites.{host}"] = {key: value for key, value in site.items() if value is not None}
        return {f"{name}.{key}": value for name, section in sections.items() for key, value in section.items()}

    def differences(self, other: Settings) -> dict[str, Any]:
        """A key that only `other` has is None."""
        ours, theirs = self.flat(), other.flat()
        return {key: ours.get(key) for key in ours | theirs if ours.get(key) != theirs.get(key)}


DEFAULTS = Settings()
