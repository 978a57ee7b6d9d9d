"""Where documents come from: one package for each source."""
