"""What every source with a JSON API shares. A source's own file needs only the names below."""

from gr_pipeline.errors import RecordFault
from gr_pipeline.ledger.config import Limit
from gr_pipeline.ledger.remote import Item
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
