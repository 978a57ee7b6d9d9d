"""The naming rules of a source. They need no client, so a ledger row can apply them by itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

from gr_pipeline.domain.listing import Department, ListedGR
from gr_pipeline.domain.names import ArchiveNames

if TYPE_CHECKING:
    from gr_pipeline.domain.record import GRInfo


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
    read_facts: Callable[[Sequence[str]], StatedFacts]  # from the text of each page
    number_key: Callable[[str], str]  # a document's number, in the form that all its spellings share

    def date_of(self, moment: datetime) -> date:
        return moment.astimezone(self.timezone).date()


@cache
def conventions_of(source: str = "maharashtra") -> Conventions:
    found: Conventions = import_module(f"gr_pipeline.sources.{source}.conventions").CONVENTIONS
    return found
