"""What the services say of their files, and how a download is received."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel

from gr_pipeline.ledger.paths import Fingerprint, recorded_sha1
from gr_pipeline.ledger.record import Download, Wayback
from gr_pipeline.ledger.source import Source

LARGEST_PDF = Source.largest_file
NO_ROOM = "no_room"  # the failure of a file that does not fit on this machine

PATHS_PER_REQUEST = 500  # that the Hub looks up
TIMESTAMP = re.compile(r"([0-9]{4})([0-9]{2})([0-9]{2})([0-9]{2})([0-9]{2})([0-9]{2})")


@dataclass(frozen=True)
class HubFile:
    """A file as the dataset lists it."""

    size: int
    sha256: str | None  # the Hub gives none for a small file that is stored inline
    git_id: str = ""  # which only this can verify


class Origin(BaseModel):
    """The remote file that a download comes from, and how much of it is `held`."""

    url: str = ""
    etag: str | None = None
    last_modified: str | None = None
    length: int | None = None
    held: int = 0
    sent_sha1: str | None = None  # base32 SHA-1 of the body before decoding, if it came compressed

    @property
    def validator(self) -> str | None:
        """What proves to the server that the file has not changed. A weak ETag cannot."""
        if self.etag and not self.etag.startswith("W/"):
            return self.etag
        return self.last_modified


class Receiver(Protocol):
    """Takes a download's bytes, and keeps them if it is cut so that it can be continued.

    One that takes more bytes than a PDF may have says how many in `largest`.
    """

    def origin(self) -> Origin: ...

    def write(self, origin: Origin, blocks: Iterable[bytes]) -> None: ...

    def discard(self) -> None: ...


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


@dataclass(frozen=True)
class RemoteFile:
    """A file in an item."""

    name: str
    md5: str | None  # both hashes are missing while archive.org takes the file in
    sha1: str | None
    original: bool = True  # not derived by archive.org


@dataclass(frozen=True)
class Item:
    """An archive.org item, as its metadata describes it."""

    identifier: str
    metadata: dict[str, Any]
    files: tuple[RemoteFile, ...]
    pending: bool = False  # tasks are queued, so the list of files may be stale
    stuck: bool = False

    @property
    def wayback_url(self) -> str:
        value = self.metadata.get("wayback_url") or ""
        return str(value[0] if isinstance(value, list) else value)

    @property
    def pdfs(self) -> list[RemoteFile]:
        """Those that were uploaded, and have not been replaced."""
        uploaded = (file for file in self.files if file.original and not file.name.startswith("history/"))
        return [file for file in uploaded if file.name.lower().endswith(".pdf")]

    def file(self, name: str) -> RemoteFile | None:
        return next((file for file in self.files if file.name == name), None)

    def holding(self, pdf: Download | Fingerprint) -> RemoteFile | None:
        """The file that has these bytes, under whatever name."""
        sha1: str | None
        if isinstance(pdf, Fingerprint):
            sha1, md5 = pdf.sha1, pdf.md5
        else:
            sha1, md5 = recorded_sha1(pdf), None
        matches = (file for file in self.files if (sha1 and file.sha1 == sha1) or (md5 and file.md5 == md5))
        return next((file for file in matches if not file.name.startswith("history/")), None)
