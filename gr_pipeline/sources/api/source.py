"""What the author of a source writes: a subclass of `ApiSource` that turns one reply into a `Page`."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, timedelta, tzinfo
from typing import Any, ClassVar, Literal, Protocol
from urllib.parse import urljoin

from gr_pipeline.domain.archive_config import ArchiveConfig, Limit
from gr_pipeline.domain.transfer import LARGEST_PDF

MINUTE, HOUR, DAY = 60, 3600, 86_400
_LONGEST_KEY = 60  # an archive.org identifier may have 100 characters, and its prefix has up to 40


@dataclass(frozen=True)
class Document:
    """One document of a listing. It becomes one row of the ledger."""

    id: str  # the source's own, which must never change
    title: str
    day: date | None
    url: str | None = None  # of its file, if it has one. It must need no key
    file_type: str = ""  # by default the ending of `url`, or the source's only type
    changed: date | None = None  # where the order is by change
    collection_name: str = ""  # where only the listing knows it
    licence: str = ""  # where `licences_differ`: as the source names it


@dataclass(frozen=True)
class Page:
    """The documents of one reply."""

    documents: Sequence[Document]
    cursor: Any = None  # any JSON value that leads to the next page; None on the last
    warning: str = ""


@dataclass(frozen=True)
class Key:
    """Where a source's key is read from, and the header in which it is sent."""

    variable: str
    how_to_get: str
    header: str = "X-Api-Key"
    prefix: str = ""


class Get(Protocol):
    """Asks the API, within its limits, and returns the parsed reply."""

    def __call__(self, address: str, query: Mapping[str, Any] | None = None, /) -> Any:
        """`address` is a path below the API's `url`, or a whole address on its host."""


class ApiSource(ABC):
    """A source declares what it is, and reads one page. Pacing, retries and resuming are done for it."""

    title: ClassVar[str]
    default_url: ClassVar[str] = ""  # without one, `init` needs --url
    default_files_url: ClassVar[str] = ""  # where the files lie, if not on the API's host
    hosts: ClassVar[tuple[str, ...]] = ()  # any further hosts of files

    collections: ClassVar[Mapping[str, str]] = {}  # those that are archived by default, with their names
    collection_pattern: ClassVar[str] = ""  # of any others that may be chosen
    collection_help: ClassVar[str] = ""  # what to give as --collection, if the pattern allows others

    order: ClassVar[Literal["date", "change", "none"]]  # newest first. With "none", daily reads everything
    overlap: ClassVar[timedelta] = timedelta(days=7)  # how far daily reads back before its last crawl
    timezone: ClassVar[tzinfo] = UTC

    interval: ClassVar[float] = 1.0  # seconds between requests
    limits: ClassVar[Sequence[Limit]] = ()  # of the API; they are counted across runs
    key: ClassVar[Key | None] = None
    contact_variable: ClassVar[str] = ""  # holds who we are, for a site that wants it in the User-Agent

    file_types: ClassVar[tuple[str, ...]] = ("pdf",)  # a document of any other type is listed without a file
    largest_file: ClassVar[int] = LARGEST_PDF
    replaces_files: ClassVar[bool] = False  # at the same address; monthly then asks for each conditionally
    licences_differ: ClassVar[bool] = False  # publishing then needs `licences` in archive.toml
    personal_data: ClassVar[str] = ""  # what its files may reveal; publishing then needs express consent

    def __init__(self, config: ArchiveConfig, get: Get, today: date) -> None:
        self.get, self.today = get, today
        self.url, self.files_url = self.addresses(config)

    @abstractmethod
    def page(self, collection: str, since: date | None, cursor: Any) -> Page:
        """The first page, or the one that `cursor` leads to. Nothing from before `since` is needed.

        Index the reply without care: a missing field is reported as an unreadable reply.
        """

    @classmethod
    def addresses(cls, config: ArchiveConfig) -> tuple[str, str]:
        """Of the API and of the files. A mirror of the API is taken to serve the files too."""
        url = config.url or cls.default_url
        usual = cls.default_files_url if url == cls.default_url else ""
        return url, config.files_url or usual or urljoin(url, "/").rstrip("/")

    @staticmethod
    def code(document_id: str) -> str:
        """The ledger's key for an id: safe as a file name, different for each id, and its own code."""
        safe = re.sub(r"[^A-Za-z0-9_-]+", "-", document_id).strip("-_")
        if safe == document_id and 0 < len(safe) <= _LONGEST_KEY:
            return safe
        digest = hashlib.sha256(document_id.encode(errors="backslashreplace")).hexdigest()[:16]
        return f"{safe[: _LONGEST_KEY - len(digest) - 1]}-{digest}".lstrip("-")


def day_of(text: str | None) -> date | None:
    """The day that an ISO date or time begins with. None for anything else, since dates are often blank."""
    try:
        return date.fromisoformat((text or "")[:10])
    except ValueError:
        return None
