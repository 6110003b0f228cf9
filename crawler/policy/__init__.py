"""Decisions. Values go in and a decision comes out: no I/O, and the time is an argument."""
