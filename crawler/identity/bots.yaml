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
  # Its IPv6 addresses have no reverse DNS. The present list is https://index.commoncrawl.org/ccbot.json.
  ranges: ["2600:1f28:365:80b0::/60", 18.97.9.168/29, 18.97.14.80/29, 18.97.14.88/30, 98.85.178.216/32, 3.41.188.32/29]
IRLbot:
  ranges: [128.194.0.0/16]
