"""The Wayback Machine."""
