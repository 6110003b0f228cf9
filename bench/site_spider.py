"""Scrapy, following every link on one site: breadth first, one request at a time, obeying robots.txt."""

import re
import sys

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor

SEED = sys.argv[1]


class Whole(scrapy.Spider):
    name = "whole"
    start_urls = (SEED,)
    links = LinkExtractor(allow=f"^{re.escape(SEED)}")

    def parse(self, response):
        if isinstance(response, HtmlResponse):
            yield from response.follow_all(self.links.extract_links(response))


process = CrawlerProcess(
    {
        "ROBOTSTXT_OBEY": True,
        "CONCURRENT_REQUESTS": 1,
        "DOWNLOAD_DELAY": 0,
        "DEPTH_PRIORITY": 1,
        "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
        "LOG_LEVEL": "INFO",
        "TELNETCONSOLE_ENABLED": False,
    }
)
process.crawl(Whole)
process.start()
