"""The portal's pages as they were received: loose while a job runs, then one archive per job."""

import itertools
import shutil
import tarfile
from collections.abc import Callable
from pathlib import Path

from gr_pipeline.storage.atomic import atomic_file, writing_to
from gr_pipeline.storage.workspace import Workspace


class Snapshots:
    """Keeps each page that one crawl receives."""

    def __init__(self, workspace: Workspace, job: str) -> None:
        """`job` is `<workflow>/<date>/<run id>`."""
        self._folder = workspace.pages / job
        self._numbers = itertools.count(1)

    def add(self, label: str, page: bytes) -> None:
        ending = "json" if page.startswith((b"{", b"[")) else "html"
        path = self._folder / f"{next(self._numbers):06}-{label}.{ending}"
        with writing_to(path):
            self._folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(page)


def pack_snapshots(workspace: Workspace, checkpoint: Callable[[], None] = lambda: None) -> list[Path]:
    """Archive every job's loose pages, a killed job's too. Call it only while holding the lock."""
    archives = []
    for folder in sorted(workspace.pages.glob("*/????-??-??/*/")):
        archive = workspace.html / folder.relative_to(workspace.pages) / "pages.tar.xz"
        if not archive.exists():  # if it does, a kill came while the loose pages were being removed
            # Preset 0 is four times as fast as the default, for an archive that is barely larger.
            with atomic_file(archive) as file, tarfile.open(fileobj=file, mode="w:xz", preset=0) as tar:
                for page in sorted(folder.iterdir()):
                    checkpoint()
                    entry = tarfile.TarInfo(page.name)  # without the owner's account name
                    entry.size, entry.mtime = page.stat().st_size, int(page.stat().st_mtime)
                    with page.open("rb") as content:
                        tar.addfile(entry, content)
            archives.append(archive)
        shutil.rmtree(folder, ignore_errors=True)
        if not any(folder.parent.iterdir()):
            folder.parent.rmdir()
    return archives
