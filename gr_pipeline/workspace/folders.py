"""The folders of an archive, its `archive.toml`, and the `.env` files that apply to it."""

import json
import shutil
import tomllib
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Self

from pydantic import ValidationError

from gr_pipeline.errors import RecordFault, UsageError
from gr_pipeline.files import WriterLock, remove_leftovers
from gr_pipeline.ledger.config import DEFAULT_CONFIG, ArchiveConfig
from gr_pipeline.ledger.source import DEFAULT_SOURCE, Source
from gr_pipeline.ledger.writer import Journal
from gr_pipeline.settings import nearest_env_file, process_variables, read_env_file

CONFIG_FILE = "archive.toml"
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
_ROOT = "GR_ROOT"
OF_ONE_ARCHIVE = ("GR_HEARTBEAT_URL", "GR_HF_REPO")  # no archive may take these from another


def read_config(path: Path) -> ArchiveConfig:
    try:
        return checked_config(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        return DEFAULT_CONFIG
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}). Check that file.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"{path} is not TOML: {error}. Correct it; docs/sources.md has an example."
        ) from None
    except UsageError as error:
        raise UsageError(f"{path} cannot be used. {error}") from None


def checked_config(values: dict[str, Any]) -> ArchiveConfig:
    if values == {"source": DEFAULT_SOURCE}:
        return DEFAULT_CONFIG
    try:
        config = ArchiveConfig.model_validate(values)
    except ValidationError as error:
        faults = "; ".join(
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
        )
        raise UsageError(f"Correct {faults}. docs/sources.md describes each value.") from None
    _ = config.conventions  # which checks the values against the source
    return config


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
        self.restored = self.documents / "restored.json"
        self.plans = self.documents / "plans"
        self.quota = self.documents / "quota.json"
        self.config_file = root / CONFIG_FILE
        self.logs = root / "import/logs"
        self.lock = WriterLock(self.logs, lambda: remove_leftovers(root / "import", self.lfs, self.readme))
        self.lfs = root / "LFS"
        self.journal = Journal(self.logs / "journal", self.documents)
        self.html = self.lfs / "html"
        self.runs = self.lfs / "runs"
        self.export = root / "export/orgpedia_mahgetNewGR"
        self.readme = root / "README.md"
        self.prefect = root / ".prefect"

    @cached_property
    def config(self) -> ArchiveConfig:
        return read_config(self.config_file)

    @property
    def conventions(self) -> Source:
        return self.config.conventions

    @property
    def pages(self) -> Path:
        return self.root / "import/websites" / (self.config.named_source or "gr.maharashtra.gov.in")

    def check_source(self, source: str | None = None) -> None:
        """Raise if the rows are of another source than this, by default the one that `archive.toml` names."""
        source, stored = source or self.config.source, None
        with suppress(OSError, ValueError, LookupError, TypeError):  # opening the ledger reports damage
            with min(self.ledger.glob("*.jsonl")).open("rb") as file:
                row = json.loads(file.readline(MEGABYTE))
            stored = row["unique_code"] and (row.get("source") or DEFAULT_SOURCE)
        if stored and stored != source:
            raise UsageError(
                f"The ledger in {self.root} is of {stored}, not {source}, and one archive has one source. "
                f"Restore its {CONFIG_FILE} as it was, or start the other archive in another folder."
            )

    def check_is_inherited(self, command: str) -> None:
        """For the commands that take over the data of Maharashtra's earlier archives."""
        source = self.config.named_source
        if source:
            raise UsageError(f"{command} is for GRs, and {self.root} is of {source}. Choose another --root.")

    @classmethod
    def find(cls, root: Path | None) -> Self:
        """The workspace at `root`, or else the nearest one at or above the current folder."""
        start = (root or Path.cwd()).expanduser().resolve()
        folders, where = [start], str(start)
        if root is None:
            folders += start.parents
            where += " or above it"
        for folder in folders:
            if (folder / LEDGER_FOLDER).is_dir():
                return cls(folder)
        raise UsageError(
            f"There is no {LEDGER_FOLDER}/ in {where}. "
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


def file_variables(root: Path | None) -> dict[str, str]:
    """What the workspace's `.env` and the nearest one set. The process's own variables outrank these."""
    path = nearest_env_file()
    nearest = {}
    if path:
        nearest = read_env_file(path)
    named = root or process_variables().get(_ROOT) or nearest.get(_ROOT)
    folder = _workspace_folder(named)
    if folder is None:
        return nearest
    own = read_env_file(folder / ".env")
    if named:
        own.pop(_ROOT, None)  # it must not lead on to a workspace that these settings are not for
    if path is None or path.is_relative_to(folder):
        return own | nearest
    if (folder / LEDGER_FOLDER).is_dir() and _archive_of(path, nearest) not in (None, folder):
        not_lent = set(OF_ONE_ARCHIVE)
        if not (folder / CONFIG_FILE).exists():  # then having keys is what makes it upload, for good
            not_lent |= {"IA_ACCESS_KEY", "IA_SECRET_KEY"}
        nearest = {name: value for name, value in nearest.items() if name not in not_lent}
    return nearest | own


def _workspace_folder(named: Path | str | None) -> Path | None:
    """A folder that is named need not be a workspace yet, as for `init` and `restore`."""
    if named:
        return Path(named).expanduser().resolve()
    try:
        return Workspace.find(None).root
    except UsageError:  # a command that needs a workspace says so itself
        return None


def _archive_of(env_file: Path, variables: dict[str, str]) -> Path | None:
    """The archive that a `.env` belongs to: the one that it names, or else one with rows beside it."""
    if _ROOT in variables:
        return _workspace_folder(variables[_ROOT])
    if any((env_file.parent / LEDGER_FOLDER).glob("*.jsonl")):
        return env_file.parent
    return None
