"""The PDFs that the portal serves."""

import hashlib
from dataclasses import dataclass
from email.utils import formatdate
from pathlib import Path
from urllib.parse import unquote

from gr_pipeline.sandbox.documents import UPLOAD_PATH, Document, made_up_pdf

_FIRST_UPLOAD = 1_700_000_000


@dataclass(frozen=True)
class File:
    source: bytes | Path
    version: int

    @property
    def content(self) -> bytes:
        return self.source.read_bytes() if isinstance(self.source, Path) else self.source

    def headers(self) -> dict[str, str]:
        if isinstance(self.source, Path):
            status = self.source.stat()
            tag = f"{status.st_mtime_ns:x}{status.st_size:x}"
        else:
            tag = hashlib.sha256(self.source).hexdigest()[:16]
        return {
            "Content-Type": "application/pdf",
            "ETag": f'"{tag}:0"',
            "Last-Modified": formatdate(_FIRST_UPLOAD + self.version, usegmt=True),
        }


class Files:
    """Files by `folder/name`, ignoring case as IIS does."""

    def __init__(self) -> None:
        # A string stands for the PDF made up from it, which is built only when asked for.
        self._sources: dict[str, bytes | Path | str] = {}
        self._versions: dict[str, int] = {}

    def add(self, document: Document) -> None:
        self.put(document.location, document.location if document.pdf is None else document.pdf)

    def put(self, location: str, source: bytes | Path | str | None) -> None:
        key = location.lower()
        if self._sources.pop(key, None) is not None:
            self._versions[key] = self._versions.get(key, 0) + 1
        if source is not None:
            self._sources[key] = source

    def at(self, path: str) -> File | None:
        decoded, prefix = unquote(path).lower(), unquote(UPLOAD_PATH).lower()
        if not decoded.startswith(prefix):
            return None
        key = decoded.removeprefix(prefix)
        if key not in self._sources and key.startswith("marathi/"):
            key = key.replace("marathi/", "english/", 1)
        source = self._sources.get(key)
        if source is None:
            return None
        return File(made_up_pdf(source) if isinstance(source, str) else source, self._versions.get(key, 0))
