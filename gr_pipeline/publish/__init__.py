"""Publishing to git and to the dataset, and restoring from it."""
