# Follow links across the web for a week, and keep the links but not the pages.
#   crawl --seeds seeds.txt --config config/web-map.yaml --contact you@example.org
scope:
  mode: web
limits:
  max_time: 7d
store:
  bodies: false
