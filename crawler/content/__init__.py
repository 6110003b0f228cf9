"""What a page says to a reader: its main text, and who wrote it and when. All of it belongs in the sandbox."""
