"""What a client and the disk must agree on for a download to be continued."""

from collections.abc import Iterable
from typing import Protocol

from pydantic import BaseModel

LARGEST_PDF = 500_000_000


class Origin(BaseModel):
    url: str = ""
    etag: str | None = None
    last_modified: str | None = None
    length: int | None = None
    held: int = 0

    @property
    def validator(self) -> str | None:
        """What proves to the server that the file has not changed. A weak ETag cannot."""
        return self.etag if self.etag and not self.etag.startswith("W/") else self.last_modified


class Receiver(Protocol):
    def origin(self) -> Origin: ...

    def write(self, origin: Origin, blocks: Iterable[bytes]) -> None: ...

    def discard(self) -> None: ...
