"""A stand-in for archive.org: uploads, metadata, search and downloads."""

from gr_pipeline.sandbox.archive.items import Item
from gr_pipeline.sandbox.archive.service import Archive

__all__ = ["Archive", "Item"]
