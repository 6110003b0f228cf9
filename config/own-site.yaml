# Archive a site that you run, documents included. Never use these delays on anyone else's.
#   crawl https://your.site/ --config config/own-site.yaml
politeness:
  default_delay: 0.1s
  min_delay: 0.1s
fetch:
  types: [text/html, application/xhtml+xml, text/plain, application/pdf]
store:
  noindex: true
