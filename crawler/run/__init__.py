"""Where shards live, and what starts, watches and stops them."""
