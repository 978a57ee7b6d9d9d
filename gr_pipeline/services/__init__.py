"""One client for each outside service, with pacing and failure classes in common."""
