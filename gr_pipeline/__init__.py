"""Finds, records and preserves every Government Resolution of Maharashtra."""
