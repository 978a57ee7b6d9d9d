"""A capture in the Wayback Machine, and the ledger's description of it."""

import re
from dataclasses import dataclass

from gr_pipeline.domain.record import Wayback

TIMESTAMP = re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})([0-9]{2})([0-9]{2})([0-9]{2})")


@dataclass(frozen=True, slots=True)
class Capture:
    """One capture of an address, as Wayback's index lists it."""

    timestamp: str
    original: str
    mimetype: str = ""
    status: str = ""
    digest: str = ""
    length: int | None = None  # of Wayback's compressed record, not of the PDF

    @property
    def is_pdf(self) -> bool:
        return self.status == "200" and self.mimetype == "application/pdf"

    def for_ledger(self, wayback_url: str) -> Wayback:
        return Wayback(
            url=f"{wayback_url}/web/{self.timestamp}/{self.original}",
            content_url=f"{wayback_url}/web/{self.timestamp}id_/{self.original}",
            archive_time=TIMESTAMP.sub(r"\1-\2-\3 \4:\5:\6", self.timestamp),
            archive_sha1=self.digest,
            archive_length=self.length,
            archive_mimetype=self.mimetype,
            archive_status_code=self.status,
        )
