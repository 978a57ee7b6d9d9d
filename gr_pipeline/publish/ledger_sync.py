"""The last part of a sync: the card, then the ledger, the change log and the facts, with the manifest."""

import json
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from gr_pipeline.context import Context
from gr_pipeline.errors import RecordFault, StopStage, WorkspaceError
from gr_pipeline.holders.hub.editor import DatasetEditor, OutgoingFile
from gr_pipeline.ledger.facts import FactsStore
from gr_pipeline.ledger.source import DEFAULT_SOURCE
from gr_pipeline.ledger.transfer import PATHS_PER_REQUEST, HubFile
from gr_pipeline.publish.card import updated_card
from gr_pipeline.publish.local import LedgerFacts
from gr_pipeline.publish.losses import Loss, find_losses, may_publish
from gr_pipeline.publish.manifest import MANIFEST, YearFiles
from gr_pipeline.result import Result
from gr_pipeline.text.store import TEXT_FILES
from gr_pipeline.workspace.folders import LEDGER_FOLDER, Workspace

# They can be made again, so a fault in them is a warning and holds nothing back.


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


_CARD = "README.md"
_REFUSAL = (
    "the ledger was not sent. Bring this clone up to date with `git pull`, or pass --force if that is meant."
)


@dataclass(frozen=True)
class LedgerSync:
    """Sends the ledger, unless the dataset would lose a record, a success or an event by it."""

    context: Context
    dataset: DatasetEditor
    facts: LedgerFacts
    result: Result
    force: bool

    def run(self) -> None:
        workspace = self.context.workspace
        years = YearFiles(self.dataset, workspace)
        ours, held = self._ours(), self._held(years)
        losses = [*self._losses(ours, held), *self._vanished(years)]
        if not may_publish(losses, self.result, force=self.force, refusal=_REFUSAL):
            return
        changed = {path: file for path, file in ours.items() if not file.is_same_as(held.get(path))}
        unchanged = len(ours) - len(changed)
        for path in sorted(it for it in held.keys() - ours.keys() if it.startswith(LEDGER_FOLDER)):
            if losses and self._losses({}, {path: held[path]}):
                self.result.warn(
                    f"{path} is only in the dataset, and stays. Delete it there if it is obsolete."
                )
            else:  # its rows have all moved to other years, and the dataset would list them twice
                changed[path] = OutgoingFile(path, b"")
        self._update_card()
        message = f"Update the ledger ({self.facts.rows_in.total():,} records)"
        if years.is_damaged:
            self.result.warn(f"The dataset's {MANIFEST} could not be read, and is written anew.")
        years.describe_anew(replacing=changed)
        for file in years.send(list(changed.values()), message):
            self.result.count("ledger_files" if file.path.startswith(LEDGER_FOLDER) else "change_log_files")
        self.result.count("unchanged", unchanged)
        sync_facts(workspace, self.dataset, years, self.result, force=self.force)

    def foreign_dataset(self) -> StopStage | None:
        """The reason to send nothing, if the dataset holds another source's archive."""
        if source := self._other_source():
            return StopStage(
                "other_source",
                f"{self.context.settings.hf_repo} holds an archive of {source!r:.60}, so nothing was sent. "
                "Give this archive a dataset of its own, in `hub_repo` or GR_HF_REPO.",
            )
        return None

    def _other_source(self) -> str | None:
        """The source of the dataset's ledger, if it is not ours. One PDF in common saves the download."""
        if self.dataset.look_up(list(islice(self.facts.sha256_of, PATHS_PER_REQUEST))):
            return None
        ours, held = self._ours(), YearFiles(self.dataset, self.context.workspace).held_in(LEDGER_FOLDER)
        if not held or any(file.is_same_as(held.get(path)) for path, file in ours.items()):
            return None
        smallest = min(held, key=lambda path: held[path].size)
        with closing(self._lines(smallest, held[smallest])) as lines, suppress(ValueError, AttributeError):
            source = str(json.loads(next(lines)).get("source") or DEFAULT_SOURCE)
            return source if source != self.context.config.source else None
        return None  # the comparison of the ledgers reports a damaged one

    def _ours(self) -> dict[str, OutgoingFile]:
        relative = self.context.workspace.relative
        return {relative(file): OutgoingFile(relative(file), file) for file in self.facts.files}

    def _held(self, years: YearFiles) -> dict[str, HubFile]:
        workspace = self.context.workspace
        return years.held_in(LEDGER_FOLDER) | years.held_in(workspace.relative(workspace.changes))

    def _vanished(self, years: YearFiles) -> list[Loss]:
        """A new manifest must not hide that the dataset has lost a file which we cannot put back."""
        gone = (path for path in years.missing() if not (self.context.workspace.root / path).is_file())
        text = "The dataset's manifest names {}, which is neither there nor here"
        return [Loss("incomplete_dataset", text.format(path)) for path in gone]

    def _losses(self, ours: dict[str, OutgoingFile], held: dict[str, HubFile]) -> list[Loss]:
        """A change log that only the dataset has is no loss, since a sync deletes no file."""
        changing = {path for path, file in ours.items() if not file.is_same_as(held.get(path))}
        changing |= {path for path in held.keys() - ours.keys() if path.startswith(LEDGER_FOLDER)}
        return find_losses(
            self.context, ((path, self._lines(path, held.get(path))) for path in sorted(changing))
        )

    def _lines(self, path: str, held: HubFile | None) -> Generator[bytes, None, None]:
        if held:
            with self.dataset.copy_of(path, held) as copy, copy.open("rb") as file:
                yield from file

    def _update_card(self) -> None:
        card = self.dataset.read(_CARD)
        try:
            repo, has_texts = (
                self.context.settings.hf_repo or "",
                any(self.context.workspace.root.glob(TEXT_FILES)),
            )
            wanted = updated_card(
                card, self.facts.columns, repo, has_texts=has_texts, config=self.context.config
            )
            if wanted != card:
                self.dataset.send([OutgoingFile(_CARD, wanted)], "Declare the ledger's columns")
        except RecordFault as fault:
            message = f"The dataset's card was not updated: {fault.detail}. Correct it on Hugging Face."
            self.result.problem(_CARD, "bad_card", message, makes="failed")
