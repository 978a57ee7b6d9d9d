"""A stand-in for the Wayback Machine: Save Page Now, the CDX index and replay."""

from gr_pipeline.sandbox.wayback.captures import Capture
from gr_pipeline.sandbox.wayback.service import Wayback

__all__ = ["Capture", "Wayback"]
