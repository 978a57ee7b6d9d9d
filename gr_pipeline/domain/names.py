"""What readers call an archive and its parts."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Named = Mapping[str, str]  # by language code; "en" is always there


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
    examples: tuple[str, ...] = ()  # searches to offer; one that would find nothing is left out
    heading: str = ""  # of the README and the dataset's card
    feeds: tuple[str, str, str] = ("", "", "")  # the titles of the feeds: of all, of a department, of changes
    home: str = ""  # the source's site, unless a setting names it
