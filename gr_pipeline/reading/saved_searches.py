"""The searches that an operator saves in `searches.toml`, each of which gets a feed."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass

from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.selection import Selection, split_departments
from gr_pipeline.reading.feeds import MOST_OF_A_DEPARTMENT
from gr_pipeline.reading.finder import Finder
from gr_pipeline.search.query import Query

FILE_NAME = "searches.toml"
_KINDS = {"words": str, "department": str, "exact": bool}
_EXAMPLE = 'Write each search as a line such as [crop-insurance], and below it words = "crop insurance".'


@dataclass(frozen=True)
class SavedSearch:
    """One table of the file."""

    name: str
    words: str
    selection: Selection
    exact: bool

    @property
    def feed(self) -> str:
        return f"search-{self.name}"


def read_saved_searches(context: Context) -> list[SavedSearch]:
    """Raises `UsageError` for a file that cannot be read. There need be none."""
    path = context.workspace.root / FILE_NAME
    if not path.exists():
        return []
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not TOML: {error}. {_EXAMPLE}") from None
    searches: dict[str, SavedSearch] = {}
    for name, table in tables.items():
        try:
            if name.lower() in searches:
                raise UsageError("Another search has this name. Rename one.")
            searches[name.lower()] = _search(context, name.lower(), table)
        except UsageError as error:
            raise UsageError(f"{path}, [{name}]: {error}") from None
    return list(searches.values())


def _search(context: Context, name: str, table: object) -> SavedSearch:
    if not isinstance(table, dict):
        raise UsageError(_EXAMPLE)
    if not re.fullmatch(r"[a-z0-9_-]{1,60}", name):
        raise UsageError("The name is part of the feed's address. Use only a to z, digits and hyphens.")
    for key, value in table.items():
        if not isinstance(value, _KINDS.get(key, ())):
            raise UsageError(
                f"{key} is not understood. Use words and department (in quotes), and exact = true."
            )
    query = Query(table.get("words", ""))
    if not query.words:
        raise UsageError(f"It has no words to look for. {_EXAMPLE}")
    departments = split_departments(table.get("department", ""), context.conventions)
    selection = Selection(departments, rules=context.conventions)
    return SavedSearch(name, " ".join(table["words"].split()), selection, table.get("exact", False))


def saved_results(context: Context) -> Iterator[tuple[SavedSearch, list[GRInfo]]]:
    """Each saved search, with as many of its newest GRs as a feed may hold."""
    finder = Finder(context)
    for search in read_saved_searches(context):
        places = finder.places(Query(search.words), search.selection, sort="newest", exact=search.exact)
        yield search, list(finder.records(places[:MOST_OF_A_DEPARTMENT]).values())
