"""The gate: which URLs get in, whose turn it is, and what each answer changes."""
