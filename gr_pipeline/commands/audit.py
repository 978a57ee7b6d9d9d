"""Proving that the bytes are still there: on this machine, on the Hub and on archive.org."""

import re
from dataclasses import dataclass
from datetime import date
from itertools import islice

from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.selection import EVERYTHING, Selection
from gr_pipeline.domain.transfer import PATHS_PER_REQUEST
from gr_pipeline.pdfs.audit_checks import Checks
from gr_pipeline.pdfs.audit_findings import Findings
from gr_pipeline.pdfs.audit_repair import Repair
from gr_pipeline.runtime.context import Context
from gr_pipeline.runtime.session import Session, open_session
from gr_pipeline.storage.ledger import Ledger

_WEEKS = 52


def parse_slice(text: str, today: date) -> tuple[int, int]:
    """`3/52`, or `auto` for this ISO week's part. Week 53 repeats the first."""
    if text.strip().lower() == "auto":
        return (today.isocalendar().week - 1) % _WEEKS + 1, _WEEKS
    if not (numbers := re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)):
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
        time_budget: str = "5h",
        max_bytes: str | None = None,
        dry_run: bool = False,
    ) -> Result:
        findings = Findings()
        # A check without a repair takes no lock and writes nothing, as a dry run does.
        with open_session(
            self.context, "audit", dry_run=dry_run or not repair, time_budget=time_budget, max_bytes=max_bytes
        ) as session:
            session.result.dry_run = dry_run
            try:
                self._check(session, Checks(session, findings), selection, remote)
                if repair:
                    Repair(session, findings).run()
            finally:
                findings.report(session.result, repairing=repair)
        return session.result

    def _check(self, session: Session, checks: Checks, selection: Selection, remote: bool) -> None:
        result, has_hub = session.result, self.context.has("dataset")
        result.start_counting("records", "verified", "unverified", "absent")
        if selection.part:
            result.note("This is part {} of {}.".format(*selection.part))
        if remote and not has_hub:
            result.note("Hugging Face was not checked, since GR_HF_REPO is not set.")
        records = filter(
            selection.takes, Ledger(session.workspace.ledger)
        )  # streamed: a writer may be at work
        while batch := list(islice(records, PATHS_PER_REQUEST)):
            self.context.stop.check_signal()
            if self.context.stop.out_of_time:
                result.count("left", len(batch))
                continue
            result.count("records", len(batch))
            checks.local(batch)
            if remote:
                if has_hub:
                    checks.hub(batch)
                checks.archive(batch)
        if remote:
            checks.finish_archive()
        unchecked = any(result.counters.get(name) for name in ("left", "hub_unchecked", "archive_unchecked"))
        if unchecked and self.context.stop.out_of_time:
            result.warn("The time budget ended before all was checked. Raise it, or check a smaller --slice.")
