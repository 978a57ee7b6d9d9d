"""What an audit finds, for its report and for the repair."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gr_pipeline.domain.result import Result

_REPAIR = "Run `gr-pipeline audit --repair`."
_REMOTE_REPAIR = "Run `gr-pipeline audit --remote --repair`."
_ASK = "No upload can mend that; write to info@archive.org."
EXPLANATIONS = {
    "local_corrupt": ("does not have the recorded SHA-256", _REPAIR),
    "local_missing": ("is gone from this machine", _REPAIR),
    "local_unreadable": ("cannot be read", "Check the disk and the file's permissions."),
    "bad_path": ("is not a path under LFS/", "Correct the row."),
    "hub_missing": ("is no longer in the dataset", _REMOTE_REPAIR),
    "hub_mismatch": ("has other bytes in the dataset", _REMOTE_REPAIR),
    "archive_missing": ("is not on archive.org", _REMOTE_REPAIR),
    "imported_mismatch": (
        "differs from the PDF that was imported for it",
        "`gr-pipeline audit --remote --repair` makes the item's the GR's PDF, and keeps both.",
    ),
    "archive_mismatch": ("has other bytes on archive.org", _REMOTE_REPAIR),
    "wayback_missing": ("is not in the Wayback Machine", _REMOTE_REPAIR),
    "wayback_mismatch": ("holds other bytes than the GR's PDF", _REMOTE_REPAIR),
    "item_missing": ("does not exist on archive.org", _REMOTE_REPAIR),
    "item_stuck": ("waits for a task that is stuck on archive.org", _ASK),
    "item_dark": ("has been withdrawn by archive.org", _ASK),
    "item_deleted": ("has been deleted from archive.org", _ASK),
}


class Copy(NamedTuple):
    """One place where a GR's PDF should be."""

    key: str
    sha256: str | None
    place: str  # a path, an item, or a file in an item


@dataclass(slots=True)
class Fault:
    """What an audit found wrong with a copy, and whether it was mended."""

    kind: str
    copy: Copy
    mended: str = ""  # how
    obstacle: str = ""  # to mending it


@dataclass
class Findings:
    """All that one audit has found."""

    faults: list[Fault] = field(default_factory=list)
    absent: list[Copy] = field(default_factory=list)  # named by a row, and not on this machine
    present: int = 0

    def report(self, result: Result, *, repairing: bool) -> None:
        result.count("faults", len(self.faults))
        if repairing:
            result.count("mended", sum(bool(fault.mended) for fault in self.faults))
        for fault in self.faults:
            key, _, place = fault.copy
            if fault.mended:
                row = {"unique_code": key, "fault": fault.kind, "place": place, "remedy": fault.mended}
                result.tables.setdefault("mended", []).append(row)
            else:
                cause, remedy = EXPLANATIONS[fault.kind]
                message = f"{place} {cause} ({fault.kind}). {fault.obstacle or remedy}"
                result.problem(key, fault.kind, message, makes="failed")
