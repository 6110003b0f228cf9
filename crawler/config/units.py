"""Durations, sizes and counts, read and written as people type them."""

import re

from crawler.clock import DAY, HOUR, MINUTE

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?"
_QUANTITY = re.compile(rf"({_NUMBER})\s*([a-z]*)\s*", re.ASCII)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[,_ ]\d{3})+")

_SECONDS = {
    name: seconds
    for names, seconds in {
        "ms": 0.001,
        " s sec secs second seconds": 1.0,
        "m min mins minute minutes": MINUTE,
        "h hr hrs hour hours": HOUR,
        "d day days": DAY,
        "w week weeks": 7 * DAY,
    }.items()
    for name in names.split(" ")
}
_COUNTS = {"": 1.0, "k": 1e3, "m": 1e6}
_BYTES = _COUNTS | {
    "b": 1,
    "g": 1e9,
    "kb": 1e3,
    "mb": 1e6,
    "gb": 1e9,
    "kib": 2**10,
    "mib": 2**20,
    "gib": 2**30,
}


def _quantity(value: object, units: dict[str, float], expected: str) -> float:
    text = str(value).strip().lower()
    parts = _QUANTITY.findall(text) if len(text) < 50 and not _QUANTITY.sub("", text) else []
    # Several parts ("1h30m") add up only if each has its unit: "1 30" could mean anything.
    if not parts or any(unit not in units or (len(parts) > 1 and not unit) for _, unit in parts):
        raise ValueError(f"expected {expected}")
    total: float = sum(float(number) * units[unit] for number, unit in parts)
    if total > 1e15:
        raise ValueError("that is too large")
    return total


def parse_duration(value: object) -> float:
    return _quantity(value, _SECONDS, "a duration such as 40, 0.5s, 10m or 7d")


def parse_size(value: object) -> int:
    return round(_quantity(value, _BYTES, "a size such as 500kB, 15MB or 1GB"))


def parse_count(value: object) -> int:
    if isinstance(value, str) and _THOUSANDS.fullmatch(value.strip()):
        value = re.sub(r"\D", "", value)
    expected = "a whole number such as 500, 10,000 or 2M"
    count = _quantity(value, _COUNTS, expected)
    # "1.000" is a thousand in half the world.
    if count != int(count) or re.fullmatch(r"\d+\.\d{3}", str(value).strip()):
        raise ValueError(f"expected {expected}")
    return int(count)


def show_duration(seconds: float) -> str:
    """Rounded, for reading."""
    for unit, size in (("days", DAY), ("h", HOUR), ("min", MINUTE)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


def show_rate(per_second: float, things: str) -> str:
    """Rounded, for reading."""
    if per_second >= 10:
        return f"{per_second:,.0f} {things} a second"
    if per_second * MINUTE >= 10:
        return f"{per_second * MINUTE:.0f} {things} a minute"
    return f"{per_second * HOUR:.0f} {things} an hour"


def show_size(size: float) -> str:
    """Rounded, for reading."""
    for unit, factor in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= factor:
            return f"{size / factor:.1f} {unit}"
    return f"{size:.0f} B"


def spell_duration(seconds: float) -> str:
    """Exact, as a setting's value."""
    for unit, size in (("d", DAY), ("h", HOUR), ("m", MINUTE)):
        if seconds > MINUTE and seconds % size == 0:
            return f"{seconds / size:.15g}{unit}"
    return f"{seconds:.15g}s"


def spell_size(size: int) -> str:
    """Exact, as a setting's value."""
    for unit, factor in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size and size % factor == 0:
            return f"{size // factor}{unit}"
    return f"{size}B"
