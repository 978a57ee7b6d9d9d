"""The last part of a sync: the card, then the ledger and the change log in one commit."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from gr_pipeline.domain.errors import RecordFault
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.transfer import HubFile
from gr_pipeline.publishing.card import updated_card
from gr_pipeline.publishing.dataset_editor import DatasetEditor
from gr_pipeline.publishing.facts_sync import sync_facts
from gr_pipeline.publishing.local import LedgerFacts, OutgoingFile
from gr_pipeline.runtime.context import Context
from gr_pipeline.storage.texts import TEXT_FILES
from gr_pipeline.storage.workspace import LEDGER_FOLDER

_CARD = "README.md"
_REMEDY = "Bring this clone up to date with `git pull`, or pass --force if that is meant."


@dataclass(frozen=True)
class LedgerSync:
    """Sends the ledger, unless the dataset would lose records or events by it."""

    context: Context
    dataset: DatasetEditor
    facts: LedgerFacts
    result: Result
    force: bool

    def run(self) -> None:
        workspace = self.context.workspace
        ours = {(path := workspace.relative(file)): OutgoingFile(path, file) for file in self.facts.files}
        years, logs = self._held_in(LEDGER_FOLDER), self._held_in(workspace.relative(workspace.changes))
        held = years | logs
        same = {path for path, file in ours.items() if file.is_same_as(held.get(path))}
        changed = {path: file for path, file in ours.items() if path not in same}
        losses = [
            *self._lost_records(years, same, changed),
            *(
                loss
                for path in sorted(logs.keys() & changed)
                for loss in self._lost_events(ours[path], logs[path])
            ),
        ]
        for kind, loss in losses:
            if self.force:
                self.result.warn(f"{loss}; --force replaced it, and the dataset's history still has it.")
            else:
                self.result.problem(
                    "", kind, f"{loss}, so the ledger was not sent. {_REMEDY}", makes="failed"
                )
        if losses and not self.force:
            return
        self._update_card()
        message = f"Update the ledger ({self.facts.rows_in.total():,} records)"
        for file in self.dataset.send(list(changed.values()), message, on_head=True):
            self.result.count("ledger_files" if file.path.startswith(LEDGER_FOLDER) else "change_log_files")
        self.result.count("unchanged", len(same))
        sync_facts(self.context.workspace, self.dataset, self.result, force=self.force)

    def _held_in(self, folder: str) -> dict[str, HubFile]:
        entries = self.dataset.hub.folder(folder, self.dataset.head)
        return {
            path: held for path, held in entries.items() if held and held.size and path.endswith(".jsonl")
        }

    def _lines(self, path: str, held: HubFile) -> Iterator[bytes]:
        with self.dataset.copy_of(path, held) as copy, copy.open("rb") as file:
            yield from filter(None, map(bytes.strip, file))

    def _lost_records(
        self, years: dict[str, HubFile], same: set[str], changed: dict[str, OutgoingFile]
    ) -> Iterator[tuple[str, str]]:
        """Also adds to `changed` an empty file for each year whose rows have all moved to other years."""
        ours, theirs, lacking, example = self.facts.rows_in, 0, 0, ""
        for path, held in years.items():
            if path in same:
                theirs += ours[PurePosixPath(path).name]
                continue
            keys = [_key_in(line) for line in self._lines(path, held)]
            unknown = [
                key for key in keys if key and self.context.conventions.normal_key(key) not in self.facts.keys
            ]
            theirs, lacking = theirs + len(keys), lacking + len(unknown)
            example = example or next(iter(unknown), "")
            if path not in changed and all(keys) and not unknown:
                changed[path] = OutgoingFile(path, b"")  # or the dataset would list them twice
            elif path not in changed and self.force:
                self.result.warn(
                    f"{path} is only in the dataset, and stays. Delete it there if it is obsolete."
                )
        if theirs > ours.total():
            yield (
                "fewer_records",
                f"The dataset's ledger has {theirs:,} records and this one {ours.total():,}",
            )
        elif lacking:
            yield (
                "other_records",
                f"This ledger lacks {lacking:,} of the dataset's records, such as {example}",
            )

    def _lost_events(self, ours: OutgoingFile, held: HubFile) -> Iterator[tuple[str, str]]:
        lines = (self.context.workspace.root / ours.path).read_bytes().splitlines()
        if lacking := set(self._lines(ours.path, held)) - set(map(bytes.strip, lines)):
            yield (
                "fewer_changes",
                f"{ours.path} lacks {len(lacking):,} of the lines that it has in the dataset",
            )

    def _update_card(self) -> None:
        card = self.dataset.read(_CARD)
        try:
            repo, has_texts = (
                self.context.settings.hf_repo or "",
                any(self.context.workspace.root.glob(TEXT_FILES)),
            )
            wanted = updated_card(card, self.facts.columns, repo, has_texts=has_texts)
            if wanted != card:
                self.dataset.send([OutgoingFile(_CARD, wanted)], "Declare the ledger's columns", on_head=True)
        except RecordFault as fault:
            message = f"The dataset's card was not updated: {fault.detail}. Correct it on Hugging Face."
            self.result.problem(_CARD, "bad_card", message, makes="failed")


def _key_in(line: bytes) -> str:
    try:
        return str(json.loads(line)["unique_code"]).strip()
    except (ValueError, KeyError, TypeError):
        return ""
