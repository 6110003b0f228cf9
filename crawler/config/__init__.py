"""Settings: what there are, how people spell them, and which source wins."""
