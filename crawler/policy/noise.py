"""Clocks and tokens: text that is new every time, and says nothing."""

import re

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},?\ )?"
_DATE = rf"""{_WEEKDAY} (?: \d{{1,4}}[-./]\d\d?[-./]\d{{1,4}} | \d\d?\ {_MONTH},?\ \d{{4}}
                          | {_MONTH}\ \d\d?(?:st|nd|rd|th)?(?:,?\ \d{{4}})? )"""
_TIME = r"\d\d?:\d\d (?: :\d\d (?:[.,]\d+)? )? (?:\ ?[ap]m\b)?"
_SECONDS = r"\d\d?:\d\d:\d\d (?:[.,]\d+)? (?:\ ?[ap]m\b)?"
_JOINT = r"(?: t | ,?\ (?:at\ )? )"
# "Opens at 9:00" and "closes on 2 May" are content. A clock has seconds, or says what it is.
_NOISE = re.compile(
    rf"""\b(?: {_DATE} {_JOINT} {_SECONDS} (?:\ \d{{4}}\b)? | {_SECONDS} (?: ,?\ {_DATE} )?
             | (?: now | today | time | generated | rendered | served | cached ) (?:\ (?:is|at|on))? :?[ ]
               (?: {_DATE} (?: {_JOINT} {_TIME} )? | {_TIME} )
             | (?: \d+ | an? )\ (?:sec|min|hour|day|week|month)[a-z]{{0,4}}\ ago
             | \d+\.\d+\ ?(?:ms|s|secs?|seconds)\b
             | 1[5-9]\d{{8}} (?:\d{{3}}){{0,3}} (?:\.\d+)? \b
             | [\da-f]{{8}} (?:-[\da-f]{{4}}){{3}} -[\da-f]{{12}}
             | (?=[a-f]{{0,63}}\d) [\da-f]{{16,}} \b | (?=[a-z_]{{0,63}}\d) (?=[\d_]{{0,63}}[a-z]) \w{{20,}} )
         | (?<=[?&;]) (?: \w{{0,20}} (?:token|nonce|csrf|session) \w{{0,20}} | _ | ts? | ver | cb | rnd | sid )
           = [^&\0]* | (?<=\.(?:png|jpg|gif|svg)\?) [^\0]*""",
    re.X | re.A,
)


def without_noise(text: str) -> str:
    """In lower case, and without clocks and tokens."""
    return _NOISE.sub("", text.lower())
