"""What this machine has to offer the dataset: its files, and what its ledger says about them."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gr_pipeline.errors import WorkspaceError
from gr_pipeline.ledger.changes import ChangeLog
from gr_pipeline.ledger.columns import Columns
from gr_pipeline.ledger.config import ArchiveConfig
from gr_pipeline.ledger.json_lines import year_files
from gr_pipeline.ledger.paths import PDF_FOLDER
from gr_pipeline.ledger.record import UNKNOWN_PARTITION, GRInfo
from gr_pipeline.ledger.versions import versions_of
from gr_pipeline.ledger.year_files import Damage, Ledger
from gr_pipeline.workspace.folders import Workspace
from gr_pipeline.workspace.partial import PARTIAL_SUFFIXES
from gr_pipeline.workspace.run_files import RunFiles

_UNFINISHED = (*PARTIAL_SUFFIXES, ".damaged")
_NOT_TEXT = re.compile(r"[\x00-\x1f\ud800-\udfff]")


def lfs_paths(workspace: Workspace, passed_over: Callable[[str, str], None]) -> Iterator[str]:
    """The finished files under `LFS/`, PDFs first. No hidden file, and no link that leads out of it."""
    inside = workspace.lfs.resolve()  # LFS/ itself may be a link to a larger disk

    def walk(folder: str) -> Iterator[str]:
        if folder.startswith("LFS/runs/") and RunFiles(workspace.root / folder).is_open():
            return
        with os.scandir(workspace.root / folder) as scan:
            entries = sorted(scan, key=lambda entry: (entry.name != "pdfs", entry.name))
        for entry in entries:
            path = f"{folder}/{entry.name}"
            if entry.name.startswith(".") or entry.name.endswith(_UNFINISHED) or path == "LFS/lost+found":
                continue
            if _NOT_TEXT.search(entry.name):
                passed_over(ascii(path), "its name is not plain UTF-8 text. Rename it")
            elif entry.is_dir(follow_symlinks=False):
                yield from walk(path)
            elif entry.is_file() and (not entry.is_symlink() or Path(entry).resolve().is_relative_to(inside)):
                yield path
            else:
                passed_over(
                    path, "it is neither a file nor a link to one under LFS/. Put the file itself there"
                )

    return walk("LFS") if workspace.lfs.is_dir() else iter(())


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

    def read(self, workspace: Workspace, checkpoint: Callable[[], None]) -> None:
        ledger, config = Ledger(workspace.ledger), workspace.config
        try:
            for line in ledger.lines():
                checkpoint()
                if isinstance(line, Damage):
                    self.damage = self.damage or str(line)
                if line.record:
                    self.rows_in[line.path.name] += 1
                    self._add(line.record, config)
            if _has_blank_dates(ledger.path(UNKNOWN_PARTITION)):
                self.columns.allow_blank_dates()
            ChangeLog(workspace.changes)  # which raises if it is damaged
            self.files = [*ledger.files(), *year_files(workspace.changes)]
        except WorkspaceError as error:
            self.damage = self.damage or str(error)
        for path in self.files:
            if path.is_symlink() and not path.resolve().is_relative_to(workspace.root.resolve()):
                self.damage = f"{path.name} is a link that leaves the workspace. Put the file itself there."

    def may_publish(self, path: str, config: ArchiveConfig) -> bool:
        """Under a list of licences, a document that no row names has no licence to show."""
        if path in self.sha256_of:
            return path not in self.withheld
        return not (config.licences and path.startswith(f"{PDF_FOLDER}/"))

    def _add(self, record: GRInfo, config: ArchiveConfig) -> None:
        self.columns.add(record)
        for version in versions_of(record):
            if version.recorded_path and not config.permits(record):
                self.withheld.add(version.recorded_path)
            if (path := version.recorded_path) and not self.sha256_of.get(path):
                self.sha256_of[path] = version.sha256
                self.pdf_bytes += version.pdf.size or 0


def _has_blank_dates(path: Path) -> bool:
    return path.is_file() and re.search(rb'"gr_date"\s*:\s*""', path.read_bytes()) is not None
