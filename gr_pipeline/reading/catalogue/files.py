"""Writing a site: it is made in a scratch folder, and replaces the earlier one only when it is whole."""

import gzip
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import date, timedelta
from itertools import islice
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from gr_pipeline.errors import UsageError, WorkspaceError
from gr_pipeline.files import write_if_changed, writing_to
from gr_pipeline.search.index import Row

Place = tuple[int, int]  # an offset and a length in the spool
_MARK = b"# Built by `gr-pipeline site`, and not for git.\n*\n"


def present(**fields: object) -> dict[str, object]:
    """The fields that have a value. The scripts expect the others to be absent."""
    return {name: value for name, value in fields.items() if value}


class Spool:
    """A scratch file for what a build needs again later, and should not hold in memory meanwhile."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._end = file, 0

    def put(self, content: bytes) -> Place:
        place = self._end, len(content)
        self._end += self._file.write(content)
        return place

    def get(self, place: Place) -> bytes:
        self._file.flush()
        return os.pread(self._file.fileno(), place[1], place[0])


class SiteFiles:
    """The files of a site that is being made."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._digest = hashlib.sha256()
        for name in ("text", "gr"):  # even if they stay empty, they must replace those of the last build
            (folder / name).mkdir(parents=True)

    def path(self, name: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, name: str, content: bytes) -> None:
        self.path(name).write_bytes(content)

    def data(self, name: str, content: bytes) -> None:
        """A JSON file for the scripts. It is stored compressed, so it is small on any host."""
        self._digest.update(name.encode() + content)
        self.write(f"unnamed/{name}.json.gz", gzip.compress(content, compresslevel=6, mtime=0))

    def blocks(self, name: str, items: Iterable[bytes], size: int) -> None:
        """A list, as numbered files of `size` items."""
        rest = iter(items)
        for number, block in enumerate(iter(lambda: list(islice(rest, size)), [])):
            self.data(f"{name}/{number}", b"[%s]" % b",".join(block))

    def copy_index(self, index: Path, texts: Path) -> None:
        """The texts' files are named for their content, so they keep their addresses from build to build."""
        for path in sorted(index.rglob("*.gz")):
            name, content = f"index/{path.relative_to(index)}", path.read_bytes()
            self._digest.update(name.encode() + content)
            self.write(f"unnamed/{name}", content)
        for part in texts.glob("*"):
            shutil.copytree(part, self.folder / "text" / part.name, copy_function=shutil.copyfile)

    def sizes(self) -> list[int]:
        return [path.stat().st_size for path in self.folder.rglob("*") if path.is_file()]

    def leave_off_texts(self, rows: Sequence[Row], excess: float) -> str | None:
        """Delete the oldest texts until `excess` bytes are freed. Gives the first day whose texts stay."""
        newest: dict[str, str] = {}  # by file, the day of its newest GR
        for row in rows:
            if "text" in row:
                name = row["text"][0]
                newest[name] = max(newest.get(name, ""), row.get("date", date.min.isoformat()))
        last_day = None
        for name in sorted(newest, key=newest.__getitem__):
            if excess <= 0 and newest[name] != last_day:
                break
            path = self.folder / f"text/{name}.gz"
            excess -= path.stat().st_size
            path.unlink()
            last_day = newest[name]
        if last_day is None:
            return None
        return (date.fromisoformat(last_day) + timedelta(days=1)).isoformat()

    def name_build(self) -> str:
        """Move the data to a folder named for its content, so that no cache can mix two builds."""
        build = self._digest.hexdigest()[:12]
        (self.folder / "unnamed").rename(self.path(f"data/{build}"))
        return build


def check_output(output: Path) -> None:
    """Refuse a folder in which a build could replace somebody's files."""
    mark = output / ".gitignore"
    if output.exists() and not output.is_dir():
        raise UsageError(f"--output {output} is a file. Name a folder.")
    is_ours = mark.is_file() and mark.read_bytes() == _MARK
    if output.exists() and any(output.iterdir()) and not is_ours:
        raise UsageError(f"{output} holds files that are not a catalogue. Choose a new or empty --output.")


@contextmanager
def replacing(output: Path) -> Iterator[SiteFiles]:
    """Files that others have added beside the site's own, such as a CNAME, stay."""
    check_output(output)
    write_if_changed(output / ".gitignore", _MARK)
    scratch = output / ".building"
    with writing_to(output), _alone_in(output):
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            yield SiteFiles(scratch / "new")
            (output / "sitemap.xml").unlink(missing_ok=True)  # not every build makes one
            # site.json names the rest, so it is last.
            for made in sorted((scratch / "new").iterdir(), key=lambda path: path.name == "site.json"):
                if (output / made.name).is_dir():
                    (output / made.name).rename(scratch / f"old-{made.name}")
                made.replace(output / made.name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _alone_in(output: Path) -> AbstractContextManager[object]:
    try:
        return FileLock(output / ".lock").acquire(timeout=0)
    except Timeout:
        raise WorkspaceError(f"Another build is writing {output}. Wait for it to end.") from None
