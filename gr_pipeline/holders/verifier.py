"""Verifying copies: the reply to an upload is a claim, and the checksum in a later request is proof."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from gr_pipeline.holders.base import Finding, Holder
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session
from gr_pipeline.run.stage_loop import StageLoop, Step


class Verifier:
    """Asks one holder for rows' copies, records each proof, and withdraws each claim that is false.

    A check that gets no answer changes no row, and a later run repeats it. A dry run only reports.
    """

    def __init__(
        self,
        session: Session,
        holder: Holder,
        report: Callable[[Finding], None],
        rows: Callable[[Sequence[str]], Iterator[GRInfo]] | None = None,
        share: float = 1,
    ) -> None:
        """`rows` reads records by key, where the session's ledger is not to do that."""
        self.asked = self.answered = 0  # rows
        self.lacking: list[str] = []  # the rows with a version that the holder does not have
        self.loop = StageLoop(session, f"verify {holder.name}", share=share, quiet=True)
        self._session, self._holder, self._report = session, holder, report
        self._rows = rows or session.ledger.records
        self._reporting = threading.Lock()

    def check(self, keys: Sequence[str]) -> None:
        holder, size = self._holder, self._holder.rows_a_request
        holder.expect(self._rows(keys))
        batches = [keys[start : start + size] for start in range(0, len(keys), size)]
        self.asked += len(keys)
        step = Step(batches, self._check, name=lambda batch: batch[0], at_once=holder.requests_at_once)
        self.loop.work_through(step, reads_only=True)

    def _check(self, keys: Sequence[str]) -> str:
        versions = [version for record in self._rows(keys) for version in self._holder.to_check(record)]
        for finding in self._holder.find(versions):
            self._session.write(self._holder.record, finding)
            with self._reporting:
                self._report(finding)
                if finding.is_loss or finding.verdict == "unsynced":
                    self.lacking.append(finding.version.record.unique_code)
        with self._reporting:
            self.answered += len(keys)
        return "checked"


def verify(session: Session, holder: Holder, keys: list[str], result: Result, share: float = 1) -> Verifier:
    """Check these rows for a stage, within a share of the time that is left, and count it in `result`."""
    verifier = Verifier(session, holder, partial(_count, holder, result), share=share)
    verifier.check(keys)
    errors = verifier.loop.finish(cheaply=True).errors
    unchecked = verifier.asked - verifier.answered
    if unchecked:
        result.count("unchecked", unchecked)
    if errors:
        result.warn(f"{unchecked:,} copies could not be checked with {holder.name} ({errors[0].message}).")
    return verifier


def _count(holder: Holder, result: Result, finding: Finding) -> None:
    key = finding.version.record.unique_code
    if finding.is_loss:
        cause = "has other bytes" if finding.verdict == "mismatch" else "is missing"
        result.count("missing")
        result.warn(f"{key}: its copy on {holder.name} {cause}, and is queued again ({finding.place}).")
    elif finding.verdict == "blocked":
        result.count("unchecked")
        result.warn(f"{key}: its copy on {holder.name} needs an audit ({finding.fault}).")
    elif finding.verdict == "verified":
        result.count(holder.proof_counter)
    elif finding.verdict != "unsynced":
        result.count(finding.verdict)
