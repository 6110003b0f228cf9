"""The loop that joins frontier, network, parsers and store for one range of domains."""
