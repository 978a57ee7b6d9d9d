"""The dataset's `manifest.json`: the size and hashes of each file of the ledger, change log and facts.

It is written in the same commit as those files, so it shows whether a listing of them is whole.
"""

import re
import tempfile
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from gr_pipeline.errors import RecordFault, ServiceFailure
from gr_pipeline.holders.hub.editor import DatasetEditor, OutgoingFile
from gr_pipeline.ledger.record import UNKNOWN_PARTITION
from gr_pipeline.ledger.remote import HubFile
from gr_pipeline.workspace.folders import Workspace
from gr_pipeline.workspace.pdf_files import PartFile

MANIFEST = "manifest.json"
LIKELY_YEARS = range(1900, 2100)  # asked for by name where there is no manifest
_YEAR_FILE = re.compile(rf"([0-9]{{4}}|{UNKNOWN_PARTITION})\.jsonl")


class _Entry(BaseModel):
    size: int
    sha256: str
    git_id: str  # the only hash that the Hub lists for a small file

    @classmethod
    def of(cls, file: OutgoingFile) -> Self:
        return cls(size=file.size, sha256=file.sha256, git_id=file.git_id("sha1"))

    def describes(self, held: HubFile) -> bool:
        return held.size == self.size and (held.sha256 or held.git_id) in (self.sha256, self.git_id)


class _Manifest(BaseModel):
    files: dict[str, _Entry] = {}


class YearFiles:
    """The dataset's ledger, change log and facts at its present head, and what its manifest says of them.

    Raises if the Hub leaves a file out of a listing, and shows it when it is asked for by name.
    """

    def __init__(self, dataset: DatasetEditor, workspace: Workspace) -> None:
        self._dataset, self._root = dataset, workspace.root
        folders = (workspace.ledger, workspace.changes, workspace.facts)
        self._folders = [workspace.relative(folder) for folder in folders]
        self._stored = dataset.read(MANIFEST)
        if not self._stored:
            self._check_is_absent(MANIFEST)
        self.is_damaged = False
        try:
            listed = _Manifest.model_validate_json(self._stored or b"{}").files
        except ValidationError:
            listed, self.is_damaged = {}, True
        self._entries = {path: entry for path, entry in listed.items() if self._is_year_file(path)}
        self.has_manifest = bool(self._entries)
        ours = [workspace.relative(path) for folder in folders for path in folder.glob("*.jsonl")]
        self.held = self._list(also_expected=ours)

    def held_in(self, folder: str) -> dict[str, HubFile]:
        return {path: file for path, file in self.held.items() if path.startswith(f"{folder}/")}

    def missing(self) -> list[str]:
        """The files that the manifest names, and the dataset does not show."""
        return sorted(self._entries.keys() - self.held.keys())

    def unlisted(self) -> list[str]:
        return sorted(self.held.keys() - self._entries.keys())

    def altered(self) -> list[str]:
        """The files that have other bytes than the manifest gives them."""
        both = sorted(self._entries.keys() & self.held.keys())
        return [path for path in both if self._entry_for(path) != self._entries[path]]

    def describe_anew(self, replacing: Container[str]) -> None:
        """Make the next manifest describe what the dataset has, but for files that are about to be sent."""
        self._entries = {path: self._entry_for(path) for path in self.held if path not in replacing}

    def send(self, files: Sequence[OutgoingFile], message: str) -> list[OutgoingFile]:
        """Commit `files` together with the manifest, and return those of them that arrived."""
        for file in files:
            self._entries.pop(file.path, None)
            if file.size and self._is_year_file(file.path):
                self._entries[file.path] = _Entry.of(file)
        manifest = _Manifest(files=dict(sorted(self._entries.items())))
        content = manifest.model_dump_json(indent=1).encode() + b"\n"
        if content != self._stored and (self._entries or self._stored):
            files = [*files, OutgoingFile(MANIFEST, content)]
            self._stored = content
        return [file for file in self._dataset.send(files, message) if file.path != MANIFEST]

    def _list(self, also_expected: list[str]) -> dict[str, HubFile]:
        dataset, held = self._dataset, {}
        for folder in self._folders:
            for path, file in dataset.hub.folder(folder, dataset.head).items():
                if file and file.size and self._is_year_file(path):
                    held[path] = file
        expected = {*self._entries, *filter(self._is_year_file, also_expected)}
        if not self.has_manifest:
            years = (*LIKELY_YEARS, UNKNOWN_PARTITION)
            expected.update(f"{folder}/{year}.jsonl" for folder in self._folders for year in years)
        by_name = dataset.look_up(sorted(expected | held.keys()))
        for path, file in sorted(by_name.items()):
            if file.size and file != held.get(path):
                raise _short_listing(path)
        for path in sorted(self._entries.keys() - held.keys()):
            self._check_is_absent(path)
        return held

    def _check_is_absent(self, path: str) -> None:
        """A listing can leave a file out, so the file itself is asked for."""
        with tempfile.TemporaryDirectory() as folder:
            part = PartFile(Path(folder) / "copy", "hub")
            try:
                self._dataset.hub.fetch(path, part, self._dataset.head)
            except RecordFault:
                return
            if part.received:
                raise _short_listing(path)

    def _entry_for(self, path: str) -> _Entry:
        entry, held = self._entries.get(path), self.held[path]
        if entry and entry.describes(held):
            return entry
        ours = OutgoingFile(path, self._root / path)
        if (self._root / path).is_file() and ours.is_same_as(held):
            return _Entry.of(ours)
        with self._dataset.copy_of(path, held) as copy:
            return _Entry.of(OutgoingFile(path, copy))

    def _is_year_file(self, path: str) -> bool:
        """Other names are ignored, since `restore` makes local paths of them."""
        folder, _, name = path.rpartition("/")
        return folder in self._folders and _YEAR_FILE.fullmatch(name) is not None


def _short_listing(path: str) -> ServiceFailure:
    return ServiceFailure("short_listing", f"Hugging Face has {path}, and omits or misstates it in a listing")
