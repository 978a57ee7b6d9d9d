"""A stand-in for the Wayback Machine: Save Page Now, the CDX index and replay."""

from tests.stand_ins.wayback.captures import Capture
from tests.stand_ins.wayback.service import Wayback

__all__ = ["Capture", "Wayback"]
