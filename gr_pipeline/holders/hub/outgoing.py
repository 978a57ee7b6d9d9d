"""A file on its way to the dataset, and comparing it with what the dataset lists."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gr_pipeline.domain.transfer import HubFile


@dataclass
class OutgoingFile:
    """A file that is to be in the dataset."""

    path: str  # in the dataset
    content: Path | bytes

    @cached_property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    @cached_property
    def sha256(self) -> str:
        return self._digest("sha256")

    def is_same_as(self, held: HubFile | None) -> bool:
        if held is None or held.size != self.size:
            return False
        if held.sha256:
            return held.sha256 == self.sha256
        return held.git_id == self.git_id("sha256" if len(held.git_id) == 64 else "sha1")

    def git_id(self, algorithm: str) -> str:
        return self._digest(algorithm, b"blob %d\0" % self.size)

    def _digest(self, algorithm: str, header: bytes = b"") -> str:
        if isinstance(self.content, bytes):
            return hashlib.new(algorithm, header + self.content).hexdigest()
        with self.content.open("rb") as file:
            return hashlib.file_digest(file, lambda: hashlib.new(algorithm, header)).hexdigest()
