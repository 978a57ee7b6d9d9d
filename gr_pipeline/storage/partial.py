"""A download in progress: a `.part` file, and a `.meta.json` that says what it is a part of."""

from collections.abc import Iterable
from pathlib import Path

from gr_pipeline.domain.errors import WorkspaceError
from gr_pipeline.domain.transfer import LARGEST_PDF, Origin
from gr_pipeline.storage.atomic import writing_to
from gr_pipeline.storage.documents import read_document, write_document

PARTIAL_SUFFIXES = (".part", ".meta.json")


class PartFile:
    """Lies beside the finished file's place, so that moving it there is a rename."""

    def __init__(self, destination: Path, label: str, largest: int = LARGEST_PDF) -> None:
        self.largest = largest
        self.path, self._sidecar = (
            destination.with_name(f"{destination.name}.{label}{suffix}") for suffix in PARTIAL_SUFFIXES
        )
        self.received = 0  # by this object, over all its tries

    def origin(self) -> Origin:
        """What the bytes on disk are a part of. After a kill, only the file knows its size."""
        try:
            origin = read_document(self._sidecar, Origin)
        except WorkspaceError:  # it only saves time, so a damaged one means starting again
            return Origin()
        return origin.model_copy(update={"held": self.path.stat().st_size if self.path.exists() else 0})

    def write(self, origin: Origin, blocks: Iterable[bytes]) -> None:
        """Add `blocks` after the first `origin.held` bytes."""
        with writing_to(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.truncate(origin.held)
                write_document(self._sidecar, origin)
                try:
                    for block in blocks:
                        self.received += file.write(block)
                except BaseException:
                    file.flush()
                    write_document(self._sidecar, self.origin())
                    raise

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self._sidecar.unlink(missing_ok=True)
