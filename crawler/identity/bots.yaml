# The crawlers that `crawl verify` knows. A file given with --bots has the same form: see docs/politeness.md.

Googlebot:
  domains: [googlebot.com]
Bingbot:
  tokens: [bingbot, msnbot]
  domains: [search.msn.com]
Slurp:
  domains: [crawl.yahoo.net]
Amazonbot:
  domains: [crawl.amazonbot.amazon]
Applebot:
  domains: [applebot.apple.com]
CCBot:
  domains: [crawl.commoncrawl.org]
IRLbot:
  ranges: [128.194.0.0/16]
