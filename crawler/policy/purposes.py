"""The table of purposes: every reason for which a URL is fetched, and what follows from it.

To add one, give it a row here with a code that has never been used, and have `extract/outlinks.py` give it its
URLs. `model.Purpose` says what each column means.
"""

from crawler.model import Band, Outcome, Parser, Purpose, ScopeRule

ROBOTS = Purpose(
    -4, "robots.txt", ScopeRule.ANY_HOST, Parser.ROBOTS, Band.NEEDED, may_be_page=False, size_cap=1_000_000
)
TDMREP = Purpose(
    -3,
    "TDMRep file",
    ScopeRule.ANY_HOST,
    Parser.TDMREP,
    Band.NEEDED,
    may_be_page=False,
    size_cap=100_000,
    if_absent=Outcome.NO_TDMREP,
)
# A file that the browser asks for, or a certificate that a server left out of its chain.
SUBRESOURCE = Purpose(
    -1, "subresource", ScopeRule.ANY_HOST, Parser.FILE, Band.NEEDED, may_be_page=False, takes_file_delay=True
)
# What a page needs in order to be shown. A link to one leaves it as it is, until it turns out to be a page.
REQUISITE = Purpose(
    -5,
    "requisite",
    ScopeRule.ANY_HOST,
    Parser.REQUISITE,
    Band.REQUISITE,
    may_be_page=False,
    adds_depth=False,
    takes_file_delay=True,
)
# One more than its page may have. It is held, unless another page has room for it.
SURPLUS = Purpose(
    -6,
    "surplus requisite",
    ScopeRule.ANY_HOST,
    Parser.REQUISITE,
    Band.REQUISITE,
    may_be_page=False,
    adds_depth=False,
)
MEDIA = Purpose(
    -2, "media", ScopeRule.ANY_HOST, Parser.MEDIA, Band.PAGE, adds_depth=False, skips_by_extension=True
)
# It takes over from every purpose that is no page, so that a page which is also wanted as a file is read.
LINK = Purpose(
    0,
    "link",
    ScopeRule.IN_SCOPE,
    Parser.PAGE,
    Band.PAGE,
    skips_by_extension=True,
)
# One that robots.txt names, or a feed that a page declares. A site may keep those anywhere.
SITEMAP = Purpose(1, "sitemap", ScopeRule.ANY_HOST, Parser.SITEMAP, Band.SITEMAP, takes_over=(LINK,))
LISTED_SITEMAP = Purpose(
    4, "sitemap in an index", ScopeRule.SAME_HOST_OR_IN_SCOPE, Parser.SITEMAP, Band.SITEMAP, takes_over=(LINK,)
)
GUESSED_SITEMAP = Purpose(
    5,
    "/sitemap.xml",
    ScopeRule.SAME_HOST_OR_IN_SCOPE,
    Parser.SITEMAP,
    Band.SITEMAP,
    takes_over=(LINK,),
    redirects_as=LISTED_SITEMAP,
    if_absent=Outcome.NO_SITEMAP,
)
SEED = Purpose(2, "seed", ScopeRule.JOINS_SCOPE, Parser.PAGE, Band.SEED)
# Written with no scheme, so HTTP and `www.` are tried if HTTPS does not answer.
BARE_SEED = Purpose(3, "bare seed", ScopeRule.JOINS_SCOPE, Parser.PAGE, Band.SEED, redirects_as=SEED)


def is_seed(purpose: Purpose) -> bool:
    return purpose.scope_rule is ScopeRule.JOINS_SCOPE


FILES = tuple(purpose for purpose in Purpose.by_code.values() if not purpose.may_be_page)


def taken_over_by(purpose: Purpose) -> tuple[Purpose, ...]:
    return FILES if purpose is LINK else purpose.takes_over
