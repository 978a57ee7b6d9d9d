"""Past runs, read from the files that they left on this machine, and from the history in git."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError, redact, scrub, without_paths
from gr_pipeline.files import write_if_changed
from gr_pipeline.ledger.due import Mode
from gr_pipeline.net.evidence import evidence_of, versions
from gr_pipeline.result import Problem, Result
from gr_pipeline.values import one_line
from gr_pipeline.workspace.run_files import RUN_ID, PastRun, RunFiles, read_history

_LINES_IN_A_REPORT = 200  # of errors, of warnings and of the log
_ERROR_IN_A_LIST = 80  # characters


@dataclass
class _Run:
    """What is known of a run here. From the history, `errors` has only the first few."""

    run_id: str
    command: str
    status: str
    mode: str | None = None
    error_count: int | None = None
    warning_count: int | None = None
    errors: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    counters: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    log: Path | None = None

    def row(self) -> dict[str, object]:
        first_error = None
        if self.errors:
            first_error = self.errors[0].message[:_ERROR_IN_A_LIST]
        return {
            "run_id": self.run_id,
            "command": self.command,
            "mode": self.mode,
            "status": self.status,
            "errors": self.error_count,
            "warnings": self.warning_count,
            "first_error": first_error,
        }


@dataclass(frozen=True)
class Runs:
    """Lists the runs, shows one, or writes its report."""

    context: Context

    def run(
        self, run_id: str | None = None, *, limit: int = 20, report: bool = False, dry_run: bool = False
    ) -> Result:
        """List the newest runs, or show one.

        Args:
            run_id: A run's id, a part of it, or `last`.
            limit: How many runs to list.
            report: Write one file about the run, for a bug report.
        """
        if limit < 0:
            raise UsageError(f"--limit is {limit}. Give a number of runs, 0 or more.")
        if report and run_id is None:
            raise UsageError("--report needs a run. Give its id or `last`: `gr-pipeline runs last --report`.")
        runs = self._newest_first()
        if run_id is None:
            result = Result(command="runs", counters={"runs": len(runs)})
            result.tables["runs"] = [self._read(run).row() for run in runs[:limit]]
            if not runs:
                result.note("No run has been made on this machine, and the archive's history has none.")
            return result
        if report:
            return self._write_report(self._chosen(runs, run_id), dry_run)
        return _show(self._chosen(runs, run_id))

    def _newest_first(self) -> list[RunFiles | PastRun]:
        workspace = self.context.workspace
        runs: dict[str, RunFiles | PastRun] = {run.run_id: run for run in RunFiles.all(workspace)}
        for past in reversed(read_history(workspace.history)):
            runs.setdefault(past.run_id, past)
        return sorted(runs.values(), key=lambda run: run.run_id.partition("-")[0], reverse=True)

    def _chosen(self, runs: list[RunFiles | PastRun], typed: str) -> _Run:
        typed = typed.strip()
        matches = [run for run in runs if typed in run.run_id]
        if typed == "last":
            matches = runs[:1]
        if len(matches) == 1:
            return self._read(matches[0])
        if RUN_ID.fullmatch(typed) and (self.context.workspace.root / evidence_of(typed)).is_file():
            note = f"Only its evidence is here: {evidence_of(typed)}"
            return _Run(typed, "unknown", "unknown", notes=[note])
        raise UsageError(f"{len(matches)} runs match {typed!r}. `gr-pipeline runs` lists their ids.")

    def _read(self, stored: RunFiles | PastRun) -> _Run:
        if isinstance(stored, PastRun):
            return _from_history(stored)
        run = _Run(stored.run_id, stored.workflow, "killed", log=stored.log)
        if stored.workflow in get_args(Mode):
            run.mode = stored.workflow
        result = stored.read_result()
        if result:
            run.command, run.status, run.counters = result.command, result.status, result.counters
            run.errors, run.warnings, run.notes = result.errors, result.warnings, result.notes
            run.error_count, run.warning_count = len(result.errors), len(result.warnings)
        elif stored.run_id in (self.context.workspace.lock.holder() or ""):
            run.status = "running"
        return run

    def _write_report(self, run: _Run, dry_run: bool) -> Result:
        if not RUN_ID.fullmatch(run.run_id):  # it becomes part of a path
            raise UsageError(f"{run.run_id!r} is no run's id. Correct it in import/documents/history.jsonl.")
        workspace = self.context.workspace
        evidence = workspace.root / evidence_of(run.run_id)
        result = Result(command="runs", tables={"run": [run.row()]}, dry_run=dry_run)
        text = _account_of(run, workspace.root)
        if evidence.is_file():
            text += f"\n\n## Evidence\n{evidence.read_text(encoding='utf-8', errors='replace')}"
        elif run.error_count:
            result.warn(
                f"The report has no replies of a service, since {evidence_of(run.run_id)} is not here. For "
                "a job of GitHub Actions, put that file from its artifact `evidence-...` there and run again."
            )
        path = workspace.logs / f"report-{run.run_id}.txt"
        if not dry_run:
            write_if_changed(path, text.encode(errors="replace"))
        result.note(f"The report is {path}. Secrets are hidden, but read it before you publish it.")
        return result


def _from_history(past: PastRun) -> _Run:
    run = _Run(past.run_id, past.command, past.status, past.mode, past.errors, past.warnings)
    run.errors = past.first_errors
    if past.error_kinds:
        run.notes.append(f"Its errors were of these kinds: {', '.join(past.error_kinds)}.")
    folder = f"LFS/runs/{past.mode or past.command}/{past.run_id}/"
    run.notes.append(f"Its log and result are in the dataset, under {folder}.")
    return run


def _show(run: _Run) -> Result:
    result = Result(command="runs", counters=run.counters, errors=run.errors, notes=run.notes)
    result.tables = {
        "run": [run.row()],
        "failures": [
            {"stage": error.stage, "subject": error.subject, "kind": error.kind, "message": error.message}
            for error in run.errors
        ],
        "warnings": [{"warning": warning} for warning in run.warnings],
    }
    if run.log:
        result.note(f"Its log is {run.log}")
    return result


def _account_of(run: _Run, root: Path) -> str:
    log = []
    if run.log:
        log = run.log.read_text(encoding="utf-8", errors="replace").splitlines()
    sections = {
        "Run": [f"{name}: {value}" for name, value in run.row().items() if value is not None],
        "This report was made with": [versions()],
        "Counters": [f"{name}: {amount:,}" for name, amount in run.counters.items() if amount],
        "First errors": [str(error) for error in run.errors[:_LINES_IN_A_REPORT]],
        "First warnings": run.warnings[:_LINES_IN_A_REPORT],
        "Notes": run.notes,
        "End of the log": log[-_LINES_IN_A_REPORT:],
    }
    parts = []
    for heading, lines in sections.items():
        if lines:
            cleaned = [scrub(without_paths(one_line(redact(line)), root)) for line in lines]
            parts.append("\n".join([f"## {heading}", *cleaned]))
    return "\n\n".join(parts) + "\n"
