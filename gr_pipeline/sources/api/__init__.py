"""What every source with a JSON API shares. A source's own file needs only the names below."""

from gr_pipeline.domain.archive_config import Limit
from gr_pipeline.domain.errors import RecordFault
from gr_pipeline.domain.item import Item
from gr_pipeline.sources.api.source import DAY, HOUR, MINUTE, ApiSource, Document, Key, Page, day_of

__all__ = [
    "DAY",
    "HOUR",
    "MINUTE",
    "ApiSource",
    "Document",
    "Item",
    "Key",
    "Limit",
    "Page",
    "RecordFault",
    "day_of",
]
