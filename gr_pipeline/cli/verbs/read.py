"""Commands for readers of the archive."""
