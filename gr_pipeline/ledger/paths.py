"""Where a GR's PDF belongs: in the workspace and the dataset, and on archive.org."""

import base64
import hashlib
import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from gr_pipeline.ledger.record import Download, GRInfo
from gr_pipeline.ledger.source import Source

PDF_FOLDER = "LFS/pdfs"
_LONGEST_IDENTIFIER = 100  # that archive.org allows
_ENDING = re.compile(r"\.(?=[0-9]*[a-z])([a-z0-9]{1,8})\Z")


@dataclass(frozen=True)
class Fingerprint:
    """What identifies a file's bytes here and on each service. The hashes are hexadecimal."""

    size: int
    sha256: str
    sha1: str
    md5: str

    @property
    def sha1_base32(self) -> str:
        return base64.b32encode(bytes.fromhex(self.sha1)).decode()


def recorded_sha1(version: Download) -> str | None:
    """A version's SHA-1 as archive.org reports it, where the ledger has one that can be trusted."""
    if not (version.sha256 and version.hash):
        return None
    try:
        return base64.b32decode(version.hash).hex()
    except ValueError:
        return None


def pdf_path(record: GRInfo) -> str:
    """The canonical path of a GR's first PDF, relative to the workspace."""
    month = record.gr_date.isoformat()[:7] if record.gr_date else "unknown"
    return f"{PDF_FOLDER}/{record.department}/{month}/{record.key}.{record.ending}"


def beside(name: str, sha256: str) -> str:
    """The name for other bytes that must not replace the file called `name`."""
    ending = ending_of(name) or "pdf"
    return f"{name.removesuffix(f'.{ending}')}.{sha256[:8]}.{ending}"


def ending_of(name: str) -> str:
    """In lower case only, as in every name that this program gives."""
    found = _ENDING.search(name)
    return found[1] if found else ""


def identifier(record: GRInfo, rules: Source | None = None) -> str:
    """For a row that has no item yet, give the archive's `rules`: they hold the prefix."""
    if record.archive.identifier:
        return record.archive.identifier
    name = (rules or record.conventions).item_prefix + record.key
    if len(name) <= _LONGEST_IDENTIFIER:
        return name
    mark = "-" + hashlib.sha256(name.encode()).hexdigest()[:16]
    return name[: _LONGEST_IDENTIFIER - len(mark)] + mark


def document_name(record: GRInfo, path: str = "") -> str:
    """The name of the GR's main PDF in its archive.org item. A version's `path` shows its type."""
    if record.file_type:
        return f"{record.key}.{ending_of(path) or record.file_type}"
    stored = unquote(record.archive.url.rpartition("/")[2])
    if stored.lower().endswith(".pdf"):  # inherited rows store the file's address
        return stored
    return f"{identifier(record).removeprefix(record.conventions.item_prefix)}.pdf"


def hub_url(dataset_url: str, path: str) -> str:
    return f"{dataset_url}/resolve/main/{quote(path)}"


def in_earlier_dataset(path: str) -> str:
    """A file's path in a dataset that the earlier pipeline filled, whose root was `LFS/mahGRs`."""
    return path.removeprefix("LFS/").removeprefix("mahGRs/")


def item_url(archive_url: str, identifier: str) -> str:
    return f"{archive_url}/details/{identifier}"


def item_file_url(archive_url: str, identifier: str, name: str) -> str:
    return f"{archive_url}/download/{quote(identifier)}/{quote(name)}"
