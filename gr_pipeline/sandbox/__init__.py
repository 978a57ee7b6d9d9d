"""Loopback stand-ins for the GR portal, the Wayback Machine, archive.org and Hugging Face.

They answer only what the demo asks, check nothing, and never contact the real services.
The strict stand-ins that the tests use are in `tests/stand_ins`.
"""
