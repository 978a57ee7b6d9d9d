"""What an archive.org item holds."""

from dataclasses import dataclass
from typing import Any

from gr_pipeline.domain.paths import Fingerprint, recorded_sha1
from gr_pipeline.domain.record import Download


@dataclass(frozen=True)
class RemoteFile:
    """A file in an item."""

    name: str
    md5: str | None  # both hashes are missing while archive.org takes the file in
    sha1: str | None
    original: bool = True  # not derived by archive.org


@dataclass(frozen=True)
class Item:
    """An archive.org item, as its metadata describes it."""

    identifier: str
    metadata: dict[str, Any]
    files: tuple[RemoteFile, ...]
    pending: bool = False  # tasks are queued, so the list of files may be stale
    stuck: bool = False

    @property
    def wayback_url(self) -> str:
        value = self.metadata.get("wayback_url") or ""
        return str(value[0] if isinstance(value, list) else value)

    @property
    def pdfs(self) -> list[RemoteFile]:
        """Those that were uploaded, and have not been replaced."""
        uploaded = (file for file in self.files if file.original and not file.name.startswith("history/"))
        return [file for file in uploaded if file.name.lower().endswith(".pdf")]

    def file(self, name: str) -> RemoteFile | None:
        return next((file for file in self.files if file.name == name), None)

    def holding(self, pdf: Download | Fingerprint) -> RemoteFile | None:
        """The file that has these bytes, under whatever name."""
        sha1, md5 = (pdf.sha1, pdf.md5) if isinstance(pdf, Fingerprint) else (recorded_sha1(pdf), None)
        matches = (file for file in self.files if (sha1 and file.sha1 == sha1) or (md5 and file.md5 == md5))
        return next((file for file in matches if not file.name.startswith("history/")), None)
