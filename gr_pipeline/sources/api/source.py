"""What the author of a source writes: a subclass of `ApiSource` that turns one reply into a `Page`."""

import hashlib
import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from html import escape
from typing import Any, ClassVar, Literal, Protocol
from urllib.parse import urljoin

from gr_pipeline.errors import UsageError
from gr_pipeline.ledger.config import ArchiveConfig, Limit
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.remote import Item
from gr_pipeline.ledger.source import ArchiveNames, Department, ListedGR, Source
from gr_pipeline.ports import CursorSource
from gr_pipeline.sources import Surroundings, xml_safe

MINUTE, HOUR, DAY = 60, 3600, 86_400
_LONGEST_KEY = 60  # with a prefix of up to 40, it fits an archive.org identifier
_FURTHER_FILE = re.compile(r"(.+)(\.p[0-9a-f]{6})")  # its key: the document's, and a part
_WORDS = {"GR": "document", "GRs": "documents", "portal": "source", "Department": "Collection"}


@dataclass(frozen=True)
class Document:
    """One document of a listing. Each of its files becomes one row of the ledger."""

    id: str  # the source's own, which must never change
    title: str
    day: date | None
    url: str | None = None  # of its file, if it has one. It must need no key
    file_type: str = ""  # by default the ending of `url`, or the source's only type
    changed: date | None = None  # where the order is by change
    collection_name: str = ""  # where only the listing knows it
    licence: str = ""  # where `licences_differ`: as the source names it
    other_urls: Sequence[str] = ()  # of its further files
    other_day: date | None = None  # by which it is filed if it has no `day`; by default, `changed`
    department: str = ""  # where `has_departments`: the name of its own
    item: str = ""  # the identifier of the archive.org item that it has already


@dataclass(frozen=True)
class Page:
    """The documents of one reply."""

    documents: Sequence[Document]
    cursor: Any = None  # any JSON value that leads to the next page; None on the last
    warning: str = ""
    entries: Mapping[str, Any] = field(default_factory=dict)  # by name, JSON values for `details` to read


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


def _not_connected(address: str, _query: Mapping[str, Any] | None = None, /) -> Any:
    raise UsageError(f"The source asks for {address} outside a crawl. Call `get` only to read a listing.")


class ApiSource(Source):
    """A source declares what it is, and reads one page. Pacing, retries and resuming are done for it."""

    title: ClassVar[str]
    default_url: ClassVar[str] = ""  # without one, `init` needs --url
    default_files_url: ClassVar[str] = ""  # where the files lie, if not on the API's host
    hosts: ClassVar[tuple[str, ...]] = ()  # any further hosts of files

    collections: ClassVar[Mapping[str, str]] = {}  # those that are archived by default, with their names
    collection_pattern: ClassVar[str] = ""  # of any others that may be chosen
    collection_help: ClassVar[str] = ""  # what to give as --collection, if the pattern allows others

    order: ClassVar[Literal["date", "change", "none"]]  # newest first. With "none", daily reads everything
    filters_by_date: ClassVar[bool] = False  # the server applies `since`, so all that it lists is taken
    overlap: ClassVar[timedelta] = timedelta(days=7)  # how far daily reads back before its last crawl

    interval: ClassVar[float] = 1.0  # seconds between requests
    limits: ClassVar[Sequence[Limit]] = ()  # of the API; they are counted across runs
    key: ClassVar[Key | None] = None
    contact_variable: ClassVar[str] = ""  # holds who we are, for a site that wants it in the User-Agent

    ignored_query: ClassVar[tuple[str, ...]] = ()  # parameters, such as a token, that name no other file
    replaces_files: ClassVar[bool] = False  # at the same address; monthly then asks for each conditionally
    licences_differ: ClassVar[bool] = False  # publishing then needs `licences` in archive.toml
    personal_data: ClassVar[str] = ""  # what its files may reveal; publishing then needs express consent

    matches_items = True
    config: ArchiveConfig

    def __init__(
        self, config: ArchiveConfig | None = None, get: Get = _not_connected, today: date = date.min
    ) -> None:
        """Each listing is read by an instance of its own, which is given `get` and `today`."""
        super().__init__(config or ArchiveConfig.model_construct(source=""))
        self.get, self.today = get, today
        self.url = self.config.url or self.default_url
        self.files_url = self.config.files_url or self._usual_files_url()
        self.item_prefix = self.config.publish.item_prefix
        self.item_collection = self.config.publish.item_collection
        self.names = _names(self.title, self.config.publish.credit or self.title, self.url)

    @abstractmethod
    def page(self, collection: str, since: date | None, cursor: Any) -> Page:
        """The first page, or the one that `cursor` leads to. Nothing from before `since` is needed.

        Index the reply without care: a missing field is reported as an unreadable reply.
        """

    def details(self, _entry: Any, /) -> Iterable[Document]:
        """The documents of one of a page's `entries`, for which the API must be asked again."""
        raise UsageError(f"{self.title} gives `entries`, and has no method `details`. Mend its package.")

    def id_of_item(self, item: Item, /) -> str | None:
        """By default, only the items that this program made under another prefix are recognised."""
        if item.metadata.get("subject") != self.title:
            return None
        return item.metadata.get("unique_code")

    @staticmethod
    def code(document_id: str) -> str:
        """The ledger's key for an id: safe as a file name, different for each id, and its own code."""
        safe = re.sub(r"[^A-Za-z0-9_-]+", "-", document_id).strip("-_")
        if safe == document_id and 0 < len(safe) <= _LONGEST_KEY:
            return safe
        digest = hashlib.sha256(document_id.encode(errors="backslashreplace")).hexdigest()[:16]
        return f"{safe[: _LONGEST_KEY - len(digest) - 1]}-{digest}".lstrip("-")

    def connect(self, context: Surroundings) -> CursorSource:
        from gr_pipeline.sources.api.client import ApiClient  # httpx is slow to import

        return ApiClient(self, context)

    def check_config(self, config: ArchiveConfig) -> None:
        if not self.url:
            raise UsageError(
                f"{config.source} needs the address of a site: give --url, or `url` in archive.toml."
            )
        if self.licences_differ and config.publish.to and not config.licences:
            raise UsageError(
                f"Each file of {config.source} has its own licence, or none, so publishing needs `licences`: "
                "the ones that let you republish. Set it, and run monthly so that every row has its licence."
            )
        if self.personal_data and config.publish.to and not config.publish.including_personal_data:
            raise UsageError(
                f"{self.personal_data}, and a published copy is permanent. Empty `to`, or, if you mean to "
                "publish such files, add `including_personal_data = true` below [publish]."
            )
        if config.licences and not self.licences_differ:
            raise UsageError(f"{config.source} states no licence for each file. Remove `licences`.")
        if not self.chosen_collections():
            raise UsageError(f"{config.source} needs at least one collection. {self._how_to_choose()}")

    def chosen_collections(self) -> list[Department]:
        """The archive's collections, each of which takes a department's place."""
        chosen = {}
        for value in map(self._collection_typed_as, self.config.collections or self.collections):
            code = _collection_code(value)
            chosen[code] = Department(value, code, self.collections.get(value, value))
        return list(chosen.values())

    def base_key(self, code: str, _url: str, /) -> str:
        return self.code(code)

    def stored_base(self, key: str, /) -> str:
        return self._split(key)[0]

    def normal_key(self, key: str, /) -> str:
        return "".join(self._split(key))

    def identify(self, listed: ListedGR, relatives: Sequence[GRInfo], /) -> GRInfo | str:
        key = self.code(listed.code) + listed.part
        return next((record for record in relatives if record.key == key), key)

    def address_of(self, url: str, /) -> str:
        if not self.ignored_query:
            return url
        path, _, query = url.partition("?")
        kept = [it for it in query.split("&") if it.partition("=")[0] not in self.ignored_query]
        return f"{path}?{'&'.join(kept)}".removesuffix("?")

    def part_at(self, url: str) -> str:
        """The suffix that a further file's key has after its document's."""
        return ".p" + hashlib.sha256(self.capture_key(url).encode()).hexdigest()[:6]

    def department_code(self, stored_code: str, _stored_name: str, /) -> str:
        return _collection_code(stored_code)

    def department_name(self, code: str, stored_name: str, /) -> str:
        declared = {_collection_code(value): name for value, name in self.collections.items()}
        return declared.get(code) or stored_name or code

    def chosen_department(self, typed: str, /) -> str:
        if not self.config.source:  # no archive has chosen its collections
            return _collection_code(typed)
        collections = self.chosen_collections()
        for collection in collections:
            if _collection_code(typed) in (collection.code, _collection_code(collection.name)):
                return collection.code
        if self.has_departments:
            return _collection_code("-".join(typed.split()))
        codes = ", ".join(collection.code for collection in collections)
        raise UsageError(f"{typed!r} is no collection of this archive. Choose among {codes}.")

    def item_metadata(self, record: GRInfo, /) -> dict[str, str | list[str]]:
        publish = self.config.publish
        metadata = {
            "collection": publish.item_collection,
            "mediatype": "texts" if record.file_type == "pdf" else "data",
            "title": record.title or record.key,
            "creator": publish.credit,
            "rights": publish.licence,
            "source_licence": record.licence or "",
            "subject": self.title,
            "unique_code": record.key,
            "url": record.download.url or record.newest_url,
            "description": escape(f"From {self.title}: {record.department_name}. Credit: {publish.credit}."),
        }
        if re.fullmatch(r"https?://\S+", publish.licence):
            metadata["licenseurl"] = publish.licence
        if record.wayback.ok:
            metadata["wayback_url"] = record.wayback.url
        if record.gr_date:
            metadata["date"] = record.gr_date.isoformat()
        return {name: xml_safe(value) for name, value in metadata.items() if value}

    @property
    def words(self) -> Mapping[str, str]:
        if self.file_types == ("pdf",):
            return _WORDS
        return _WORDS | {"PDF": "file", "PDFs": "files"}

    def _split(self, key: str) -> tuple[str, str]:
        further = _FURTHER_FILE.fullmatch(key)
        if further:
            return self.code(further[1]), further[2]
        return self.code(key), ""

    def _usual_files_url(self) -> str:
        """A mirror of the API is taken to serve the files too."""
        if self.default_files_url and self.url == self.default_url:
            return self.default_files_url
        return urljoin(self.url, "/").rstrip("/")

    def _collection_typed_as(self, typed: str) -> str:
        for value in self.collections:
            if value.casefold() == typed.casefold():
                return value
        for spelling in (typed, typed.lower(), typed.upper()):
            if spelling and re.fullmatch(self.collection_pattern, spelling):
                return spelling
        raise UsageError(f"{typed!r} is no collection of {self.config.source}. {self._how_to_choose()}")

    def _how_to_choose(self) -> str:
        choices = self.collection_help or f"any of {', '.join(self.collections)}"
        return f"Give {choices}, as --collection or under `collections` in archive.toml."


def _collection_code(collection: str) -> str:
    return ApiSource.code(collection.strip().lower())


def _names(title: str, publisher: str, url: str) -> ArchiveNames:
    return ArchiveNames(
        archive={"en": title},
        publisher={"en": publisher},
        author={"en": publisher},
        document={"en": "document"},
        gr={"en": "document"},
        grs={"en": "documents"},
        department={"en": "collection"},
        departments={"en": "collections"},
        heading=title,
        feeds=(f"New in {title}", f"New in {title}", f"Withdrawn and changed in {title}"),
        home=urljoin(url, "/"),
    )


def day_of(text: str | None) -> date | None:
    """The day that an ISO date or time begins with. None for anything else, since dates are often blank."""
    try:
        return date.fromisoformat((text or "")[:10])
    except ValueError:
        return None
