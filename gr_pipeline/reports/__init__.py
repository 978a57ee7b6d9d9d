"""Descriptions of the archive that several commands share: its status, and links to its copies."""
