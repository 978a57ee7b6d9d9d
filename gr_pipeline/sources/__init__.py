"""The governments whose documents are archived."""
