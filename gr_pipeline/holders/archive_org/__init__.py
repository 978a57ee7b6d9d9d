"""archive.org."""
