"""Made-up Government Resolutions and their PDFs."""

import datetime
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

UPLOAD_PATH = "/Site/Upload/Government%20Resolutions/"

_ACTIONS = ("Sanction of funds for", "Creation of posts for", "Revised rules on", "A committee to study")
_SUBJECTS = ("moonlight storage", "cloud counting", "the sandcastle survey", "kite traffic", "echo repairs")
_MARATHI_SUBJECTS = ("चांदणे साठवण", "ढग मोजणी", "पतंग वाहतूक")


@dataclass(frozen=True, slots=True)
class Document:
    department: str  # the dropdown value
    code: str
    title: str
    date: datetime.date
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


def made_up_documents(
    count: int,
    departments: Sequence[str] = ("05",),
    newest: datetime.date = datetime.date(2026, 3, 2),
    per_day: int = 5,
    seed: int = 0,
) -> list[Document]:
    """Documents in listing order, dealt to the departments in turn. Seeds 0-999 share no code."""
    choose = random.Random(seed).choice
    documents = []
    for number in range(count):
        days_back, slot = divmod(number, per_day)
        day = newest - datetime.timedelta(days=days_back)
        department = departments[number % len(departments)]
        code = f"{day.year:04}{day.month:02}{day.day:02}{slot:05}{seed % 1000:03}{department[-2:]:0>2}"
        if number % 7 == 3:
            title = f"काल्पनिक शासन निर्णय {number + 1}: {choose(_MARATHI_SUBJECTS)} योजनेबाबत"
        else:
            title = f"Made-up resolution {number + 1}: {choose(_ACTIONS)} {choose(_SUBJECTS)}"
        documents.append(Document(department, code, title, day))
    return documents


def made_up_pdf(text: str, size: int | None = None) -> bytes:
    """A valid one-page PDF showing `text`, padded to `size` bytes if that is more than it needs."""
    shown = text.encode("unicode_escape").replace(b"\\", b"\\\\").replace(b"(", b"\\(").replace(b")", b"\\)")
    bare = _pdf(shown, b"")
    if size is None or size <= len(bare):
        return bare
    return _pdf(shown, random.Random(text).randbytes(size - len(bare)))


def _pdf(shown: bytes, padding: bytes) -> bytes:
    # Numbers have a fixed width, so that padding adds exactly its own length.
    drawing = b"BT /F1 12 Tf 72 770 Td (%s) Tj ET" % shown
    objects = (
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 5 0 R"
        b" /Resources << /Font << /F1 4 0 R >> >> >>",
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        *(b"<< /Length %010d >>\nstream\n%s\nendstream" % (len(data), data) for data in (drawing, padding)),
    )
    pdf, index = bytearray(b"%PDF-1.4\n"), b"xref\n0 7\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(pdf)
        pdf += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    pdf += index + b"trailer\n<< /Size 7 /Root 1 0 R >>\nstartxref\n%010d\n%%%%EOF\n" % len(pdf)
    return bytes(pdf)
