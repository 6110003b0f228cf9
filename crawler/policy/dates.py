"""Dates as sitemaps and feeds write them."""

from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


def moment(text: str | None) -> float | None:
    """From ISO 8601 or RFC 822. With no zone, it is taken for UTC."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime) if text else ():
        with suppress(ValueError, OverflowError):
            found = parse(text or "")
            return found.replace(tzinfo=found.tzinfo or UTC).timestamp()
    return None
