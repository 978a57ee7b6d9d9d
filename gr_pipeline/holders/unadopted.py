"""Items that were in the collection before the archive was. Uploading beside them would duplicate them."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from gr_pipeline.errors import StopStage
from gr_pipeline.holders.clients import archive_org_client
from gr_pipeline.ledger import paths
from gr_pipeline.ledger.config import Publishing
from gr_pipeline.run.session import Session

HOW_TO_IGNORE = "If they hold none of this archive's documents, list them in `ignore_items` in archive.toml."


def in_the_way(identifiers: Iterable[str], publish: Publishing) -> list[str]:
    """Of items that no row names, those that may be this archive's documents under other names."""
    ours = (it for it in identifiers if it.startswith(publish.item_prefix))
    return sorted(it for it in ours if not any(fnmatchcase(it, other) for other in publish.ignore_items))


def check_all_are_adopted(session: Session) -> None:
    """Raise if the collection has an item with the archive's prefix that no row names."""
    context, source = session.context, session.context.conventions
    if not source.matches_items:
        return
    wanted = source.item_collection
    if not context.was_given(
        "archive.org"
    ):  # archive.org can narrow it, and a shared one has millions of items
        wanted += f" AND identifier:{source.item_prefix}*"
    # An absence must be answered twice, since a duplicate item is permanent.
    unnamed = {
        *archive_org_client(context).identifiers(wanted),
        *archive_org_client(context).identifiers(wanted),
    }
    if unnamed:
        with session.ledger.lock:
            unnamed.difference_update(paths.identifier(record, source) for record in session.ledger)
    items = in_the_way(unnamed, context.config.publish)
    if items:
        raise StopStage(
            "items_to_adopt",
            f"no row names {len(items):,} of the collection's items, such as {items[0]}, so uploads wait. "
            f"Run `gr-pipeline monthly`, then `gr-pipeline adopt`. {HOW_TO_IGNORE}",
        )
