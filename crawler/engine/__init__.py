"""Running one shard: serving the frontier's leases, committing, and exchanging messages with other shards."""
