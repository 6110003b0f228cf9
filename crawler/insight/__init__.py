"""Reading a crawl, running or not."""
