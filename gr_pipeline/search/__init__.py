"""The analyser, the index and queries. The scripts in `catalogue/assets/search/` answer queries alike."""
