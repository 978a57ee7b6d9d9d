"""Past runs, read from the files that they left on this machine, and from the history in git."""

from dataclasses import dataclass

from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.result import Result
from gr_pipeline.runtime.context import Context
from gr_pipeline.storage.history import PastRun, read_history
from gr_pipeline.storage.run_files import RunFiles


@dataclass(frozen=True)
class Runs:
    """Lists the runs on this machine, or shows one."""

    context: Context

    def run(self, run_id: str | None = None, *, limit: int = 20) -> Result:
        """List the newest runs, or show the one that `run_id`, a part of it or `last` names."""
        if limit < 0:
            raise UsageError(f"--limit is {limit}. Give a number of runs, 0 or more.")
        workspace = self.context.workspace
        local = {run.run_id: run for run in RunFiles.all(workspace)}
        others = {run.run_id: run for run in read_history(workspace.history)[::-1] if run.run_id not in local}
        ids = sorted([*local, *others], key=lambda it: it.partition("-")[0], reverse=True)
        if run_id is not None:
            chosen = _chosen(ids, run_id)
            return self._show(local[chosen]) if chosen in local else _show_from_history(others[chosen])
        result = Result(command="runs", counters={"runs": len(ids)})
        result.tables["runs"] = [
            self._line(local[it], local[it].read_result()) if it in local else _history_line(others[it])
            for it in ids[:limit]
        ]
        if not ids:
            result.note("No run has been made on this machine, and the archive's history has none.")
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


def _history_line(run: PastRun) -> dict[str, object]:
    return {name: getattr(run, name) for name in ("run_id", "command", "status", "errors", "warnings")}


def _show_from_history(run: PastRun) -> Result:
    result = Result(command="runs", tables={"run": [_history_line(run)]})
    if run.error_kinds:
        result.note(f"Its errors were of these kinds: {', '.join(run.error_kinds)}.")
    result.note(
        f"Its log and result are in the dataset, under LFS/runs/{run.mode or run.command}/{run.run_id}/."
    )
    return result


def _chosen(ids: list[str], typed: str) -> str:
    matches = ids[:1] if typed == "last" else [it for it in ids if typed.strip() in it]
    if len(matches) != 1:
        raise UsageError(f"{len(matches)} runs match {typed!r}. `gr-pipeline runs` lists their ids.")
    return matches[0]
