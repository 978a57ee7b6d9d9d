"""The catalogue: a static website of the archive."""
