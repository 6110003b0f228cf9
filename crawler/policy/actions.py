"""Links that do something, such as logging out, rather than show something."""

import re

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
