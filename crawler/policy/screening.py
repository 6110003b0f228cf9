"""URLs that are in scope but not to be asked for: traps, actions and binary files."""

import re
from collections import Counter

from crawler.config.settings import Settings
from crawler.model import Kind, Outcome, Visit
from crawler.policy import media

_ACT = r"""(?: (?:log|sign)[-_]?(?:in|out|on|off|up) | register | reply | delete | unsubscribe
             | add[-_]?to[-_]?(?:cart|basket|wishlist) )"""
_ACTING_PATH = re.compile(
    rf"""/(?: {_ACT} | wp-login | newreply | (?:cart|basket)/(?:add|remove) )
         (?:\.(?:php|aspx?|jsp|cgi|do))? /? $
       | /(?: delete | reply | add[-_]?to[-_]?cart | (?:cart|basket)/(?:add|remove) ) /\d+ /? $
       | /unsubscribe/ [^/]*\d""",
    re.I | re.X,
)
_ACTING_QUERY = re.compile(
    rf"""(?:^|&) (?: (?:action|act|do|cmd|op|mode|task) = (?:{_ACT}|remove|buy_now) (?:&|$)
                   | (?: add[-_]?to[-_]?(?:cart|basket|wishlist) | remove_item | replytocom
                       | log[-_]?out | delete | unsubscribe ) (?:[=&]|$) )""",
    re.I | re.X,
)
_WIKI_ACTION = re.compile(r"Special(?::|%3A)(?:UserLog(?:in|out)|CreateAccount)")
# Under these folders, "login" or "delete" is a subject, not a deed.
_ABOUT = re.compile(
    r"""/(?: wiki | docs? | documentation | reference | manual | guides? | tutorials? | how-?to | help | faq
           | glossary | dictionary | definitions? | commands? | tags? | category | topics? | blog | news
           | articles? ) /(?!.*/\d+/)(?!\d+/)(?!.*\.php)""",
    re.I | re.X,
)


def acts(target: str) -> bool:
    """Would following this link do something, rather than show something?"""
    path, _, query = target.partition("?")
    if (query and _ACTING_QUERY.search(query)) or ("Special" in target and _WIKI_ACTION.search(target)):
        return True
    return bool(_ACTING_PATH.search(path)) and not _ABOUT.search(path)


def repeats(target: str) -> int:
    """How often the commonest name occurs in the path. Numbers repeat honestly: /1/1/1/1."""
    names = [name for name in target.partition("?")[0].split("/") if len(name) > 0 and not name.isdigit()]
    return max(Counter(names).values(), default=0)


def screen(visit: Visit, settings: Settings) -> Outcome | None:
    """Why this URL is not to be requested, if the URL alone gives a reason."""
    limits = settings.limits
    target = visit.target
    if len(visit.origin) + len(target) > limits.max_url_length:
        return Outcome.LENGTH_LIMIT
    if visit.kind >= Kind.SEED and visit.hops == 0:
        return None  # The operator asked for this very URL.
    if visit.kind == Kind.MEDIA and not settings.scope.media:
        return Outcome.OUT_OF_SCOPE
    if visit.kind in (Kind.LINK, Kind.MEDIA) and not media.worth_asking(target, settings.fetch.types):
        return Outcome.SKIPPED_TYPE
    if settings.scope.skip_actions and acts(target):
        return Outcome.SKIPPED_ACTION
    if visit.depth > limits.max_depth:
        return Outcome.DEPTH_LIMIT
    if target.count("/") > limits.max_repeated_segments < repeats(target):
        return Outcome.SEGMENT_LIMIT
    return None
