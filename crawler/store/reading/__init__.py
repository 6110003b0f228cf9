"""Reading a crawl from outside, in statements short enough to leave a running one alone."""
