"""A crawl as one page of HTML, of a size that does not follow the size of the crawl."""
