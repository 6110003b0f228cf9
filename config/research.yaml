# A corpus from a list of other people's sites, at the default pace. `docker compose up` uses this file.
#   crawl --seeds seeds.txt --config config/research.yaml --contact you@example.org
limits:
  max_pages_per_site: 5000   # A little over two days for each host, all hosts at once.
  max_depth: 10
