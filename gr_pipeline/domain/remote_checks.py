"""Comparing what a row claims with what archive.org and the Hub list."""

from typing import Literal

from gr_pipeline.domain.item import Item
from gr_pipeline.domain.paths import Fingerprint, recorded_sha1
from gr_pipeline.domain.transfer import HubFile
from gr_pipeline.domain.versions import Version

# "unverified": a file is there, and no checksum can show that it is the right one.
Verdict = Literal["verified", "unverified", "pending", "unsynced", "missing", "mismatch"]


def in_item(version: Version, item: Item, local: Fingerprint | None = None) -> Verdict:
    """`local` describes a file with the recorded bytes, and adds the MD5 that the ledger lacks."""
    if item.holding(local or version.pdf):
        return "verified"
    if version.sha256 is None:
        later = {file.name for file in version.record.archive.files}
        names = (file.name for file in item.files if file.original and file.name not in later)
        if any(name.lower().endswith(".pdf") and not name.startswith("history/") for name in names):
            return "unverified"
    if item.pending and not item.stuck:
        return "pending"
    file = item.file(version.item_file_name)
    if file is None:
        return "missing"
    comparable = (file.sha1 and (local or recorded_sha1(version.pdf))) or (file.md5 and local)
    return "mismatch" if comparable else "unverified"


def on_hub(version: Version, file: HubFile | None) -> Verdict:
    """`file` is what the Hub has at the version's path."""
    if file is None:
        return "missing" if version.pdf.on_hub else "unsynced"
    if version.sha256 is None:
        return "unverified"
    if file.sha256 is None:
        return "unverified" if version.pdf.size in (file.size, None) else "mismatch"
    return "verified" if file.sha256 == version.sha256 else "mismatch"
