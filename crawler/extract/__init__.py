"""Bytes to meaning: seeds, pages and sitemaps."""
