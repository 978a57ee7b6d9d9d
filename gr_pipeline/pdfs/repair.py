"""What an audit finds, and mending it."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gr_pipeline.errors import Failure, RecordFault
from gr_pipeline.holders.fetcher import BYTES_LOST, PdfFetcher
from gr_pipeline.ledger import corrections
from gr_pipeline.ledger.record import Download
from gr_pipeline.ledger.versions import first_version, version_with
from gr_pipeline.pdfs.local_index import LocalPdfIndex
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session
from gr_pipeline.run.stage_loop import StageLoop, Step
from gr_pipeline.workspace import pdf_files
from gr_pipeline.workspace.run_files import RunFiles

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


_REMEDIES = {  # for these faults the right bytes must be on this machine
    "local_corrupt": "restored; the damaged file is kept beside it",
    "local_missing": "restored",
    "hub_missing": "the next sync sends it",
    "hub_mismatch": "the next sync sends it beside the other bytes",
    "imported_mismatch": "the row now names the item's PDF; the imported file is kept beside it",
}
_UPLOADS = ("item_missing", "archive_missing", "archive_mismatch")
_QUEUED = {  # the check has corrected these rows
    **dict.fromkeys(_UPLOADS, "the next weekly run or backfill uploads it"),
    "wayback_missing": "the next weekly run or backfill asks for a new capture",
    "wayback_mismatch": "the next weekly run or backfill asks for a new capture",
}


class Repair:
    """Fetches the bytes that are needed to make a missing copy again."""

    def __init__(self, session: Session, findings: Findings) -> None:
        self._session, self._findings, self._workspace = session, findings, session.workspace
        self._fetcher = PdfFetcher(session)

    def run(self) -> None:
        session, faults = self._session, self._findings.faults
        missing = self._missing()
        faults += (Fault("local_missing", copy) for copy in missing)
        left_alone = len(self._findings.absent) - len(missing)
        if left_alone:
            session.result.note(
                f"{left_alone:,} absent PDFs are not known to have been here. "
                "`plan` and `download` fetch those."
            )
        fetches = [fault for fault in faults if fault.kind in _REMEDIES]
        if session.dry_run:
            uploads = sum(fault.kind in _UPLOADS for fault in faults)
            session.result.note(
                f"A repair would restore {len(fetches):,} PDFs and queue {uploads:,} uploads."
            )
            return
        for fault in faults:
            fault.mended = _QUEUED.get(fault.kind, "")
        for fault in fetches:
            fault.obstacle = "The repair ended before its turn; run it again."
        loop = StageLoop(session, "repair")
        loop.work_through(Step(fetches, self._restore, _give_up, name=lambda fault: fault.copy.key))
        repaired = loop.finish()
        session.result.errors += (error for error in repaired.errors if not error.subject)  # why it stopped
        session.result.worsen(repaired.status)
        session.refresh_status()

    def _missing(self) -> list[Copy]:
        """The absent files that belong here: all, if most are here; else those that once were."""
        absent = self._findings.absent
        if len(absent) <= self._findings.present:
            return absent
        once_here = {file.unique_code for file in LocalPdfIndex(self._session).files.values()}
        for earlier in RunFiles.all(self._workspace):
            once_here |= {
                tried.get("unique_code") for tried in earlier.downloads() if tried.get("outcome") == "ok"
            }
        return [copy for copy in absent if copy.key in once_here]

    def _restore(self, fault: Fault) -> str:
        record = self._session.ledger.get(fault.copy.key)
        if fault.kind == "imported_mismatch":  # the row forgets that file's hash, and learns the item's
            unhashed = self._session.change(record.unique_code, corrections.without_hashes)
            self._fetcher.ensure_local(first_version(unhashed), ("archive.org",))
        else:
            version = version_with(record, fault.copy.sha256) or first_version(record)
            self._restore_from_this_machine(version.pdf, fault.copy.place)
            if not self._fetcher.recover(version):
                raise RecordFault(BYTES_LOST, "no place has these bytes")
        fault.mended = _REMEDIES[fault.kind]
        return "restored"

    def _restore_from_this_machine(self, version: Download, place: str) -> None:
        """A misplaced file or a duplicate may have the recorded bytes, and may be the last that does."""
        target = self._workspace.file(place)
        for path in sorted(self._by_size.get(version.size, ()), key=lambda path: path != target):
            if version.sha256 and pdf_files.has_bytes(path, version.sha256):
                if path != target:
                    if target.exists():
                        pdf_files.set_aside(self._workspace, place)
                    pdf_files.duplicate(path, target, version.sha256)
                return

    @cached_property
    def _by_size(self) -> dict[int | None, list[Path]]:
        records = self._session.ledger.records({fault.copy.key for fault in self._findings.faults})
        sizes = {version.size for record in records for version in record.versions}
        found: dict[int | None, list[Path]] = defaultdict(list)
        for path in map(self._workspace.file, pdf_files.local_pdfs(self._workspace)):
            with suppress(OSError):
                size = path.stat().st_size
                if size in sizes:
                    found[size].append(path)
        return found


def _give_up(fault: Fault, failure: Failure) -> None:
    fault.obstacle = f"It could not be restored ({failure}). Try later, or bring a copy with `import-pdfs`."
