"""The gate: which URLs get in, whose turn it is, and what each answer changes.

Only `frontier.Frontier` and the values in `changes` are for use outside. Nothing else writes a host, an origin
or a queue.
"""
