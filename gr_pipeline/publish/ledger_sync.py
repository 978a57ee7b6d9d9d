"""The ledger's part of a sync: what it says of the PDFs, and sending the year files."""

import json
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Self

from gr_pipeline.context import Context
from gr_pipeline.errors import RecordFault, StopStage, WorkspaceError
from gr_pipeline.holders.hub.editor import DatasetEditor, OutgoingFile
from gr_pipeline.ledger.changes import ChangeLog
from gr_pipeline.ledger.config import ArchiveConfig
from gr_pipeline.ledger.facts import FactsStore
from gr_pipeline.ledger.paths import PDF_FOLDER
from gr_pipeline.ledger.reader import Damage, Ledger, year_files
from gr_pipeline.ledger.record import UNKNOWN_PARTITION, GRInfo
from gr_pipeline.ledger.remote import PATHS_PER_REQUEST, HubFile
from gr_pipeline.ledger.source import DEFAULT_SOURCE
from gr_pipeline.ledger.versions import versions_of
from gr_pipeline.publish.card import Columns, updated_card
from gr_pipeline.publish.losses import Loss, find_losses, may_publish
from gr_pipeline.publish.manifest import MANIFEST, YearFiles
from gr_pipeline.result import Result
from gr_pipeline.workspace.folders import LEDGER_FOLDER, Workspace

_CARD = "README.md"
_REFUSAL = (
    "the ledger was not sent. Bring this clone up to date with `git pull`, or pass --force if that is meant."
)


@dataclass
class LedgerFacts:
    """What one pass over the ledger tells a sync. After a damaged line it reads on."""

    files: list[Path] = field(default_factory=list)  # the year files, then the change log's
    damage: str = ""
    rows_in: Counter[str] = field(default_factory=Counter)  # by file name
    sha256_of: dict[str, str | None] = field(default_factory=dict)  # by the path of each PDF that a row names
    withheld: set[str] = field(default_factory=set)  # the paths of those that may not be published
    pdf_bytes: int = 0
    columns: Columns = field(default_factory=Columns)

    def read(self, workspace: Workspace, checkpoint: Callable[[], None]) -> Self:
        ledger, config = Ledger(workspace.ledger), workspace.config
        try:
            for line in ledger.lines():
                checkpoint()
                if isinstance(line, Damage):
                    self.damage = self.damage or str(line)
                if line.record:
                    self.rows_in[line.path.name] += 1
                    self._add(line.record, config)
            undated = ledger.path(UNKNOWN_PARTITION)
            if undated.is_file() and re.search(rb'"gr_date"\s*:\s*""', undated.read_bytes()):
                self.columns.allow_blank_dates()
            ChangeLog(workspace.changes)  # which raises if it is damaged
            self.files = [*ledger.files(), *year_files(workspace.changes)]
        except WorkspaceError as error:
            self.damage = self.damage or str(error)
        for path in self.files:
            if path.is_symlink() and not path.resolve().is_relative_to(workspace.root.resolve()):
                self.damage = f"{path.name} is a link that leaves the workspace. Put the file itself there."
        return self

    def may_publish(self, path: str, config: ArchiveConfig) -> bool:
        """Under a list of licences, a document that no row names has no licence to show."""
        if path in self.sha256_of:
            return path not in self.withheld
        return not (config.licences and path.startswith(f"{PDF_FOLDER}/"))

    def _add(self, record: GRInfo, config: ArchiveConfig) -> None:
        self.columns.add(record)
        for version in versions_of(record):
            path = version.recorded_path
            if path and not config.permits(record):
                self.withheld.add(path)
            if path and not self.sha256_of.get(path):
                self.sha256_of[path] = version.sha256
                self.pdf_bytes += version.pdf.size or 0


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
        ours = self._ours()
        held = years.held_in(LEDGER_FOLDER) | years.held_in(workspace.relative(workspace.changes))
        changed = {path: file for path, file in ours.items() if not file.is_same_as(held.get(path))}
        unchanged = len(ours) - len(changed)
        # A change log that only the dataset has is no loss, since a sync deletes no file.
        only_theirs = sorted(years.held_in(LEDGER_FOLDER).keys() - ours.keys())
        losses = [*self._losses([*changed, *only_theirs], held), *self._vanished(years)]
        if not may_publish(losses, self.result, force=self.force, refusal=_REFUSAL):
            return
        for path in only_theirs:
            if losses and self._losses([path], held):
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
        self._send_facts(years)

    def _send_facts(self, years: YearFiles) -> None:
        """Facts can be made again, so a year that is damaged or lacks published rows is only a warning."""
        workspace = self.context.workspace
        store, changed = FactsStore(workspace.facts), []
        for path in store.files():
            file = OutgoingFile(workspace.relative(path), path)
            try:
                if path.is_symlink():
                    raise WorkspaceError("It is a link. Put the file itself there.")
                held = years.held.get(file.path)
                if file.is_same_as(held):
                    self.result.count("unchanged")
                    continue
                ours = {(row.unique_code, row.sha256) for row in store.in_year(path.stem)}
                if not self.force and (lacking := _facts_in(self._lines(file.path, held)) - ours):
                    raise WorkspaceError(
                        f"It lacks {len(lacking):,} published rows. Run `git pull`, or pass --force."
                    )
            except WorkspaceError as error:
                self.result.warn(f"{file.path} was not sent. {error}")
            else:
                changed.append(file)
        if changed:
            self.result.count("facts_files", len(years.send(changed, "Update the facts")))

    def foreign_dataset(self) -> StopStage | None:
        """The reason to send nothing, if the dataset holds another source's archive."""
        if self.dataset.look_up(list(islice(self.facts.sha256_of, PATHS_PER_REQUEST))):
            return None  # one PDF in common saves the download
        ours, held = self._ours(), YearFiles(self.dataset, self.context.workspace).held_in(LEDGER_FOLDER)
        if not held or any(file.is_same_as(held.get(path)) for path, file in ours.items()):
            return None
        smallest = min(held, key=lambda path: held[path].size)
        # The comparison of the ledgers reports a damaged one.
        with closing(self._lines(smallest, held[smallest])) as lines, suppress(ValueError, AttributeError):
            source = str(json.loads(next(lines)).get("source") or DEFAULT_SOURCE)
            if source != self.context.config.source:
                return StopStage(
                    "other_source",
                    f"{self.context.settings.hf_repo} holds an archive of {source!r:.60}, so nothing was "
                    "sent. Give this archive a dataset of its own, in `hub_repo` or GR_HF_REPO.",
                )
        return None

    def _ours(self) -> dict[str, OutgoingFile]:
        relative = self.context.workspace.relative
        return {relative(file): OutgoingFile(relative(file), file) for file in self.facts.files}

    def _vanished(self, years: YearFiles) -> list[Loss]:
        """A new manifest must not hide that the dataset has lost a file which we cannot put back."""
        gone = (path for path in years.missing() if not (self.context.workspace.root / path).is_file())
        text = "The dataset's manifest names {}, which is neither there nor here"
        return [Loss("incomplete_dataset", text.format(path)) for path in gone]

    def _losses(self, paths: list[str], held: dict[str, HubFile]) -> list[Loss]:
        published = ((path, self._lines(path, held.get(path))) for path in sorted(paths))
        return find_losses(self.context, published)

    def _lines(self, path: str, held: HubFile | None) -> Generator[bytes, None, None]:
        if held:
            with self.dataset.copy_of(path, held) as copy, copy.open("rb") as file:
                yield from file

    def _update_card(self) -> None:
        card = self.dataset.read(_CARD)
        try:
            wanted = updated_card(card, self.facts.columns, self.context)
            if wanted != card:
                self.dataset.send([OutgoingFile(_CARD, wanted)], "Declare the ledger's columns")
        except RecordFault as fault:
            message = f"The dataset's card was not updated: {fault.detail}. Correct it on Hugging Face."
            self.result.problem(_CARD, "bad_card", message, makes="failed")


def _facts_in(lines: Iterable[bytes]) -> set[tuple[str, str]]:
    """Each row's key and the hash of its PDF."""
    keys = set()
    for line in lines:
        with suppress(ValueError, LookupError, TypeError):  # such a line is no row, and no loss
            row = json.loads(line)
            keys.add((row["unique_code"], row["sha256"]))
    return keys
