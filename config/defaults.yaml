# Every setting, at its default. Copy only the lines that you change, and pass the file with --config.
# Durations: 40, 0.5s, 10m, 8h, 7d. Sizes: 500kB, 15MB, 1GB. Counts: 500, 10,000, 2M.

agent:
  contact: none             # A URL or e-mail address for site owners, sent in the User-Agent. Scope web needs it.
  token: none               # Your own name, put before AmbleBot, so that robots.txt can address you alone.
  variant: none             # image, video, news, archive or inspection: crawl as AmbleBot-Image, and so on.
  device: none              # desktop or smartphone, to say so in the User-Agent, and to render as one.
  about: none               # Who you are and why you crawl, for the page that `crawl identity` writes.
  domain: none              # The domain that your addresses' reverse DNS names are in: crawl.example.org.
  addresses: []             # The addresses or ranges that you crawl from, as sites see them: [192.0.2.16/29].

politeness:
  default_delay: 40s        # Between requests to a host that states no Crawl-delay.
  min_delay: 1s             # No gap is shorter. Gaps under 1s apply only to the seeds' sites and network.allow.
  file_delay: none          # A shorter gap before a requisite or a browser's file, where no Crawl-delay is stated.
  ip_delay: none            # Between requests to one address. With none: 1s, or min_delay if that is less.
  popular_delay: none       # Scope web: large, much-linked sites slide from default_delay down to this.
  exclusions: none          # A file of sites to leave alone or to slow, beside the crawl folder's own.

robots:
  matching: longest         # With "first", the first rule that matches a URL must allow it too.
  tdmrep: auto              # Read /.well-known/tdmrep.json for its reservations: true, false, or where bodies are kept.

scope:
  mode: site                # prefix, host, site or web.
  include: []               # If there are any, a link must match one. Patterns match anywhere in the URL;
  exclude: []               # * is anything and $ the end: ["/tag/", "*.php?print=*", "/feed$"].
  skip_actions: true        # Skip links that log in or out, register, reply, delete, unsubscribe or buy.
  order: yield              # Within a host, the most promising URL goes first. breadth goes by links from the seed.
  skip_low_yield: true      # Hold the URLs of a template that has shown beyond doubt that it gives nothing.
  focus: []                 # Links go first if their anchor, URL or page has one of these words: [oak, forest fire].
  media: false              # Fetch the images and videos in pages and sitemaps, from any host, if fetch.types has them.
  requisites: false         # Fetch what a page needs in order to be shown, from any host: styles, images, fonts, scripts.
  news: false               # Follow feeds, and fetch what they and news sitemaps list first, from the newest.

limits:                     # A URL over a limit is held. Raising the limit frees it.
  max_pages: none           # Over the crawl's whole life.
  max_time: none            # For each run.
  max_depth: 1000           # Links from a seed.
  max_pages_per_site: 1M
  max_hosts_per_site: 1000
  max_ports_per_host: 10
  max_query_variants: 10,000  # For one path.
  max_repeated_segments: 3  # Times that one name may occur in a path.
  max_url_length: 2048      # 8000 at most.

fetch:
  types: [text/html, application/xhtml+xml, text/plain]   # image/* and */* work too.
  language: en              # Accept-Language, without which some sites fail: fi, "de, en;q=0.5", or none.
  max_size: 15MB            # On the wire and after inflating. What came is kept, and marked truncated.
  timeout: 60s              # For a whole request.
  connect_timeout: 10s
  concurrency: 4000         # Requests in flight in each worker, as far as the open-file limit allows.
  memory: 32MB              # For bodies in flight. Past it they spill to the crawl folder.

network:
  allow: []                 # Non-public addresses that may be crawled: [10.2.0.0/16].
  dns: []                   # Name servers, instead of the system's: [10.2.0.53, "127.0.0.1:5353"].
  proxy: none               # An HTTP proxy: http://user:password@proxy.example.org:3128. The password is not stored.

render:
  mode: "off"               # auto renders the pages that appear to need their scripts; always renders all HTML.
  browser: none             # The path of Chromium or Chrome. With none, it is looked for on PATH.
  viewport: 1280x1024       # The window, in CSS pixels.
  timeout: 30s              # For one load of a page in the browser.
  max_files: 100            # Scripts, stylesheets and data that one page may ask for.

store:
  bodies: true              # With false, only links, metadata and robots.txt are kept.
  noindex: false            # Keep the bodies of noindex pages too.
  warc_size: 1GB            # A new archive file is begun past this size.

run:
  profile: none             # desktop, smartphone, image, video, news, corpus, archive or irlbot: other defaults.
  workers: 1                # Processes. One for each core, once a single one is busy.
  cluster: none             # The HOST:PORT of a Ray cluster's head, to run the workers on its nodes.
  metrics: none             # PORT or HOST:PORT, to serve /metrics and /health. On loopback unless a host is given.

sites:                      # One exact host's own settings. "${NAME}" comes from the environment.
  # staging.example.org:
  #   delay: 0.5s           # As --delay, for this host alone. A longer Crawl-delay still holds.
  #   ca_file: office.pem   # The certificates to trust for this host, in place of the system's.
  #   login: "me:${PASS}"   # Basic authentication. Like the headers it is never stored, so each run needs it.
  #   headers:
  #     Cookie: "${COOKIE}"
