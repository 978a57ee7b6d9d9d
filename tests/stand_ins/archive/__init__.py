"""A stand-in for archive.org: uploads, metadata, search and downloads."""

from tests.stand_ins.archive.items import Item
from tests.stand_ins.archive.service import Archive

__all__ = ["Archive", "Item"]
