"""`audit`: checking the copies on this machine and at each holder, and repairing them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, RecordFault, UsageError, WorkspaceError
from gr_pipeline.holders.base import UPLOADED_AGAIN, Explanation, Finding, Holder
from gr_pipeline.holders.fetcher import BYTES_LOST, PdfFetcher
from gr_pipeline.holders.registry import HOLDER_KINDS, holders_of
from gr_pipeline.holders.stage import Verifier
from gr_pipeline.ledger import versions
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.record import Download, GRInfo
from gr_pipeline.ledger.remote import PATHS_PER_REQUEST
from gr_pipeline.ledger.selection import EVERYTHING, RunOptions, Selection
from gr_pipeline.ledger.versions import first_version, version_with, wanted_versions
from gr_pipeline.pdfs.local_index import LocalPdfIndex
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.run.stage_loop import StageLoop, Step
from gr_pipeline.workspace import matching, pdf_files
from gr_pipeline.workspace.folders import is_lfs_path
from gr_pipeline.workspace.run_files import RunFiles

_REPAIR = "Run `gr-pipeline audit --repair`."
EXPLANATIONS = {
    "local_corrupt": Explanation("does not have the recorded SHA-256", _REPAIR),
    "local_missing": Explanation("is gone from this machine", _REPAIR),
    "local_unreadable": Explanation("cannot be read", "Check the disk and the file's permissions."),
    "bad_path": Explanation("is not a path under LFS/", "Correct the row."),
    "imported_mismatch": Explanation(
        "differs from the PDF that was imported for it",
        "`gr-pipeline audit --remote --repair` makes the item's the GR's PDF, and keeps both.",
    ),
    **{kind: it for holder in HOLDER_KINDS for kind, it in holder.explanations.items()},
}
_REMEDIES = {  # for these faults the right bytes must be on this machine
    "local_corrupt": "restored; the damaged file is kept beside it",
    "local_missing": "restored",
    "hub_missing": "the next sync sends it",
    "hub_mismatch": "the next sync sends it beside the other bytes",
    "imported_mismatch": "the row now names the item's PDF; the imported file is kept beside it",
}
_TOLERATED = 1 / 100  # of the checks may get no answer, as a few do in every long audit; those go first next
_WEEKS = 52
_SHARE_TO_CHECK = 9 / 10  # of the time budget; the rest is for the repair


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
                cause, remedy, _ = EXPLANATIONS[fault.kind]
                message = f"{place} {cause} ({fault.kind}). {fault.obstacle or remedy}"
                result.problem(key, fault.kind, message, makes="failed")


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
            uploads = sum(EXPLANATIONS[fault.kind].queued == UPLOADED_AGAIN for fault in faults)
            session.result.note(
                f"A repair would restore {len(fetches):,} PDFs and queue {uploads:,} uploads."
            )
            return
        for fault in faults:
            fault.mended = EXPLANATIONS[fault.kind].queued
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
            unhashed = self._session.change(record.unique_code, versions.without_hashes)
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


class Checks:
    """Compares rows with their copies, and adds what is wrong to the findings."""

    def __init__(self, session: Session, findings: Findings, holders: Sequence[Holder]) -> None:
        self._session, self._context = session, session.context
        self._result, self._findings = session.result, findings
        self._batch: dict[str, GRInfo] = {}
        self._verifiers = {
            holder: Verifier(session, holder, partial(self._note, holder), self._rows) for holder in holders
        }
        self._unprovable: set[str] = set()  # rows of this batch with a copy that was checked and not verified

    def local(self, records: list[GRInfo]) -> None:
        """Every byte is read again; the inventory is not consulted."""
        workspace, result, findings = self._session.workspace, self._result, self._findings
        here: dict[str, list[Copy]] = {}
        for record in records:
            result.count("unverified", record.download.sha256 is None)
            for path, version in matching.named_paths(record).items():
                copy = Copy(record.unique_code, version.sha256, path)
                if not is_lfs_path(path):
                    findings.faults.append(Fault("bad_path", copy))
                elif not pdf_files.is_here(workspace, path):
                    findings.absent.append(copy)
                    result.count("absent")
                else:
                    findings.present += 1
                    if version.sha256:
                        here.setdefault(path, []).append(copy)
                    elif pdf_files.is_broken(workspace, path):
                        result.warn(f"{path} is not a whole PDF. `plan` and `download` fetch it again.")

        def unreadable(path: str, _error: OSError) -> None:
            findings.faults += (Fault("local_unreadable", copy) for copy in here[path])

        for file in pdf_files.hash_files(workspace.root, here, unreadable):
            for copy in here[file.path]:
                if copy.sha256 == file.sha256:
                    result.count("verified")
                else:
                    findings.faults.append(Fault("local_corrupt", copy))
            self._context.stop.check_signal()

    def remote(self, records: list[GRInfo]) -> None:
        self._batch = {record.unique_code: record for record in records}
        for holder, verifier in self._verifiers.items():
            verifier.check([record.unique_code for record in records if holder.to_check(record)])
        for key in self._unprovable:  # these have had their turn too, or they would be first in every audit
            self._session.write(self._session.change, key, versions.audited)
        self._unprovable.clear()

    def finish(self) -> None:
        """A copy whose holder gave no answer is neither a fault nor a pass."""
        for holder, verifier in self._verifiers.items():
            checked = verifier.loop.finish()
            self._result.count(f"{holder.label}_unchecked", verifier.asked - verifier.answered)
            self._result.errors += checked.errors
            is_many = checked.counters["failed"] > _TOLERATED * checked.counters["due"]
            self._result.worsen("partial" if is_many else checked.status)

    def _rows(self, keys: Sequence[str]) -> Iterator[GRInfo]:
        """As they were read: an audit that only reads holds no lock, so a writer may have saved since."""
        return (self._batch[key] for key in keys)

    def _note(self, holder: Holder, finding: Finding) -> None:
        key, kind = finding.version.record.unique_code, f"{holder.label}_{finding.verdict}"
        if finding.is_loss or finding.fault:
            copy = Copy(key, finding.version.sha256, finding.place)
            self._findings.faults.append(Fault(finding.fault or kind, copy))
        else:
            self._result.count(kind)
        if finding.verdict in ("unverified", "blocked"):
            self._unprovable.add(key)
        if finding.verdict == "pending":
            self._result.tables.setdefault("pending", []).append({"unique_code": key})


def parse_slice(text: str, today: date) -> tuple[int, int]:
    """`3/52`, or `auto` for this ISO week's part. Week 53 repeats the first."""
    if text.strip().lower() == "auto":
        return (today.isocalendar().week - 1) % _WEEKS + 1, _WEEKS
    numbers = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
    if not numbers:
        raise UsageError(f"{text!r} is not a slice. Write it as in 3/52, or auto.")
    return int(numbers[1]), int(numbers[2])


@dataclass(frozen=True)
class Audit:
    """Checks the ledger's claims against the PDFs, here and on the services, and can repair them."""

    context: Context

    def run(
        self,
        selection: Selection = EVERYTHING,
        *,
        remote: bool = False,
        repair: bool = False,
        slice: str | None = None,
        time_budget: str = "5h",
        max_bytes: str | None = None,
        dry_run: bool = False,
    ) -> Result:
        """Check the chosen records.

        Args:
            remote: Also check archive.org, Wayback and the Hub.
            repair: Record what is verified, and mend the rest.
            slice: Only one part, as in 3/52; auto takes this week's.
        """
        selection = selection.read_by(self.context.conventions)
        if slice is not None:
            selection = replace(selection, part=parse_slice(slice, self.context.today()))
        findings = Findings()
        # A check without a repair takes no lock and writes nothing, as a dry run does.
        with open_session(
            self.context,
            "audit",
            dry_run=dry_run or not repair,
            time_budget=time_budget,
            options=RunOptions(max_bytes=max_bytes),
        ) as session:
            session.result.dry_run = dry_run
            try:
                seconds = self.context.stop.seconds_left
                if repair:
                    seconds *= _SHARE_TO_CHECK
                with self.context.stop.within(seconds):
                    self._check(session, findings, selection, remote)
                if repair:
                    Repair(session, findings).run()
            finally:
                findings.report(session.result, repairing=repair)
        return session.result

    def _check(self, session: Session, findings: Findings, selection: Selection, remote: bool) -> None:
        result = session.result
        result.start_counting("records", "verified", "unverified", "absent")
        if selection.part:
            result.note("This is part {} of {}.".format(*selection.part))
        records: Iterator[GRInfo] = (
            it for it in Ledger(session.workspace.ledger) if selection.takes(it) and not it.has_no_file
        )
        holders = []
        if remote:
            holders = holders_of(session)
            records = _least_recently_verified(session, records, holders)
            if self.context.wants("hub") and not self.context.has("hub"):
                result.note("Hugging Face was not checked, since GR_HF_REPO is not set.")
        checks = Checks(session, findings, holders)
        while batch := list(islice(records, PATHS_PER_REQUEST)):
            self.context.stop.check_signal()
            if self.context.stop.out_of_time:
                result.count("left", len(batch))
                continue
            result.count("records", len(batch))
            checks.local(batch)
            checks.remote(batch)
        checks.finish()
        left = result.counters.get("left")
        if not (result.counters["records"] or left):
            for code in selection.codes:
                message = "No chosen record has this code. Check it."
                result.problem(code, "unknown_code", message, makes="failed")
        unchecked = left or any(result.counters[f"{holder.label}_unchecked"] for holder in holders)
        if not (unchecked and self.context.stop.out_of_time):
            return
        if remote and not session.dry_run:
            result.note("The time budget has ended. The next audit begins with the GRs that were left.")
        else:
            result.warn("The time budget ended before all was checked. Raise it, or check a smaller --slice.")


def _least_recently_verified(
    session: Session, records: Iterator[GRInfo], holders: list[Holder]
) -> Iterator[GRInfo]:
    today = session.now().date()
    for _, key in sorted((_last_checked(record, holders, today), record.unique_code) for record in records):
        try:
            yield session.ledger.get(key)
        except WorkspaceError:
            if not session.dry_run:
                raise
            del session.ledger  # an audit that only reads holds no lock, so a writer may have saved
            yield session.ledger.get(key)


def _last_checked(record: GRInfo, holders: list[Holder], today: date) -> date:
    """The day since which every copy that the row claims has been looked at.

    A copy that was sent so lately that it may not show yet counts as today's, and so goes last.
    """
    days = []
    for version in wanted_versions(record):
        for holder in holders:
            copy = version.copy(holder.name)
            if copy.is_claimed and holder.may_yet_appear(version):
                days.append(today)
            elif copy.is_claimed:
                days.append(copy.verified_on or date.min)
    last = max(min(days, default=date.min), record.download.audited_on or date.min)
    if last > today + timedelta(days=1):  # a clock was wrong
        return date.min
    return last
