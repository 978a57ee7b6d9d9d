"""Giving chosen records their attempts back."""

from collections.abc import Sequence
from dataclasses import dataclass

from gr_pipeline.commands.context import Context
from gr_pipeline.commands.run import writing
from gr_pipeline.domain import transitions
from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.keys import normal_key, stored_base
from gr_pipeline.domain.record import STAGES, GRInfo, Stage
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.selection import EVERYTHING, Selection


@dataclass(frozen=True)
class Requeue:
    context: Context

    def run(self, selection: Selection, stages: Sequence[Stage] = STAGES, *, dry_run: bool = False) -> Result:
        if selection == EVERYTHING:
            raise UsageError("Choose the records to requeue, with --code, --state or --error.")
        with writing(self.context, "requeue", dry_run=dry_run) as run:
            result = run.result
            result.start_counting("matched", "requeued")
            keys = [key for key in run.ledger.keys() if selection.takes_code(key)]  # noqa: SIM118 (no dict)
            for code in sorted(set(selection.codes) - {*map(normal_key, keys), *map(stored_base, keys)}):
                result.problem(code, "unknown_code", "No record has this code. Check it.", makes="failed")
            for record in filter(selection.takes, run.ledger.records(keys)):
                result.count("matched")
                if stuck := [stage for stage in stages if _is_held_back(record, stage)]:
                    run.ledger.put(transitions.requeued(record, stuck, run.now()))
                    result.count("requeued")
                run.check_in()
            if result.counters["requeued"]:
                result.note("The next weekly run tries them again.")
            run.refresh_status()
        return result


def _is_held_back(record: GRInfo, stage: Stage) -> bool:
    if stage == "download" and any(later.download and later.download.refusals for later in record.revisions):
        return True
    return bool(transitions.refusals(record, stage) or record.result(stage).wait_until)
