"""Bringing an inherited `grinfo` ledger into the workspace, byte for byte."""

import filecmp
import shutil
from pathlib import Path

from gr_pipeline.domain.errors import UsageError, WorkspaceError
from gr_pipeline.storage.atomic import atomic_file
from gr_pipeline.storage.workspace import LEDGER_FOLDER, Workspace

_YEAR_FILES = ("[0-9][0-9][0-9][0-9].jsonl", "unknown.jsonl")


def year_files(source: Path) -> list[Path]:
    """The files of the ledger in a folder, or in its `grinfo/` or `import/grinfo/`. Empty if it has none."""
    for folder in (source / LEDGER_FOLDER, source / "grinfo", source):
        if files := sorted(path for pattern in _YEAR_FILES for path in folder.glob(pattern)):
            return files
    return []


def ledger_in(source: Path) -> list[Path]:
    """`year_files` of a `--source`. Raises for a packed ledger, a single year file or an empty ledger."""
    if source.name.lower().endswith((".jsonl", ".tar.gz", ".tgz", ".tar", ".zip")):
        raise UsageError(f"{source} is one file. Unpack it if it is packed, and give --source the folder.")
    files = year_files(source)
    if files and not any(path.stat().st_size for path in files):
        raise UsageError(
            f"The ledger in {files[0].parent} is empty. Copy it again, or leave that source out."
        )
    return files


def copy_ledger(files: list[Path], workspace: Workspace) -> None:
    """Copy the files that the workspace lacks. Raises if it has other ones. The caller holds the lock."""
    by_name = {path.name: path for path in files}
    for path in (*files, *year_files(workspace.ledger)):
        if path.name not in by_name or not filecmp.cmp(path, by_name[path.name], shallow=False):
            raise WorkspaceError(
                f"{path} belongs to another ledger than {files[-1].parent}, and none is overwritten. "
                "Name one ledger with --source, or none to go on with the workspace's."
            )
    for name, path in by_name.items():
        if not (workspace.ledger / name).exists():
            with path.open("rb") as source, atomic_file(workspace.ledger / name) as target:
                shutil.copyfileobj(source, target)
