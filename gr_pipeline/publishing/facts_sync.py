"""Sends the facts files. They can be made again, so a fault in them is a warning and holds nothing back."""

import json
from contextlib import suppress
from pathlib import Path

from gr_pipeline.domain.errors import WorkspaceError
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.transfer import HubFile
from gr_pipeline.holders.hub.editor import DatasetEditor
from gr_pipeline.holders.hub.outgoing import OutgoingFile
from gr_pipeline.publishing.manifest import YearFiles
from gr_pipeline.storage.facts import FactsStore
from gr_pipeline.storage.workspace import Workspace


def sync_facts(
    workspace: Workspace, dataset: DatasetEditor, years: YearFiles, result: Result, *, force: bool
) -> None:
    """Send each year that differs, unless it is damaged or lacks rows that the dataset has."""
    store, changed = FactsStore(workspace.facts), []
    held = years.held_in(workspace.relative(store.folder))
    for path in store.files():
        file = OutgoingFile(workspace.relative(path), path)
        try:
            if path.is_symlink():
                raise WorkspaceError("It is a link. Put the file itself there.")
            if file.is_same_as(theirs := held.get(file.path)):
                result.count("unchanged")
                continue
            ours = {(row.unique_code, row.sha256) for row in store.in_year(path.stem)}
            if theirs and not force and (lacking := _published(dataset, file.path, theirs) - ours):
                raise WorkspaceError(
                    f"It lacks {len(lacking):,} published rows. Run `git pull`, or pass --force."
                )
        except WorkspaceError as error:
            result.warn(f"{file.path} was not sent. {error}")
        else:
            changed.append(file)
    if changed:
        result.count("facts_files", len(years.send(changed, "Update the facts")))


def _published(dataset: DatasetEditor, path: str, held: HubFile) -> set[tuple[str, str]]:
    with dataset.copy_of(path, held) as copy:
        return _keys_in(copy)


def _keys_in(path: Path) -> set[tuple[str, str]]:
    keys = set()
    with path.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, LookupError, TypeError):  # such a line is no row, and no loss
                row = json.loads(line)
                keys.add((row["unique_code"], row["sha256"]))
    return keys
