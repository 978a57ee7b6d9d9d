"""Past runs, read from the files that they left."""

from dataclasses import dataclass

from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.result import Result
from gr_pipeline.runtime.context import Context
from gr_pipeline.storage.run_files import RunFiles


@dataclass(frozen=True)
class Runs:
    """Lists the runs on this machine, or shows one."""

    context: Context

    def run(self, run_id: str | None = None, *, limit: int = 20) -> Result:
        """List the newest runs, or show the one that `run_id`, a part of it or `last` names."""
        runs = RunFiles.all(self.context.workspace)
        if run_id is not None:
            return self._show(_chosen(runs, run_id))
        if limit < 0:
            raise UsageError(f"--limit is {limit}. Give a number of runs, 0 or more.")
        result = Result(command="runs", counters={"runs": len(runs)})
        result.tables["runs"] = [self._line(run, run.read_result()) for run in runs[:limit]]
        if not runs:
            result.note(
                "No run has been made on this machine. Runs on Actions are in the dataset's LFS/runs/."
            )
        return result

    def _show(self, run: RunFiles) -> Result:
        past = run.read_result()
        result = Result(command="runs", tables={"run": [self._line(run, past)]})
        if past:
            result.counters = past.counters
            result.notes += past.notes
            result.tables["failures"] = [
                {"stage": error.stage, "subject": error.subject, "kind": error.kind, "message": error.message}
                for error in past.errors
            ]
            result.tables["warnings"] = [{"warning": warning} for warning in past.warnings]
        result.note(f"Its log is {run.log}")
        return result

    def _line(self, run: RunFiles, past: Result | None) -> dict[str, object]:
        is_running = run.run_id in (self.context.workspace.lock.holder() or "")
        return {
            "run_id": run.run_id,
            "command": past.command if past else run.workflow,
            "status": past.status if past else "running" if is_running else "killed",
            "errors": len(past.errors) if past else None,
            "warnings": len(past.warnings) if past else None,
        }


def _chosen(runs: list[RunFiles], typed: str) -> RunFiles:
    matches = runs[:1] if typed == "last" else [run for run in runs if typed.strip() in run.run_id]
    if len(matches) != 1:
        raise UsageError(f"{len(matches)} runs match {typed!r}. `gr-pipeline runs` lists their ids.")
    return matches[0]
