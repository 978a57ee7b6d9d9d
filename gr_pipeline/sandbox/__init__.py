"""Loopback stand-ins for the GR portal, the Wayback Machine, archive.org and Hugging Face.

They do as much as the demo asks of them, and never contact the real services.
`tests/stand_ins` extends them with the other routes, limits and faults.
"""
