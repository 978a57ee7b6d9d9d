"""Keeping custody of the PDFs: what this machine holds, fetching the rest, and proving every copy."""
