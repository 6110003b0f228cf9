"""Amble, a polite asynchronous web crawler."""

__version__ = "0.1.0"
