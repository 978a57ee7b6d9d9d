"""The naming rules of a source. They need no client, so a ledger row can apply them by itself."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.listing import Department, ListedGR
from gr_pipeline.domain.names import ArchiveNames
from gr_pipeline.domain.transfer import LARGEST_PDF

if TYPE_CHECKING:
    from gr_pipeline.domain.archive_config import ArchiveConfig
    from gr_pipeline.domain.record import GRInfo
    from gr_pipeline.domain.versions import HolderName

DEFAULT_SOURCE = "maharashtra"  # of an archive, a row or an event that names none


def _takes_no_options(config: "ArchiveConfig") -> "Conventions":
    raise UsageError(f"{config.source} takes no options. Its settings are in docs/settings.md.")


class StatedFacts(Protocol):
    """What a document's text says about the document."""

    def row_fields(self) -> dict[str, Any]: ...

    def names_only_other_codes(self, own_code: str) -> bool: ...


@dataclass(frozen=True)
class Conventions:
    """How one source names its records, its departments and its archive.org items."""

    names: ArchiveNames
    timezone: tzinfo  # of crawl dates
    base_key: Callable[[str, str], str]  # from a listed code and address
    normal_key: Callable[[str], str]  # a stored or typed key, in the form that is safe as a file name
    stored_base: Callable[[str], str]  # the part of a key that documents with one code share
    identify: Callable[[ListedGR, Sequence["GRInfo"]], "GRInfo | str"]  # its record, or a new key
    unknown_department: str
    department_code: Callable[[str, str], str]  # from a row's stored code and name
    department_name: Callable[[str, str], str]  # likewise
    chosen_department: Callable[[str], str]  # from what a user typed
    department_note: Callable[[str], str]  # what the user who typed that should know, or ""
    chosen_key: Callable[[str], str]  # from a code, or an address with one, that a user typed
    department_of: Callable[[str, Sequence[Department]], Department | None]  # from a listed name
    item_prefix: str
    item_collection: str
    item_metadata: Callable[["GRInfo"], dict[str, str | list[str]]]
    # From the text of each page and the listed date. None if the source's files are not read.
    read_facts: Callable[[Sequence[str], date | None], StatedFacts] | None
    number_key: Callable[[str], str]  # a document's number, in the form that all its spellings share
    client: str  # the callable that makes its client from a `Context`, as module:name
    for_archive: Callable[["ArchiveConfig"], "Conventions"] = _takes_no_options
    file_types: tuple[str, ...] = ("pdf",)
    largest_file: int = LARGEST_PDF
    wanted: "tuple[HolderName, ...] | None" = None  # the holders whose copies count, if not all of them
    words: Mapping[str, str] = field(default_factory=dict, hash=False)  # its own for GR, PDF and portal

    def worded(self, sentence: str) -> str:
        """One of the program's sentences, in this source's words. It must hold no title and no path."""
        return re.sub(r"\w+", lambda word: self.words.get(word[0], word[0]), sentence)

    def date_of(self, moment: datetime) -> date:
        return moment.astimezone(self.timezone).date()


@cache
def conventions_of(source: str | None = None) -> Conventions:
    """A source's own rules. `Context.conventions` adds what only the archive knows, such as item names."""
    if not source or source == DEFAULT_SOURCE:
        return cast(
            Conventions, import_module(f"gr_pipeline.sources.{DEFAULT_SOURCE}.conventions").CONVENTIONS
        )
    return cast(Conventions, import_module("gr_pipeline.sources.api.conventions").conventions_for(source))
