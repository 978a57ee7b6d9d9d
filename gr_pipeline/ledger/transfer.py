"""What clients and the disk tell each other about files."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel

from gr_pipeline.ledger.source import Source

LARGEST_PDF = Source.largest_file
NO_ROOM = "no_room"  # the failure of a file that does not fit on this machine

PATHS_PER_REQUEST = 500  # that the Hub looks up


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
