"""What a `Context` needs of each outside service. Any object with these members can take its place.

A method raises `RecordFault` when the document is at fault, `ServiceFailure` when the service is, and
`StopStage` when no other document would fare better. Methods are called from several threads at once.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from gr_pipeline.errors import RecordFault, ServiceFailure, StopStage
from gr_pipeline.ledger.record import Download
from gr_pipeline.ledger.remote import Capture, HubFile, Item, Origin, Receiver, RemoteFile
from gr_pipeline.ledger.source import CursorPage, Department, ListedGR, ListingPage

__all__ = ["Captures", "Clock", "Dataset", "Items", "KeepPage", "Listing", "Receiver", "Source"]
__all__ += ["Capture", "Department", "HubFile", "Item", "ListedGR", "ListingPage", "Origin", "RemoteFile"]
__all__ += ["RecordFault", "ServiceFailure", "StopStage"]
KeepPage = Callable[[str, bytes], None]  # takes a label, and a page as it was received


class Clock(Protocol):
    """The time that is written to the ledger. Pauses and time budgets use the real time."""

    def now(self) -> datetime: ...


class Listing(Protocol):
    """One reader's way through a listing."""

    failed_tries: int

    def page(self, number: int) -> ListingPage:
        """That page, or the last one if there are fewer."""


class _FileServer(Protocol):
    @property
    def is_held(self) -> bool:
        """Whether the service has asked us to wait."""

    def fetch(self, url: str, receiver: Receiver) -> Origin:
        """Give `receiver` the whole file that the ledger names by this address."""


class Source(_FileServer, Protocol):
    """The site that publishes the documents."""

    connections: int  # listings that may be read at once
    rows_per_page: int

    def listing(self, department: Department | None, keep: KeepPage, known_total: int) -> Listing:
        """A department's listing, which had `known_total` rows; or with None, the latest of them all."""


@runtime_checkable
class CursorListing(Protocol):
    """A listing whose pages are reached by cursor."""

    @property
    def failed_tries(self) -> int: ...

    def page_at(self, cursor: Any, since: date | None) -> CursorPage:
        """With None, the first page. What is older than `since` is left out."""

    def read_again(self, unread: Mapping[str, Any]) -> CursorPage:
        """The rows of the entries that earlier pages left unread."""


@runtime_checkable
class CursorSource(Protocol):
    """A source whose `listing` gives a `CursorListing`. It knows its departments, and has no front list."""

    departments: list[Department]
    overlap: timedelta | None  # how far daily reads back before its last crawl; None to read everything
    replaces_files: bool

    def start_crawl(self, *, dry_run: bool) -> None: ...

    def may_differ(self, url: str, known: Download) -> bool:
        """Whether the address may now give other bytes than these."""


class Captures(_FileServer, Protocol):
    """The Wayback Machine."""

    def free_slots(self) -> int:
        """How many captures may run at once."""

    def find(self, url: str, sha1_base32: str = "") -> Capture | None:
        """An existing capture of `url`: one with these bytes if there is one, else the newest."""

    def capture(self, url: str, *, fresh: bool = False) -> Capture:
        """Have `url` captured. Unless `fresh`, a capture of the last 30 days may be returned."""

    def scan(self, prefix: str, resume_key: str | None) -> tuple[list[Capture], str | None]:
        """One page of every capture under `prefix`, and the key to the next page."""


class Items(_FileServer, Protocol):
    """archive.org."""

    def item(self, identifier: str) -> Item | None:
        """The item, or None. One that was created moments ago may also give None."""

    def upload(self, identifier: str, name: str, path: Path, metadata: dict[str, Any]) -> None:
        """Queue a file for an item. `metadata` applies only if this creates the item."""

    def set_wayback_url(self, item: Item, url: str) -> None: ...

    def identifiers(self, collection: str) -> Iterator[str]:
        """Every item of a collection. A listing that ends short raises."""


class Dataset(Protocol):
    """The Hugging Face dataset."""

    backend: str  # by which large files are sent
    fallback_reason: str  # why that is not the one that was preferred

    def choose(self, backend: str) -> None:
        """Prepare to commit by auto, xet or lfs."""

    def check_write_access(self) -> None: ...

    def head(self) -> str: ...

    def look_up(self, paths: Sequence[str], revision: str = "main") -> dict[str, HubFile]:
        """Those of `paths` that the dataset holds."""

    def folder(self, path: str, revision: str) -> dict[str, HubFile | None]:
        """What lies directly in a folder; None stands for another folder."""

    def fetch(self, path: str, receiver: Receiver, revision: str = "main") -> Origin: ...

    def commit(self, files: Mapping[str, Path | bytes], message: str, parent: str | None = None) -> str:
        """Add or replace `files`, and return the commit's id. With `parent`, only on top of that commit."""
