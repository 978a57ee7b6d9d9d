"""The folders of an archive."""

import shutil
from pathlib import Path, PurePosixPath
from typing import Self

from gr_pipeline.domain.errors import RecordFault, UsageError
from gr_pipeline.storage.atomic import remove_leftovers
from gr_pipeline.storage.journal import Journal
from gr_pipeline.storage.lock import WriterLock

LEDGER_FOLDER = "import/grinfo"
MEGABYTE = 1_000_000
NOT_FOR_GIT = (
    ".env",
    "/LFS/*",
    "!/LFS/.gitkeep",
    "/import/websites/",
    "/import/logs/",
    "/import/documents/inventory.jsonl",
    "/import/documents/plans/",
    "/.prefect/",
    ".*.tmp",
)


class Workspace:
    """An archive's folder, and where each thing lies in it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.ledger = root / LEDGER_FOLDER
        self.documents = root / "import/documents"
        self.crawl_state = self.documents / "crawl-state.json"
        self.changes = self.documents / "changes"
        self.watchlist = self.documents / "watchlist.json"
        self.claims = self.documents / "held-events.json"
        self.history = self.documents / "history.jsonl"
        self.facts = self.documents / "facts"
        self.pages = root / "import/websites/gr.maharashtra.gov.in"
        self.logs = root / "import/logs"
        self.lock = WriterLock(self.logs, lambda: remove_leftovers(root / "import", self.lfs, self.readme))
        self.lfs = root / "LFS"
        self.journal = Journal(self.logs / "journal", self.documents)
        self.html = self.lfs / "html"
        self.runs = self.lfs / "runs"
        self.export = root / "export/orgpedia_mahgetNewGR"
        self.readme = root / "README.md"
        self.prefect = root / ".prefect"

    @classmethod
    def find(cls, root: Path | None) -> Self:
        """The workspace at `root`, or else the nearest one at or above the current folder."""
        start = (root or Path.cwd()).expanduser().resolve()
        for folder in (start,) if root else (start, *start.parents):
            if (folder / LEDGER_FOLDER).is_dir():
                return cls(folder)
        raise UsageError(
            f"There is no {LEDGER_FOLDER}/ in {start}{'' if root else ' or above it'}. "
            "Run `gr-pipeline init` to start an archive there, or name one with --root or GR_ROOT."
        )

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def file(self, recorded_path: str) -> Path:
        """The file behind a path from the ledger, which may not point outside `LFS/`."""
        if not is_lfs_path(recorded_path):
            raise RecordFault("bad_path", f"{recorded_path!r} is not a path under LFS/; correct the row")
        return self.root / recorded_path

    def free_mb(self) -> int:
        """Free space for the ledger or for the PDFs, whichever has less."""
        folders = (folder for folder in (self.ledger, self.lfs) if folder.is_dir())
        return min(shutil.disk_usage(folder).free for folder in folders) // MEGABYTE


def is_lfs_path(recorded_path: str) -> bool:
    parts = PurePosixPath(recorded_path).parts
    return len(parts) > 1 and parts[0] == "LFS" and ".." not in parts and "\0" not in recorded_path
