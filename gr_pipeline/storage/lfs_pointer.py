"""Recognising the three lines that git checks out in place of a file that Git LFS has not fetched."""

import codecs
from pathlib import Path

from gr_pipeline.domain.errors import WorkspaceError

_FIRST_LINE = b"version https://git-lfs.github.com/spec/"


def is_lfs_pointer(start: bytes) -> bool:
    return start.removeprefix(codecs.BOM_UTF8).startswith(_FIRST_LINE)


def refuse_lfs_pointer(path: Path, start: bytes) -> None:
    """A pointer is not damage: its content is safe elsewhere, and repairing it would replace that."""
    if is_lfs_pointer(start):
        raise WorkspaceError(
            f"{path} is a Git LFS pointer, and its content has not been fetched. "
            "Run `git lfs install` and `git lfs pull`. In a workflow, give the checkout `lfs: true`."
        )
