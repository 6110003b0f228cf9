# What feeds and news sitemaps list, newest first, and then the rest.
agent:
  variant: news
scope:
  news: true
  order: breadth
