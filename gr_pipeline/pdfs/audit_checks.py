"""An audit's checks, each of a batch of rows: this machine, the Hub, archive.org and Wayback."""

import threading
from collections.abc import Callable
from functools import partial
from operator import attrgetter

from gr_pipeline.domain import corrections, file_matching, paths, remote_checks
from gr_pipeline.domain.errors import Busy, Failure, Interrupted, RecordFault
from gr_pipeline.domain.item import Item
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.remote_checks import Verdict
from gr_pipeline.domain.versions import Holder, Version, first_version, versions_of, wanted_versions
from gr_pipeline.pdfs.audit_findings import Copy, Fault, Findings
from gr_pipeline.pipeline.capture_index import CaptureIndex, captured_url
from gr_pipeline.pipeline.verifier import (
    Found,
    check_capture,
    checkable_captures,
    item_may_yet_appear,
    item_verdict,
    look_up_on_hub,
    may_yet_appear,
    path_on_hub,
    read_item,
    with_verdict,
)
from gr_pipeline.runtime.session import Session
from gr_pipeline.runtime.stage_loop import StageLoop, Step
from gr_pipeline.storage import pdf_files
from gr_pipeline.storage.inventory import hash_files
from gr_pipeline.storage.workspace import is_lfs_path

_AT_ONCE = 3

_TOLERATED = 1 / 100  # of the checks may get no answer, as a few do in every long audit


class Checks:
    """Compares rows with their copies, and adds what is wrong to the findings."""

    def __init__(self, session: Session, findings: Findings) -> None:
        self._session, self._context, self._result, self._findings = (
            session,
            session.context,
            session.result,
            findings,
        )
        self._hub_answers = True
        self._loops = {name: StageLoop(session, name, quiet=True) for name in ("archive", "wayback")}
        self._unprovable: set[str] = set()  # rows of this batch with a copy that was checked and not verified
        self._counting = threading.Lock()

    def local(self, records: list[GRInfo]) -> None:
        """Every byte is read again; the inventory is not consulted."""
        workspace, result, findings = self._session.workspace, self._result, self._findings
        here: dict[str, list[Copy]] = {}
        for record in records:
            result.count("unverified", record.download.sha256 is None)
            for path, version in file_matching.named_paths(record).items():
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

        for file in hash_files(workspace.root, here, unreadable):
            for copy in here[file.path]:
                if copy.sha256 == file.sha256:
                    result.count("verified")
                else:
                    findings.faults.append(Fault("local_corrupt", copy))
            self._context.stop.check_signal()

    def hub(self, records: list[GRInfo]) -> None:
        wanted = [it for record in records for it in versions_of(record) if it.sha256 or record.lfs_path]
        try:
            held = (
                self._loops["archive"].call(lambda: look_up_on_hub(self._context.dataset, wanted))
                if self._hub_answers
                else None
            )
        except Failure as failure:
            message = f"The dataset could not be checked ({failure}). Run the audit again later."
            self._result.problem("", failure.code, message, makes="partial")
            self._hub_answers, held = False, None
        except Interrupted:
            self._context.stop.check_signal()
            held = None
        if held is None:
            self._result.count("hub_unchecked", len(wanted))
            return
        for version in wanted:
            present = (path for path in version.hub_candidates if path in held)
            path = path_on_hub(version, held) or (version.hub_path if version.sha256 else next(present, ""))
            self._note("hub", remote_checks.on_hub(version, held.get(path)), version, path, path)

    def items_and_captures(self, records: list[GRInfo]) -> None:
        name: Callable[[GRInfo], str] = attrgetter("unique_code")
        claiming, captured = (
            [it for it in records if it.archive.ok],
            list(filter(checkable_captures, records)),
        )
        self._loops["archive"].work_through(
            Step(claiming, self._check_item, name=name, at_once=_AT_ONCE), reads_only=True
        )
        if captured:
            urls = (captured_url(version) for record in captured for version in checkable_captures(record))
            check = partial(self._check_captures, CaptureIndex(self._context, urls))
            self._loops["wayback"].work_through(
                Step(captured, check, name=name, at_once=_AT_ONCE), reads_only=True
            )
        # These have had their turn too, or they would be first in every audit.
        for key in () if self._session.dry_run else self._unprovable:
            self._session.change(key, corrections.audited)
        self._unprovable.clear()

    def finish(self) -> None:
        """A copy whose holder gave no answer is neither a fault nor a pass."""
        for service, loop in self._loops.items():
            checked = loop.finish()
            self._result.count(f"{service}_unchecked", checked.counters["failed"] + checked.counters["left"])
            self._result.errors += checked.errors
            is_many = checked.counters["failed"] > _TOLERATED * checked.counters["due"]
            self._result.worsen("partial" if is_many else checked.status)

    def _check_captures(self, index: CaptureIndex, record: GRInfo) -> str:
        for version in checkable_captures(record):
            verdict, other = check_capture(self._session, index, version)
            self._note("wayback", verdict, version, version.capture.url, other)
        return "checked"

    def _check_item(self, record: GRInfo) -> str:
        whole = Copy(record.unique_code, None, paths.identifier(record))
        try:
            item = read_item(self._session, record)
        except RecordFault as fault:
            self._unprovable.add(record.unique_code)
            self._findings.faults.append(Fault(fault.code, whole))
        except Busy as busy:
            if busy.code != "item_being_created":
                raise
            self._note("archive.org", "pending", first_version(record), whole.place)
        else:
            if item is None and item_may_yet_appear(record, self._session.now()):
                self._note("archive.org", "pending", first_version(record), whole.place)
            elif item is None:
                self._findings.faults.append(Fault("item_missing", whole))
            else:
                for version in wanted_versions(record):
                    if version.is_in_item:
                        self._check_file(version, item)
        return "checked"

    def _check_file(self, version: Version, item: Item) -> None:
        record, verdict = version.record, item_verdict(self._session.workspace, version, item)
        name = f"{item.identifier}/{version.item_file_name}"
        copy = Copy(record.unique_code, version.sha256, name)
        if item.stuck and verdict in ("missing", "mismatch"):
            self._findings.faults.append(Fault("item_stuck", copy))
        elif verdict == "mismatch" and corrections.is_outranked_by_item(record, version.sha256):
            self._findings.faults.append(Fault("imported_mismatch", copy))
        else:
            self._note("archive.org", verdict, version, name, item)

    def _note(
        self, holder: Holder, verdict: Verdict, version: Version, place: str, found: Found = None
    ) -> None:
        if verdict in ("missing", "mismatch") and may_yet_appear(version, holder, self._session.now()):
            verdict = "pending"
        key, kind = version.record.unique_code, f"{holder.removesuffix('.org')}_{verdict}"
        if verdict in ("missing", "mismatch"):
            item = found if isinstance(found, Item) else None
            self._findings.faults.append(Fault(kind, Copy(key, version.sha256, place), item))
            return
        if verdict == "verified" and not self._session.dry_run:
            self._session.change(key, lambda row, at: with_verdict(row, version, holder, verdict, found, at))
        with self._counting:
            self._result.count(kind)
            if verdict == "unverified":
                self._unprovable.add(key)
            if verdict == "pending":
                self._result.tables.setdefault("pending", []).append({"unique_code": key})
