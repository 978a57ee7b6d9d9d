"""Download plans: dated JSONL files under `import/documents/plans/`, a PDF to a line."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from gr_pipeline.domain.errors import UsageError, WorkspaceError
from gr_pipeline.domain.file_matching import Reason
from gr_pipeline.domain.json_lines import json_line
from gr_pipeline.storage.atomic import atomic_file
from gr_pipeline.storage.json_lines import read_models
from gr_pipeline.storage.workspace import Workspace


class Planned(BaseModel):
    """One PDF that a plan says to fetch."""

    unique_code: str
    destination: str
    reason: Reason
    sha256: str | None = None
    size: int | None = None
    on_hub: bool | None = None  # null where the Hub was not asked


class Plans:
    """The stored download plans."""

    def __init__(self, workspace: Workspace) -> None:
        self.folder = workspace.documents / "plans"

    def write(self, run_id: str, entries: Iterable[Planned]) -> Path:
        path = self.folder / f"{run_id}.jsonl"
        with atomic_file(path) as file:
            file.writelines(json_line(entry.model_dump(mode="json")).encode() + b"\n" for entry in entries)
        return path

    def find(self, name: Path | None) -> Path:
        """A plan by its path or by its name in the folder; by default the newest."""
        if name is None:
            dated = list(self.folder.glob("[0-9]*.jsonl"))
            if not dated:
                raise UsageError(f"There is no plan in {self.folder}. Run `gr-pipeline plan` first.")
            return max(dated, key=lambda path: (path.name.partition("-")[0], path.stat().st_mtime_ns))
        for path in (name.expanduser(), self.folder / name, self.folder / f"{name}.jsonl"):
            if path.is_file():
                return path
        raise UsageError(f"There is no plan {name}. Name a file in {self.folder}, or none for the newest.")


def read_plan(path: Path) -> Iterator[Planned]:
    def refuse(number: int, cause: str) -> None:
        raise UsageError(
            f"{path}, line {number}, is not a plan's entry ({cause}). Run `gr-pipeline plan` again."
        )

    try:
        yield from read_models(path, Planned.model_validate_json, refuse)
    except WorkspaceError as error:  # the user has named this file
        raise UsageError(str(error)) from None
