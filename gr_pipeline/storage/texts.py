"""The text files: `LFS/text/YYYY-MM/<run>.jsonl.gz`, with a row for each PDF that a run read."""

import gzip
import io
import json
import zlib
from collections.abc import Container, Iterator
from itertools import count
from pathlib import Path

from gr_pipeline.domain.errors import WorkspaceError
from gr_pipeline.domain.facts import Facts
from gr_pipeline.domain.json_lines import json_line
from gr_pipeline.storage.atomic import atomic_file
from gr_pipeline.storage.workspace import Workspace, is_lfs_path

TEXT_FILES = "LFS/text/*/*.jsonl.gz"
TEXT_FEATURES = [
    {"name": "unique_code", "dtype": "string"},
    {"name": "sha256", "dtype": "string"},
    {"name": "extractor", "dtype": "int64"},
    {"name": "machine_extracted", "dtype": "bool"},
    {"name": "read", "list": "string"},
    {"name": "text", "list": "string"},
]


class TextBatch:
    """Texts that are still to be saved, held compressed."""

    def __init__(self) -> None:
        self._bytes = io.BytesIO()
        self._packer = gzip.GzipFile(fileobj=self._bytes, mode="wb", compresslevel=6, mtime=0)
        self.rows = 0

    def add(self, facts: Facts, pages: list[str]) -> None:
        row = facts.model_dump(include={feature["name"] for feature in TEXT_FEATURES}) | {"text": pages}
        self._packer.write(json_line(row).encode(errors="replace") + b"\n")
        self.rows += 1

    def save(self, workspace: Workspace, month: str, run_id: str, taken: Container[str]) -> str:
        """Write it under a name that is free, since a published file is never replaced. Returns its path."""
        self._packer.close()
        for part in count(1):
            name = f"LFS/text/{month}/{run_id}{f'-{part}' if part > 1 else ''}.jsonl.gz"
            if name not in taken and not workspace.file(name).exists():
                break
        with atomic_file(workspace.file(name)) as file:
            file.write(self._bytes.getvalue())
        return name


def stored_text(workspace: Workspace, facts: Facts) -> list[str] | None:
    """A PDF's pages, or None if its text file is not on this machine."""
    if not (facts.text_file and is_lfs_path(facts.text_file)):
        return None
    path = workspace.file(facts.text_file)
    try:
        return next(_pages_of(path, facts.sha256), None) if path.is_file() else None
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
        raise WorkspaceError(
            f"{path} is damaged ({error}). Fetch it again from the dataset, or move it away."
        ) from None


def _pages_of(path: Path, sha256: str) -> Iterator[list[str]]:
    with gzip.open(path) as lines:
        rows = (json.loads(line) for line in lines if sha256.encode() in line)
        yield from (list(map(str, row["text"])) for row in rows if row["sha256"] == sha256)
