"""Made-up Government Resolutions and their PDFs."""

import datetime
import random
from collections.abc import Sequence
from dataclasses import dataclass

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

    @property
    def path(self) -> str:
        return f"{UPLOAD_PATH}English/{self.code}.pdf"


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


def made_up_pdf(text: str, *unused_streams: bytes) -> bytes:
    """A valid one-page PDF that shows `text`."""
    shown = text.encode("unicode_escape").replace(b"\\", b"\\\\").replace(b"(", b"\\(").replace(b")", b"\\)")
    streams = (b"BT /F1 12 Tf 72 770 Td (%s) Tj ET" % shown, *unused_streams)
    objects = (
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 5 0 R"
        b" /Resources << /Font << /F1 4 0 R >> >> >>",
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
        *(b"<< /Length %010d >>\nstream\n%s\nendstream" % (len(data), data) for data in streams),
    )
    count = len(objects) + 1
    pdf, index = bytearray(b"%PDF-1.4\n"), b"xref\n0 %d\n0000000000 65535 f \n" % count
    for number, content in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(pdf)
        pdf += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    pdf += index + b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%010d\n%%%%EOF\n" % (count, len(pdf))
    return bytes(pdf)
