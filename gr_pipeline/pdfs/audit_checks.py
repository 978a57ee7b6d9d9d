"""An audit's three checks, each of a batch of rows: this machine, the Hub and archive.org."""

import threading
from functools import cached_property

from gr_pipeline.domain import corrections, file_matching, paths, remote_checks
from gr_pipeline.domain.errors import Busy, Failure, Interrupted, RecordFault
from gr_pipeline.domain.item import Item
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.remote_checks import Verdict
from gr_pipeline.domain.versions import Version, versions_of, wanted_versions
from gr_pipeline.pdfs.audit_findings import Copy, Fault, Findings
from gr_pipeline.runtime.session import Session
from gr_pipeline.runtime.stage_loop import StageLoop, Step
from gr_pipeline.storage import pdf_files
from gr_pipeline.storage.inventory import hash_files
from gr_pipeline.storage.workspace import is_lfs_path

_ITEMS_AT_ONCE = 3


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
        wanted = [
            (Copy(record.unique_code, version.sha256, path), version)
            for record in records
            for version in versions_of(record)
            if (path := version.home_path if version.sha256 else record.lfs_path)
        ]
        places = [copy.place for copy, _ in wanted]
        try:
            held = (
                self._items.call(lambda: self._context.dataset.look_up(places)) if self._hub_answers else None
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
        for copy, version in wanted:
            self._note("hub", remote_checks.on_hub(version, held.get(copy.place)), copy)

    def archive(self, records: list[GRInfo]) -> None:
        claiming = [record for record in records if record.archive.ok]
        step = Step(
            claiming, self._check_item, name=lambda record: record.unique_code, at_once=_ITEMS_AT_ONCE
        )
        if claiming:
            self._items.work_through(step, reads_only=True)

    def finish_archive(self) -> None:
        """An item that gave no answer is neither a fault nor a pass."""
        items = self._items.finish()
        counted = items.counters
        self._result.count("archive_unchecked", counted["failed"] + counted["left"])
        self._result.errors += items.errors
        self._result.worsen("partial" if counted["failed"] else items.status)

    @cached_property
    def _items(self) -> StageLoop:
        return StageLoop(self._session, "archive.org")

    def _check_item(self, record: GRInfo) -> str:
        whole = Copy(record.unique_code, None, paths.identifier(record))
        try:
            item = self._context.items.item(whole.place)
        except RecordFault as fault:
            self._findings.faults.append(Fault(fault.code, whole))
        except Busy as busy:
            if busy.code != "item_being_created":
                raise
            self._note("archive", "pending", whole)
        else:
            if item is None:
                self._findings.faults.append(Fault("item_missing", whole))
            else:
                for version in wanted_versions(record):
                    if version.is_in_item:
                        self._check_file(version, item)
        return "checked"

    def _check_file(self, version: Version, item: Item) -> None:
        record = version.record
        verdict, workspace = remote_checks.in_item(version, item), self._session.workspace
        path = version.home_path
        if verdict != "verified" and version.sha256 and pdf_files.is_here(workspace, path):
            local = pdf_files.fingerprint(workspace.file(path))  # some files list only an MD5
            if local.sha256 == version.sha256:
                verdict = remote_checks.in_item(version, item, local)
        name = f"{item.identifier}/{version.item_file_name}"
        copy = Copy(record.unique_code, version.sha256, name)
        if item.stuck and verdict in ("missing", "mismatch"):
            self._findings.faults.append(Fault("item_stuck", copy))
        elif verdict == "mismatch" and corrections.is_outranked_by_item(record, version.sha256):
            self._findings.faults.append(Fault("imported_mismatch", copy))
        else:
            self._note("archive", verdict, copy, item)

    def _note(self, service: str, verdict: Verdict, copy: Copy, item: Item | None = None) -> None:
        if verdict in ("missing", "mismatch"):
            self._findings.faults.append(Fault(f"{service}_{verdict}", copy, item))
            return
        with self._counting:
            self._result.count(f"{service}_{verdict}")
            if verdict == "pending":
                self._result.tables.setdefault("pending", []).append({"unique_code": copy.key})
