"""Made-up GRs whose files can have any name and size, and can lie on disk."""

import random
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from gr_pipeline.sandbox import documents
from gr_pipeline.sandbox.documents import UPLOAD_PATH


@dataclass(frozen=True, slots=True)
class Document(documents.Document):
    file_name: str | None = None
    folder: str = "English"
    pdf: bytes | Path | None = field(default=None, repr=False)
    department_name: str | None = None
    size_kb: int | str | None = None

    def __post_init__(self) -> None:
        if self.file_name is None:
            object.__setattr__(self, "file_name", f"{self.code}.pdf")

    @property
    def location(self) -> str:
        return f"{self.folder}/{self.file_name}"

    @property
    def path(self) -> str:
        return UPLOAD_PATH + quote(self.location, safe="/()")

    @property
    def source(self) -> bytes | Path:
        return made_up_pdf(self.location) if self.pdf is None else self.pdf

    @property
    def content(self) -> bytes:
        source = self.source
        return source.read_bytes() if isinstance(source, Path) else source

    @property
    def listed_size(self) -> str:
        if self.size_kb is not None:
            return str(self.size_kb)
        size = self.pdf.stat().st_size if isinstance(self.pdf, Path) else len(self.pdf or b"")
        return str(max(round(size / 1024), 1))


def made_up_documents(*arguments, **options) -> list[Document]:
    made = documents.made_up_documents(*arguments, **options)
    return [Document(each.department, each.code, each.title, each.date) for each in made]


def made_up_pdf(text: str, size: int | None = None) -> bytes:
    """A valid one-page PDF showing `text`, padded to `size` bytes if that is more than it needs."""
    bare = documents.made_up_pdf(text, b"")
    if size is None or size <= len(bare):
        return bare
    return documents.made_up_pdf(text, random.Random(text).randbytes(size - len(bare)))
