"""What a machine read from one PDF: a row of `import/documents/facts/`."""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

from gr_pipeline.domain.json_lines import json_line
from gr_pipeline.domain.record import GRInfo


class _Part(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True)


class Cited(_Part):
    """An entry in a GR's list of earlier orders: as written, and the number and ISO date in it."""

    text: str
    number: str | None = None
    date: str | None = None


class Signed(_Part):
    """What a digital signature says of itself. Its validity is not checked."""

    signer: str | None = None
    time: str | None = None
    covers_whole_file: bool = False


class Facts(_Part):
    """The facts of one PDF of one GR. The PDF is the authority."""

    unique_code: str  # as in the ledger
    subject: str | None = None
    number: str | None = None
    sha256: str
    extractor: int = 0
    machine_extracted: bool = True
    pages: int = 0
    read: tuple[str, ...] = ()  # how each page was read
    cites: tuple[Cited, ...] = ()
    signatures: tuple[Signed, ...] = ()
    error: str | None = None  # why the PDF could not be read
    text_file: str | None = None  # the file under LFS/text/ that holds its pages

    @property
    def signer(self) -> str | None:
        return next((signature.signer for signature in self.signatures if signature.signer), None)

    def to_line(self) -> bytes:
        """The row as it is stored, without the line end. A search reads only its first three fields."""
        return json_line(self.model_dump(mode="json"), sort_keys=False).encode(errors="replace")


def current_facts(record: GRInfo, rows: Sequence[Facts]) -> Facts | None:
    """Of one GR's rows, that of its newest version, preferring one that could be read.

    An inherited record has no checksum, so any row may describe its PDF.
    """
    rank = {version.sha256: number for number, version in enumerate(record.versions) if version.sha256}
    ours = [row for row in rows if row.sha256 in rank or not record.download.sha256]
    return max(ours, key=lambda row: (not row.error, rank.get(row.sha256, -1)), default=None)
