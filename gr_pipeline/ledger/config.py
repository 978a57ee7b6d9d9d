"""What `archive.toml` says: the archive's source, and where its copies may be published."""

import json
import re
from datetime import date
from difflib import get_close_matches
from functools import cached_property
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    model_validator,
)

from gr_pipeline.errors import UsageError
from gr_pipeline.ledger.holders import ENTRY_OF, HOLDERS, HolderName
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.source import DEFAULT_SOURCE, Source, conventions_of

HOW_TO_PUBLISH = (
    "Publishing is off for each destination until `to` in archive.toml names it; see docs/sources.md."
)


def _matching(pattern: str, otherwise: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(otherwise)
        return text

    return AfterValidator(check)


def _address(text: str) -> str:
    """The file is public, so an address in it may hold no password and no key."""
    if not re.fullmatch(r"https?://[^\s/@?#:][^\s@?#]*", text) or urlsplit(text).port == 0:
        raise ValueError("must start with https:// or http://, and hold no user name and no query")
    return text.rstrip("/")


def _day(value: object) -> date:
    """Pydantic would take a number for seconds since 1970."""
    try:
        return date.fromisoformat(str(value)[:10])
    except ValueError:
        raise ValueError("must be a day with its year first, as in 2026-01-25") from None


def _list(value: object) -> object:
    return [value] if isinstance(value, str | int | dict) else value


OneOrMore = BeforeValidator(_list)
Address = Annotated[str, AfterValidator(_address)]
Host = Annotated[
    str, _matching(r"[\w.-]+(:[0-6]?\d{1,4})?", "must be a host's name alone, as in files.example.org")
]
Identifier = Annotated[
    str, _matching(r"([A-Za-z0-9][\w.-]{0,39})?", "must be at most 40 letters, digits, dots and dashes")
]
Repository = Annotated[str, _matching(r"(\w[\w.-]*/\w[\w.-]*)?", "must have the form owner/name")]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _has_only_known_names(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        for name in values:
            if name in cls.model_fields:
                continue
            if name in ArchiveConfig.model_fields:
                raise UsageError(f"`{name}` belongs above the first line in square brackets. Move it there.")
            if name in Publishing.model_fields:
                raise UsageError(f"`{name}` belongs below the line [publish]. Move it there.")
            alike = get_close_matches(name.lower(), cls.model_fields, 1)
            if alike:
                raise UsageError(f"`{name}` is unknown. Did you mean `{alike[0]}`?")
            raise UsageError(f"`{name}` is unknown. docs/sources.md lists the names.")
        return values


class Limit(_Table):
    """At most so many requests in any span of so many seconds."""

    requests: int = Field(gt=0)
    seconds: int = Field(gt=0)


class Publishing(_Table):
    """The destinations that are turned on, and what each must be told."""

    to: Annotated[tuple[HolderName, ...], OneOrMore] = ()
    licence: str = ""
    credit: str = ""
    hub_repo: Repository = ""
    item_prefix: Identifier = ""
    item_collection: Identifier = ""
    ignore_items: Annotated[tuple[str, ...], OneOrMore] = ()  # with the prefix, and of other documents
    including_personal_data: StrictBool = False  # a source whose files may hold some needs it

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        for holder in self.to:
            needed = ("licence", "credit", *ENTRY_OF[holder].options)
            lacking = [name for name in needed if not getattr(self, name)]
            if lacking:
                raise ValueError(f"publishing to {holder} needs {' and '.join(lacking)}")
        return self


class ArchiveConfig(_Table):
    """An archive without the file has `DEFAULT_CONFIG`."""

    source: str = Field(min_length=1)
    url: Address | None = None
    files_url: Address | None = None
    collections: Annotated[tuple[str, ...], OneOrMore] = ()
    since: Annotated[date, BeforeValidator(_day)] | None = None
    hosts: Annotated[tuple[Host, ...], OneOrMore] = ()
    licences: Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrMore] = ()  # to fetch, publish
    limits: Annotated[tuple[Limit, ...], OneOrMore] = ()  # in place of the source's
    quiet_days: int = Field(default=7, gt=0)  # without a new document, before `status --check` fails
    publish: Publishing = Publishing()

    @cached_property
    def conventions(self) -> Source:
        """The source, with this archive's collections and item names. Raises if the two do not fit."""
        general = conventions_of(self.source)
        if self is DEFAULT_CONFIG:
            return general
        source = type(general)(self)
        source.check_config(self)
        return source

    @property
    def named_source(self) -> str | None:
        """What its rows and events have as their `source`."""
        return None if self.source == DEFAULT_SOURCE else self.source

    @property
    def wanted(self) -> tuple[HolderName, ...]:
        """The holders that should have a copy of every file."""
        return tuple(holder for holder in HOLDERS if holder in self.publish.to)

    def permits(self, record: GRInfo) -> bool:
        """Whether the row's files, and their text, may be published. No list allows an unknown licence."""
        return self.allows_licence(record.licence)

    def allows_licence(self, licence: str | None) -> bool:
        return not self.licences or licence in self.licences

    def as_toml(self) -> str:
        """The file that `init` writes, with publishing off."""
        chosen = self.model_dump(include={"source", "url", "collections", "since"}, exclude_defaults=True)
        lines = []
        for name, value in chosen.items():
            if not isinstance(value, date):
                value = json.dumps(value, ensure_ascii=False)
            lines.append(f"{name} = {value}\n")
        return "".join(lines) + _REST_OF_FILE


DEFAULT_CONFIG = ArchiveConfig.model_construct(
    source=DEFAULT_SOURCE, publish=Publishing.model_construct(to=HOLDERS)
)

_REST_OF_FILE = """\
hosts = []  # further hosts that files may be fetched from

# Published copies are permanent, and some files hold personal data. Read docs/sources.md first.
[publish]
to = []  # any of "hub", "archive.org" and "wayback"
licence = ""  # under which the files may be republished; every destination needs it
credit = ""  # who published them; likewise
hub_repo = ""  # for the Hub: the dataset, as owner/name
item_prefix = ""  # for archive.org: what each identifier starts with, as in "org.example.rules."
item_collection = ""  # for archive.org: a collection that your account may write to
"""
