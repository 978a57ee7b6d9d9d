"""The run history: `import/documents/history.jsonl`, with one line for each run. It is kept in git."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import AwareDatetime, BaseModel, ConfigDict

from gr_pipeline.domain.errors import WorkspaceError
from gr_pipeline.domain.result import Result
from gr_pipeline.storage.atomic import write_if_changed
from gr_pipeline.storage.json_lines import read_models

_MOST_KINDS = 5


class PastRun(BaseModel):
    """How a run ended, and how the archive stood after it."""

    model_config = ConfigDict(extra="allow")

    run_id: str
    command: str
    status: str
    ended_at: AwareDatetime
    errors: int = 0
    warnings: int = 0
    error_kinds: list[str] = []
    verified: list[int] = []  # how many GRs had 0, 1, 2 and 3 verified copies; empty if it did not count
    mode: str | None = None

    @classmethod
    def of(cls, result: Result, mode: str | None, ended_at: datetime, verified: list[int]) -> Self:
        return cls(
            run_id=result.run_id or "",
            command=result.command,
            mode=mode,
            status=result.status,
            ended_at=ended_at,
            errors=len(result.errors),
            warnings=len(result.warnings),
            error_kinds=sorted({error.kind for error in result.errors})[:_MOST_KINDS],
            verified=verified,
        )


def read_history(path: Path, damaged: Callable[[int], object] = lambda _number: None) -> list[PastRun]:
    """Oldest first. Nothing depends on the history, so a damaged line is only told to `damaged`."""
    try:
        runs = list(read_models(path, PastRun.model_validate_json, lambda number, _: damaged(number)))
    except WorkspaceError:  # it is not plain text
        damaged(1)
        return []
    return sorted(runs, key=lambda run: run.ended_at)


def add_to_history(path: Path, run: PastRun) -> None:
    earlier = path.read_bytes().splitlines() if path.exists() else []
    write_if_changed(path, b"\n".join([*earlier, run.model_dump_json().encode(), b""]))
