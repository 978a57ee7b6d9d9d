"""A download in progress: a `.part` file, and a `.meta.json` that says what it is a part of."""

import errno
import shutil
from collections.abc import Iterable
from pathlib import Path

from gr_pipeline.errors import ServiceFailure, WorkspaceError
from gr_pipeline.files import read_document, write_document, writing_to
from gr_pipeline.ledger.transfer import LARGEST_PDF, NO_ROOM, Origin
from gr_pipeline.workspace.folders import MEGABYTE

PARTIAL_SUFFIXES = (".part", ".meta.json")
_SHARE_KEPT_FREE = 0.1  # of the free disk, whatever the settings say, so that the ledger can be saved


class PartFile:
    """Lies beside the finished file's place, so that moving it there is a rename."""

    def __init__(
        self, destination: Path, label: str, largest: int = LARGEST_PDF, keep_free_mb: int = 0
    ) -> None:
        self.largest, self._keep_free = largest, keep_free_mb * MEGABYTE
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
        """Add `blocks` after the first `origin.held` bytes. A file that does not fit is removed."""
        with writing_to(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._append(origin, blocks)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                self.discard()
                detail = f"{error.strerror}. Free some disk, or lower GR_MIN_FREE_MB."
                raise ServiceFailure(NO_ROOM, detail) from None

    def _append(self, origin: Origin, blocks: Iterable[bytes]) -> None:
        with self.path.open("ab") as file:
            file.truncate(origin.held)
            size, room = origin.held, origin.held + self._room()
            too_large = OSError(
                errno.ENOSPC, f"the file needs more than the {room // MEGABYTE:,} MB that can be spared"
            )
            if (origin.length or 0) > room:
                raise too_large
            write_document(self._sidecar, origin)
            try:
                for block in blocks:
                    size += len(block)
                    if size > room:
                        raise too_large
                    self.received += file.write(block)
            except BaseException:
                file.flush()
                write_document(self._sidecar, self.origin())
                raise

    def _room(self) -> int:
        free = shutil.disk_usage(self.path.parent).free
        return max(0, free - max(self._keep_free, int(free * _SHARE_KEPT_FREE)))

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self._sidecar.unlink(missing_ok=True)
