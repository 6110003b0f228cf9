"""A browser with no network. It is handed each file, and knows nothing of where that came from."""
