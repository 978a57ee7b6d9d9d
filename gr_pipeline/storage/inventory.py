"""The PDFs on this machine with their hashes, kept so that only a file that changed is hashed again."""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pydantic import TypeAdapter

from gr_pipeline.domain.file_matching import LocalPdf
from gr_pipeline.storage.atomic import atomic_file, stamp
from gr_pipeline.storage.partial import PARTIAL_SUFFIXES
from gr_pipeline.storage.workspace import Workspace

CORES = os.cpu_count() or 1
_parse = TypeAdapter(LocalPdf).validate_python


class Inventory:
    """The hashes of the local PDFs. It is only a cache, so a damaged line is dropped."""

    def __init__(self, workspace: Workspace) -> None:
        self.path = workspace.documents / "inventory.jsonl"
        self.files: dict[str, LocalPdf] = {}
        self._workspace = workspace
        with suppress(FileNotFoundError), self.path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError):
                    file = _parse(json.loads(line))
                    self.files[file.path] = file

    def drop_stale(self) -> list[str]:
        """Forget the files that have gone or changed, and return the paths that need hashing."""
        root, current, unknown = f"{self._workspace.root}/", {}, []
        for path in local_pdfs(self._workspace):
            file = self.files.pop(path, None)
            if file and stamp(root + path) == (file.size, file.mtime_ns):
                current[file.path] = file
            else:
                unknown.append(path)
        self.files = current
        return unknown

    def add(self, path: str, sha256: str, unique_code: str) -> LocalPdf:
        """Note a file that has just been written and checked."""
        status = self._workspace.file(path).stat()
        self.files[path] = LocalPdf(path, sha256, status.st_size, status.st_mtime_ns, unique_code)
        return self.files[path]

    def save(self) -> None:
        with atomic_file(self.path) as target:
            for _, file in sorted(self.files.items()):
                fields = {name: getattr(file, name) for name in LocalPdf.__dataclass_fields__}
                target.write(json.dumps(fields).encode() + b"\n")


def local_pdfs(workspace: Workspace) -> Iterator[str]:
    """Every PDF under `LFS/`, relative to the workspace. That takes in the older `LFS/mahGRs/pdfs/`."""
    if workspace.lfs.is_dir():
        skipped, types = {workspace.runs, workspace.html}, workspace.conventions.file_types
        yield from (f"LFS/{path}" for path in pdfs_under(workspace.lfs, skipped, types))


def pdfs_under(
    folder: Path, skipped: Collection[Path] = (), types: Collection[str] = ("pdf",)
) -> Iterator[str]:
    """Relative paths, without hidden ones. A folder that cannot be listed raises: it may hold PDFs."""
    inside = {*skipped, folder.resolve()}  # so that a link to a folder above is not followed for ever
    with os.scandir(folder) as listing:
        entries = sorted((entry for entry in listing if entry.name[0] != "."), key=lambda entry: entry.name)
    for entry in entries:
        if entry.is_dir():
            if not inside & {path := Path(entry.path), path.resolve()}:
                yield from (f"{entry.name}/{below}" for below in pdfs_under(path, inside, types))
        elif _is_of(types, entry.name) and (entry.is_file() or entry.is_symlink()):
            yield entry.name


def _is_of(types: Collection[str], name: str) -> bool:
    _, dot, ending = name.rstrip().lower().rpartition(".")
    return bool(dot) and ending in types and not name.endswith(PARTIAL_SUFFIXES)


def hash_files(
    folder: Path, paths: Iterable[str], unreadable: Callable[[str, OSError], None]
) -> Iterator[LocalPdf]:
    """On all cores. Few files are in hand at a time, so that stopping is quick."""
    waiting = iter(paths)
    with ThreadPoolExecutor(CORES) as pool:
        while batch := {path: pool.submit(_hashed, folder, path) for path in islice(waiting, 8 * CORES)}:
            for path, hashing in batch.items():
                try:
                    yield hashing.result()
                except OSError as error:
                    unreadable(path, error)


def _hashed(folder: Path, path: str) -> LocalPdf:
    with (folder / path).open("rb") as file:
        status = os.fstat(file.fileno())  # taken first, so that a change during hashing shows next time
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return LocalPdf(path, sha256, status.st_size, status.st_mtime_ns)
