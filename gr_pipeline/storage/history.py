"""The run history: `import/documents/history.jsonl`, with one line for each run. It is kept in git."""

from contextlib import suppress
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from gr_pipeline.storage.atomic import write_if_changed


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


def read_history(path: Path) -> list[PastRun]:
    """Oldest first. Nothing depends on the history, so a damaged line is passed over."""
    runs = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValidationError):
            runs.append(PastRun.model_validate_json(line.removeprefix(b"\xef\xbb\xbf")))
    return sorted(runs, key=lambda run: run.ended_at)


def add_to_history(path: Path, run: PastRun) -> None:
    earlier = path.read_bytes().splitlines() if path.exists() else []
    write_if_changed(path, b"\n".join([*earlier, run.model_dump_json().encode(), b""]))
