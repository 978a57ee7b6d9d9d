"""What this machine has to offer the dataset: its files, and what its ledger says about them."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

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
