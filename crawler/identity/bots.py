"""The crawlers that we know: the names that they go by, and what proves each."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from crawler.config.settings import BOT, Agent, Domain, Many
from crawler.errors import UsageError
from crawler.extract import files
from crawler.identity import ranges
from crawler.identity.published import is_url
from crawler.policy.domains import is_within

_BUILT_IN = str(Path(__file__).with_name("bots.yaml"))
Text = Annotated[str, Field(min_length=1)]


class Bot(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    name: Text
    tokens: Many[Text] = ()  # The words by which a User-Agent claims to be it. With none, its name.
    domains: Many[Domain] = ()
    ranges: Many[Annotated[str, AfterValidator(lambda text: str(ranges.network(text)))]] = ()
    published: Many[Text] = ()  # Files or URLs that list more ranges.

    @property
    def words(self) -> list[str]:
        return [word.lower() for word in self.tokens or (self.name,)]

    def owns(self, host: str) -> bool:
        return any(is_within(host, domain) for domain in self.domains)


def ours(agent: Agent) -> Bot:
    """With a token, a plain AmbleBot is some other operator's, and no impostor of ours."""
    name = f"{agent.token or ''} {BOT}"
    return Bot(name=name, domains=(agent.domain,) if agent.domain else (), ranges=agent.addresses)


def known(agent: Agent, extra: Iterable[str] = ()) -> list[Bot]:
    """An entry in one of the `extra` files replaces an earlier one of the same name."""
    bots = [*_read(_BUILT_IN), ours(agent), *(bot for name in extra for bot in _read(name))]
    return list({bot.name.lower(): bot for bot in bots}.values())


def _read(name: str) -> Iterator[Bot]:
    try:  # Every scalar stays text: YAML 1.1 would take some IPv6 addresses for numbers.
        entries = yaml.load(files.read(name).expandtabs(2), yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{name}: not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
        raise UsageError(f"{name}: expected each bot's name, with its domains, ranges or published below it")
    for title, entry in entries.items():
        try:
            bot = Bot.model_validate(entry | {"name": title})
        except ValidationError as error:
            problem = error.errors()[0]
            why = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                why = "expected tokens, domains, ranges or published"
            raise UsageError(f"{name}: {title}: {problem['loc'][0]}: {why}") from None
        beside = (each if is_url(each) else str(Path(name).parent / each) for each in bot.published)
        yield bot.model_copy(update={"published": tuple(beside)})


def select(bots: list[Bot], name: str, published: tuple[str, ...] = ()) -> Bot:
    """The bot with this name or token. Given `published` ranges, they alone prove it, and it may be new."""
    wanted = name.strip().lower()
    exact = (bot for bot in bots if wanted in (bot.name.lower(), *bot.words))
    partly = (bot for bot in bots if wanted in bot.name.lower().split())
    bot = next(exact, None) or next(partly, None)
    if published and wanted:
        return Bot(name=bot.name if bot else name, tokens=bot.tokens if bot else (), published=published)
    if bot is None:
        raise UsageError(
            f"unknown bot {name!r}: expected one of {', '.join(bot.name for bot in bots)}; "
            "for another, give --ranges or --bots"
        )
    return bot


class Claims:
    """Holds the known crawlers, and finds the one that a User-Agent claims to be."""

    def __init__(self, bots: Iterable[Bot]) -> None:
        self._bots = {word: bot for bot in bots for word in bot.words}
        words = "|".join(map(re.escape, sorted(self._bots, key=len, reverse=True)))
        self._word = re.compile(rf"\b(?:{words})(?![a-z])")

    def made_by(self, user_agent: str) -> Bot | None:
        """The first bot that it names. `Googlebot-Image` names Googlebot, and `Slurpee` does not name Slurp."""
        found = self._word.search(user_agent.lower())
        return self._bots[found[0]] if found else None
