"""Taking over an archive that exists already."""
