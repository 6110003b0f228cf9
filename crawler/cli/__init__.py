"""The `crawl` command: arguments, progress and exit codes."""
