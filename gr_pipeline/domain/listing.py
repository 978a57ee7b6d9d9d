"""A GR as a listing shows it, and how to tell whether two sightings are the same."""

import unicodedata
from dataclasses import dataclass
from datetime import date
from urllib.parse import unquote


@dataclass(frozen=True, slots=True)
class ListedGR:
    department_name: str
    title: str
    code: str  # as shown, trailing dots and all
    gr_date: date | None
    url: str
    size_kb: float | None = None


def plain_title(title: str) -> str:
    """A title without case, spacing and punctuation. Vowel signs stay: they change a Marathi word."""
    folded = unicodedata.normalize("NFKC", title).casefold()
    return "".join(letter for letter in folded if unicodedata.category(letter)[0] in "LMN")


def same_title(one: str, other: str) -> bool:
    return one == other or plain_title(one) == plain_title(other)


def plain_path(url: str) -> str:
    """The part of a URL that names a file on the portal, whose server ignores case."""
    _, separator, rest = url.partition("://")
    return unquote("/" + rest.partition("/")[2] if separator else url).lower()
