"""The catalogue: a static site in which anyone can search the archive. `assets/` holds its scripts."""
