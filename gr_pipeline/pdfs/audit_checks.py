"""An audit's checks, each of a batch of rows: this machine, and each holder."""

from collections.abc import Iterator, Sequence
from functools import partial

from gr_pipeline.domain import corrections, file_matching
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.holders.base import Finding, Holder
from gr_pipeline.holders.verifier import Verifier
from gr_pipeline.pdfs.audit_findings import Copy, Fault, Findings
from gr_pipeline.runtime.session import Session
from gr_pipeline.storage import pdf_files
from gr_pipeline.storage.inventory import hash_files
from gr_pipeline.storage.workspace import is_lfs_path

_TOLERATED = 1 / 100  # of the checks may get no answer, as a few do in every long audit; those go first next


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

    def remote(self, records: list[GRInfo]) -> None:
        self._batch = {record.unique_code: record for record in records}
        for holder, verifier in self._verifiers.items():
            verifier.check([record.unique_code for record in records if holder.to_check(record)])
        for key in self._unprovable:  # these have had their turn too, or they would be first in every audit
            self._session.write(self._session.change, key, corrections.audited)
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
