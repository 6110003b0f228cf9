"""All that knows Ray: the nodes of a cluster, the actor that runs a shard, and the driver's handle on it."""
