"""What every command returns."""

import logging
from typing import Any, Literal

from pydantic import BaseModel, Field

from gr_pipeline.errors import Failure, GRError, Interrupted, UsageError, redact
from gr_pipeline.values import one_line

log = logging.getLogger(__name__)

Outcome = Literal["ok", "partial", "cancelled", "failed"]
_FROM_BEST_TO_WORST: tuple[Outcome, ...] = ("ok", "partial", "cancelled", "failed")
_EXIT_CODES: dict[Outcome, int] = {"ok": 0, "failed": 1, "partial": 3, "cancelled": 130}
Table = list[dict[str, Any]]


class Problem(BaseModel):
    """One error in a command's result."""

    subject: str  # a GR's key, a department, a file or a stage
    kind: str  # a short name for programs, such as http_404
    message: str
    stage: str = ""
    evidence: str = ""  # the file in the workspace that shows what the service answered

    def __str__(self) -> str:
        text = ": ".join(part for part in (self.stage, self.subject, self.message) if part)
        if self.evidence:
            text += f" (evidence: {self.evidence})"
        return text


class Result(BaseModel):
    """A command's outcome: its status, counters, errors and tables."""

    command: str
    status: Outcome = "ok"
    counters: dict[str, int] = Field(default_factory=dict)
    errors: list[Problem] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    tables: dict[str, Table] = Field(default_factory=dict)
    run_id: str | None = None
    dry_run: bool = False
    # The GRs behind a stage's counters. They are not stored, since a backfill's would fill megabytes.
    codes: dict[str, list[str]] = Field(default_factory=dict, exclude=True, repr=False)

    @property
    def exit_code(self) -> int:
        misused = self.status == "failed" and any(error.kind == UsageError.kind for error in self.errors)
        return 2 if misused else _EXIT_CODES[self.status]

    def count(self, name: str, amount: int = 1) -> None:
        self.counters[name] = self.counters.get(name, 0) + amount

    def handled(self, counter: str, code: str) -> None:
        self.count(counter)
        self.codes.setdefault(counter, []).append(code)

    def start_counting(self, *names: str) -> None:
        """Show these counters even when they stay at zero."""
        for name in names:
            self.count(name, 0)

    def note(self, text: str) -> None:
        self.notes.append(redact(text))

    def warn(self, text: str) -> None:
        text = one_line(redact(text))
        if text not in self.warnings:
            self.warnings.append(text)
            log.warning("%s", text, extra={"in_result": True})

    def problem(self, subject: str, kind: str, message: str, *, makes: Outcome = "ok") -> None:
        """Report an error. A single record's fault leaves the status alone."""
        subject, kind, message = (one_line(redact(text)) for text in (subject, kind, message))
        self.errors.append(Problem(subject=subject, kind=kind, message=message))
        log.error("%s", self.errors[-1], extra={"in_result": True})
        self.worsen(makes)

    def ended_by(self, error: BaseException) -> "Result":
        """Report the exception that stopped the command."""
        if isinstance(error, Interrupted | KeyboardInterrupt):
            self.worsen("cancelled")
        elif isinstance(error, GRError):
            self.problem("", error.kind, str(error), makes="failed")
        elif isinstance(error, Failure):
            self.problem("", error.code, str(error), makes="failed")
        elif isinstance(error, OSError) and error.filename:
            message = f"{error.strerror}. Check the path and its permissions, and run again."
            self.problem(str(error.filename), "file_error", message, makes="failed")
        else:
            log.error("Unexpected error", exc_info=error)
            message = f"{type(error).__name__}: {error}. This is a bug; please report it with the log."
            self.problem("", "bug", message, makes="failed")
        return self

    def worsen(self, status: Outcome) -> None:
        self.status = max(self.status, status, key=_FROM_BEST_TO_WORST.index)

    def absorb(self, part: "Result") -> None:
        """Add a stage's result to the run's, with the stage's name before each counter."""
        for name, amount in part.counters.items():
            self.count(f"{part.command}_{name}", amount)
        for name, codes in part.codes.items():
            self.codes.setdefault(f"{part.command}_{name}", []).extend(codes)
        self.errors += [error.model_copy(update={"stage": part.command}) for error in part.errors]
        self.warnings += part.warnings
        self.notes += part.notes
        self.tables |= part.tables
        self.worsen(part.status)
