"""Comparing what a row claims with what archive.org and the Hub list."""

from typing import Literal

from gr_pipeline.domain.due import unsent_versions
from gr_pipeline.domain.item import Item
from gr_pipeline.domain.paths import Fingerprint, item_file_name, recorded_sha1
from gr_pipeline.domain.record import Download, GRInfo

# "unverified": a file is there, and no checksum can show that it is the right one.
Verdict = Literal["verified", "unverified", "pending", "unsynced", "missing", "mismatch"]


def claimed_in_item(record: GRInfo) -> list[Download]:
    """The versions that the row says its item holds."""
    if not record.download.ok:
        return [record.download] if record.item_has_document else []
    unsent = unsent_versions(record)
    return [version for version in record.versions if version not in unsent]


def in_item(record: GRInfo, version: Download, item: Item, local: Fingerprint | None = None) -> Verdict:
    """`local` describes a file with the recorded bytes, and adds the MD5 that the ledger lacks."""
    if item.holding(local or version):
        return "verified"
    if version.sha256 is None:
        later = {file.name for file in record.archive.files}
        names = (file.name for file in item.files if file.original and file.name not in later)
        if any(name.lower().endswith(".pdf") and not name.startswith("history/") for name in names):
            return "unverified"
    if item.pending and not item.stuck:
        return "pending"
    file = item.file(item_file_name(record, version))
    if file is None:
        return "missing"
    comparable = (file.sha1 and (local or recorded_sha1(version))) or (file.md5 and local)
    return "mismatch" if comparable else "unverified"


def on_hub(version: Download, size: int | None, sha256: str | None) -> Verdict:
    """`size` and `sha256` are the Hub's for the version's path. Without a size it has no such file."""
    if size is None:
        return "missing" if version.on_hub else "unsynced"
    if version.sha256 is None:
        return "unverified"
    if sha256 is None:
        return "unverified" if version.size in (size, None) else "mismatch"
    return "verified" if sha256 == version.sha256 else "mismatch"
