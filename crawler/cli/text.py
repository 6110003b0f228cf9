"""Words for the terminal."""

import re
from contextlib import suppress

import click

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """Text from the web or from a file must not be able to drive the terminal."""
    return _CONTROL.sub("\ufffd", text)


def clip(text: str, width: int = 100) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 1] + "…"


def log(message: str) -> None:
    """A terminal that has gone away is no reason to stop a crawl."""
    with suppress(OSError):
        click.echo(safe(message), err=True)


def when(stamp: str) -> str:
    return stamp[:19].replace("T", " ") + " UTC"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
