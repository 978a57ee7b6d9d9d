"""Items that were in the collection before the archive was."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from gr_pipeline.ledger.config import Publishing

HOW_TO_IGNORE = "If they hold none of this archive's documents, list them in `ignore_items` in archive.toml."


def in_the_way(identifiers: Iterable[str], publish: Publishing) -> list[str]:
    """Of items that no row names, those that may be this archive's documents under other names."""
    ours = (it for it in identifiers if it.startswith(publish.item_prefix))
    return sorted(it for it in ours if not any(fnmatchcase(it, other) for other in publish.ignore_items))
