"""What a source's listings show, and the base class of every source."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, tzinfo
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Protocol
from urllib.parse import unquote

from gr_pipeline.errors import UsageError

if TYPE_CHECKING:
    from gr_pipeline.ledger.config import ArchiveConfig
    from gr_pipeline.ledger.record import GRInfo
    from gr_pipeline.ledger.remote import Item

_QUERY = re.compile(r"[?#].*")
DEFAULT_SOURCE = "maharashtra"  # of an archive, a row or an event that names none
# What `worded` leaves alone: quotations, and names such as "Health Department".
_VERBATIM = (r"`[^`]*`", r'"[^"]*"', r"(?<!\w)'[^']*'", r"\w+ Department")
_WORD = r"(?<![\w/.=-])\w+(?![\w/-]|\.\w)"  # that is no part of a path, an option or a file's name
Named = Mapping[str, str]  # by language code; "en" is always there


@dataclass(frozen=True, slots=True)
class ListedGR:
    """One row of a listing."""

    department_name: str
    title: str
    code: str  # as shown, trailing dots and all
    gr_date: date | None
    url: str
    size_kb: float | None = None
    file_type: str | None = None  # its file's ending, where the source names one
    licence: str | None = None  # where each file has its own; "" if the source states none
    other_date: date | None = None  # by which it is filed if it has no `gr_date`
    department_code: str = ""  # where that is not the listing's
    item: str = ""  # its archive.org item, if it had one before this archive
    part: str = ""  # for a document's further file, what follows the document's key


@dataclass(frozen=True)
class Department:
    """A part of a source that has a listing of its own."""

    value: str  # how the source selects it; it outlives renamings
    code: str
    name: str
    former_name: str = ""
    is_new: bool = False  # this program has no code of its own for it


@dataclass(frozen=True)
class ListingPage:
    """One page of a listing, newest rows first."""

    rows: list[ListedGR]
    number: int
    total_records: int
    total_pages: int
    departments: list[Department]  # those that the source offers

    @property
    def is_last(self) -> bool:
        return self.number >= self.total_pages


@dataclass(frozen=True)
class CursorPage:
    """One page of a listing that has no page numbers."""

    rows: list[ListedGR]
    cursor: Any  # a JSON value that leads to the next page; None on the last
    warnings: list[str] = field(default_factory=list)
    unread: dict[str, Any] = field(default_factory=dict)  # entries whose details could not be read, by name


def out_of_order(rows: Sequence[ListedGR]) -> list[ListedGR]:
    """The fewest dated rows without which the rest are newest first."""
    dated = [(row.gr_date, row) for row in rows if row.gr_date]
    runs: list[list[int]] = []  # for each row, the longest ordered run that ends with it
    for position, (day, _) in enumerate(dated):
        before = max((run for run in runs if dated[run[-1]][0] >= day), key=len, default=[])
        runs.append([*before, position])
    ordered = max(reversed(runs), key=len, default=[])
    return [row for position, (_, row) in enumerate(dated) if position not in ordered]


def doubtful_dates(rows: Sequence[ListedGR], today: date) -> dict[ListedGR, str]:
    """The rows of a page whose dates say nothing about their neighbours, each with the reason."""
    doubts = {row: f"is dated {row.gr_date}, out of the listing's order" for row in out_of_order(rows)}
    for row in rows:
        if row.gr_date is None:
            doubts[row] = "has no date that can be read with certainty"
        elif row.gr_date > today:
            doubts[row] = f"is dated {row.gr_date}, in the future"
    return doubts


def plain_title(title: str) -> str:
    """A title without case, spacing and punctuation. Vowel signs stay: they change a Marathi word."""
    folded = unicodedata.normalize("NFKC", title).casefold()
    return "".join(letter for letter in folded if unicodedata.category(letter)[0] in "LMN")


def same_title(one: str, other: str) -> bool:
    return one == other or plain_title(one) == plain_title(other)


def plain_path(url: str) -> str:
    """The part of a URL that names a file on the portal, whose server ignores case and the query."""
    url = _QUERY.sub("", url)
    _, separator, rest = url.partition("://")
    if separator:
        url = "/" + rest.partition("/")[2]
    return unquote(url).lower()


@dataclass(frozen=True)
class ArchiveNames:
    """The words that a source gives the catalogue. It is offered in each language that `archive` has."""

    archive: Named
    publisher: Named  # as it stands within a sentence
    author: Named  # the same, as it starts a citation
    document: Named  # one document, in full
    gr: Named  # one document, briefly
    grs: Named
    department: Named  # what the documents are grouped by
    departments: Named
    translated_departments: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # language, code
    predecessors: Mapping[str, str] = field(default_factory=dict)  # by department, where its earlier GRs are
    examples: tuple[str, ...] = ()  # searches to offer; one that would find nothing is left out
    heading: str = ""  # of the README and the dataset's card
    feeds: tuple[str, str, str] = ("", "", "")  # the titles of the feeds: of all, of a department, of changes
    home: str = ""  # the source's site, unless a setting names it


class StatedFacts(Protocol):
    """What a document's text says about the document."""

    def row_fields(self) -> dict[str, Any]: ...

    def names_only_other_codes(self, own_code: str) -> bool: ...


class Source(ABC):
    """A publisher of documents. Only `connect` leads to the network, so a ledger row can use the rest."""

    timezone: ClassVar[tzinfo] = UTC  # of crawl dates
    file_types: ClassVar[tuple[str, ...]] = ("pdf",)
    largest_file: ClassVar[int] = 500_000_000  # bytes
    unknown_department: ClassVar[str] = ""
    has_departments: ClassVar[bool] = False  # its documents name their own, whichever listing they are in
    matches_items: ClassVar[bool] = False  # its documents may have older items, which `id_of_item` knows
    # Reads a document's facts from the text of its pages. None if the source's files are not read.
    read_facts: Callable[..., StatedFacts] | None = None
    names: ArchiveNames
    item_prefix: str
    item_collection: str

    def __init__(self, config: "ArchiveConfig | None" = None) -> None:
        """Without the `config` of an archive, it knows only what holds for every archive of this source."""
        self.config = config

    def check_config(self, config: "ArchiveConfig") -> None:
        """Raise if `archive.toml` does not fit this source."""
        raise UsageError(f"{config.source} takes no options. Its settings are in docs/settings.md.")

    @abstractmethod
    def connect(self, context: Any) -> Any:
        """The client that lists and fetches its documents, as `ports` describes it."""

    @abstractmethod
    def normal_key(self, key: str, /) -> str:
        """A stored or typed key, in the form that is safe as a file name."""

    @abstractmethod
    def base_key(self, code: str, url: str, /) -> str:
        """The key for a listed code, unless another document has taken it."""

    @abstractmethod
    def stored_base(self, key: str, /) -> str:
        """The part of a key that the documents with one code share."""

    def chosen_key(self, typed: str, /) -> str:
        return self.normal_key(typed.strip())

    @abstractmethod
    def identify(self, listed: ListedGR, relatives: Sequence["GRInfo"], /) -> "GRInfo | str":
        """The record of a listed document, or else its new key. `relatives` share its base key."""

    def address_of(self, url: str, /) -> str:
        """What all the URLs of one file share. A URL that differs in this is a new address."""
        return url

    def capture_key(self, url: str) -> str:
        """The same without the host, which Wayback may spell otherwise."""
        return f"{plain_path(url)}?{self.address_of(url).partition('?')[2]}"

    def number_key(self, number: str, /) -> str:
        """A document's number, in the form that all its spellings share."""
        return number.casefold()

    @abstractmethod
    def department_code(self, stored_code: str, stored_name: str, /) -> str: ...

    @abstractmethod
    def department_name(self, code: str, stored_name: str, /) -> str: ...

    @abstractmethod
    def chosen_department(self, typed: str, /) -> str:
        """The code of the department that a user means. Raises `UsageError` if there is none."""

    def department_note(self, _typed: str, /) -> str:
        """What the user who chose this department should know, if anything."""
        return ""

    def department_of(self, listed_name: str, offered: Sequence[Department], /) -> Department | None:
        return next((department for department in offered if department.name == listed_name), None)

    @abstractmethod
    def item_metadata(self, record: "GRInfo", /) -> dict[str, str | list[str]]:
        """The metadata of the record's archive.org item."""

    def id_of_item(self, _item: "Item", /) -> str | None:
        """The id of the document that an item with a name of its own holds, if it holds one."""
        return None

    @property
    def words(self) -> Mapping[str, str]:
        """Its own words for the program's, such as GR, PDF and portal."""
        return {}

    def worded(self, sentence: str, keep: Sequence[str] = ()) -> str:
        """One of the program's sentences in this source's words. Quotations and each of `keep` stay."""
        words = self.words
        if not words:
            return sentence
        kept = [re.escape(text) for text in (*keep, self.names.heading) if text]
        pattern = "|".join([*kept, *_VERBATIM, _WORD])
        return re.sub(pattern, lambda found: words.get(found[0], found[0]), sentence)

    def date_of(self, moment: datetime) -> date:
        return moment.astimezone(self.timezone).date()


_find_source: Callable[[str], type[Source]]


def find_sources_with(find: Callable[[str], type[Source]]) -> None:
    """The sources lie above the rows that name them, so the package's `__init__` joins the two."""
    global _find_source
    _find_source = find


@cache
def conventions_of(source: str | None = None) -> Source:
    """The source that a row names. `Context.conventions` also knows the archive's `archive.toml`."""
    return _find_source(source or DEFAULT_SOURCE)()
