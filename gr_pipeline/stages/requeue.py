"""Giving chosen records their attempts back, and accepting days that no crawl has covered."""

from collections.abc import Sequence
from dataclasses import dataclass

from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.crawl_state import DAYS_UNCOVERED
from gr_pipeline.ledger.record import STAGES, GRInfo, Stage
from gr_pipeline.ledger.selection import EVERYTHING, Selection
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.workspace.run_files import unknown_gaps


@dataclass(frozen=True)
class Requeue:
    """Makes the failed stages of chosen records due again."""

    context: Context

    def run(self, selection: Selection, stages: Sequence[Stage] = STAGES, *, dry_run: bool = False) -> Result:
        """Requeue the chosen records.

        Args:
            stages: Only this stage.
        """
        selection = selection.read_by(self.context.conventions)
        if selection == EVERYTHING:
            raise UsageError("Choose the records to requeue, with --code, --state or --error.")
        is_about_gaps = selection.error.strip().casefold() == DAYS_UNCOVERED
        if is_about_gaps and (selection.codes or selection.states):
            raise UsageError(f"{DAYS_UNCOVERED} is no record's error. Leave out --code and --state.")
        with open_session(self.context, "requeue", dry_run=dry_run) as session:
            session.result.start_counting("matched", "requeued")
            if is_about_gaps:
                _accept_gaps(session, selection)
            else:
                _requeue(session, selection, stages)
            session.refresh_status()
        return session.result


def _requeue(session: Session, selection: Selection, stages: Sequence[Stage]) -> None:
    result, rules = session.result, session.context.conventions
    keys = [key for key in session.ledger.keys() if selection.takes_code(key)]  # noqa: SIM118 (no dict)
    known_codes = {*map(rules.normal_key, keys), *map(rules.stored_base, keys)}
    for code in sorted(set(selection.codes) - known_codes):
        result.problem(code, "unknown_code", "No record has this code. Check it.", makes="failed")
    for record in filter(selection.takes, session.ledger.records(keys)):
        result.count("matched")
        stuck = [stage for stage in stages if _is_held_back(record, stage)]
        if stuck:
            session.ledger.put(transitions.requeued(record, stuck, session.now()))
            result.count("requeued")
        session.checkpoint()
    if result.counters["requeued"]:
        result.note("The next weekly run tries them again.")
    if not result.counters["matched"]:
        result.note("No record passes these filters.")


def _accept_gaps(session: Session, selection: Selection) -> None:
    result = session.result
    result.start_counting("gaps_accepted")
    for code, days in session.state.coverage.items():
        if selection.takes_department(code):
            result.count("gaps_accepted", len(days.uncovered()))
            days.accept_gaps()
    if not selection.departments and unknown_gaps(session.workspace):
        result.count("gaps_accepted")
        session.write(session.workspace.restored.unlink)
    if result.counters["gaps_accepted"]:
        result.note("Those days raise no more alarms. Only a monthly crawl can still find what they had.")


def _is_held_back(record: GRInfo, stage: Stage) -> bool:
    if stage == "download" and any(later.download and later.download.refusals for later in record.revisions):
        return True
    if stage == "wayback" and any(pdf.capture and pdf.capture.refusals for pdf in record.versions):
        return True
    return bool(transitions.refusals(record, stage) or record.result(stage).wait_until)
