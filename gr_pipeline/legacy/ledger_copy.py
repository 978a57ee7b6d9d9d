"""Bringing an inherited `grinfo` ledger into the workspace, byte for byte."""

import filecmp
import shutil
from pathlib import Path

from gr_pipeline.domain.errors import UsageError, WorkspaceError
from gr_pipeline.legacy.split_ledger import split_ledger_in
from gr_pipeline.storage import json_lines
from gr_pipeline.storage.atomic import atomic_file
from gr_pipeline.storage.workspace import LEDGER_FOLDER, Workspace


def year_files(source: Path) -> list[Path]:
    """The files of the ledger in a clone or a folder, whole or split. Empty if it has none."""
    split = split_ledger_in(source)
    if split:
        return _whole_ledger_in(source) or json_lines.year_files(split / "urlinfos")
    return _whole_ledger_in(source)


def _whole_ledger_in(source: Path) -> list[Path]:
    for folder in (source / LEDGER_FOLDER, source / "grinfo", source):
        files = json_lines.year_files(folder)
        if files:
            return files
    return []


def ledger_in(source: Path) -> list[Path]:
    """The `grinfo` files of a `--source`. Raises for a packed ledger, a single year file or an empty one."""
    if source.name.lower().endswith((".jsonl", ".tar.gz", ".tgz", ".tar", ".zip")):
        raise UsageError(f"{source} is one file. Unpack it if it is packed, and give --source the folder.")
    files = _whole_ledger_in(source)
    if files and not any(path.stat().st_size for path in files):
        raise UsageError(
            f"The ledger in {files[0].parent} is empty. Copy it again, or leave that source out."
        )
    return files


def copy_ledger(files: list[Path], workspace: Workspace) -> None:
    """Copy the files that the workspace lacks. Raises if it has other ones. The caller holds the lock."""
    by_name = {path.name: path for path in files}
    for path in (*files, *json_lines.year_files(workspace.ledger)):
        if path.name not in by_name or not filecmp.cmp(path, by_name[path.name], shallow=False):
            raise WorkspaceError(
                f"{path} belongs to another ledger than {files[-1].parent}, and none is overwritten. "
                "Name one ledger with --source, or none to go on with the workspace's."
            )
    for name, path in by_name.items():
        if not (workspace.ledger / name).exists():
            with path.open("rb") as source, atomic_file(workspace.ledger / name) as target:
                shutil.copyfileobj(source, target)
