"""Plans: lists of the PDFs that this machine should fetch, under `import/documents/plans/`."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, UsageError, WorkspaceError
from gr_pipeline.files import atomic_file
from gr_pipeline.ledger import paths
from gr_pipeline.ledger.json_lines import read_models
from gr_pipeline.ledger.selection import EVERYTHING, Selection
from gr_pipeline.ledger.transfer import PATHS_PER_REQUEST
from gr_pipeline.pdfs.local_index import LocalPdfIndex, indexed_pdfs
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.values import json_line, readable_size
from gr_pipeline.workspace import matching, pdf_files
from gr_pipeline.workspace.folders import Workspace
from gr_pipeline.workspace.matching import Reason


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


_Wanted = tuple[Planned, str]  # with its path on the Hub


@dataclass(frozen=True)
class Plan:
    """Lists the PDFs that this machine lacks, for `download` to fetch."""

    context: Context

    def run(
        self, selection: Selection = EVERYTHING, *, not_on_hub: bool = False, dry_run: bool = False
    ) -> Result:
        """With `not_on_hub`, leave out what the dataset holds: that fills it from an empty machine."""
        selection = selection.read_by(self.context.conventions)
        if not_on_hub and not self.context.has("dataset"):
            raise UsageError("--not-on-hub needs a dataset. Set GR_HF_REPO in the environment or in .env.")
        with open_session(self.context, "plan", dry_run=dry_run) as session, indexed_pdfs(session) as index:
            result = session.result
            result.start_counting("records", "planned", *get_args(matching.Reason), "bytes", "size_unknown")
            entries = _counted(result, _with_hub(session, _wanted(session, index, selection), not_on_hub))
            if result.run_id:
                path = Plans(session.workspace).write(result.run_id, entries)
                result.note(
                    f"The plan is {session.workspace.relative(path)}. `gr-pipeline download` follows it."
                )
            else:
                deque(entries, maxlen=0)
            if size := result.counters["bytes"]:
                result.note(f"The PDFs whose size is known come to {readable_size(size)}.")
            if result.counters.get("misplaced"):
                result.note("Some PDFs are misplaced. Run `gr-pipeline sort` before you download.")
        return session.result


def _wanted(session: Session, index: LocalPdfIndex, selection: Selection) -> Iterator[_Wanted]:
    for record in (row for row in session.ledger if selection.takes(row) and not row.has_no_file):
        session.checkpoint()
        session.result.count("records")
        files = index.of(record)
        if misplaced := sum(matching.is_misplaced(record, file) for file in files):
            session.result.count("misplaced", misplaced)
        for version, reason, destination in matching.needs(record, files):
            if reason == "unverified" and pdf_files.is_broken(session.workspace, destination):
                reason = "corrupt"
            entry = Planned(
                unique_code=record.unique_code,
                destination=destination,
                reason=reason,
                sha256=version.sha256,
                size=version.pdf.size if version.sha256 else None,  # any other is an estimate, or Wayback's
            )
            yield entry, version.recorded_path or paths.pdf_path(record)


def _with_hub(session: Session, wanted: Iterator[_Wanted], not_on_hub: bool) -> Iterator[Planned]:
    asking = session.context.has("dataset")
    while batch := list(islice(wanted, PATHS_PER_REQUEST)):
        try:
            held = session.context.dataset.look_up([path for _, path in batch]) if asking else {}
        except Failure as failure:
            if not_on_hub:
                raise
            session.result.warn(f"The plan does not say what the dataset holds ({failure}).")
            asking, held = False, {}
        for entry, path in batch:
            if asking:
                file = held.get(path)
                entry.on_hub = file is not None and entry.sha256 in (None, file.sha256)
                entry.size = entry.size or (file.size if file and entry.on_hub else None)
                session.result.count("on_hub", entry.on_hub)
            if not (not_on_hub and entry.on_hub):
                yield entry


def _counted(result: Result, entries: Iterator[Planned]) -> Iterator[Planned]:
    for entry in entries:
        result.count("planned")
        result.count(entry.reason)
        result.count("bytes", entry.size or 0)
        result.count("size_unknown", entry.size is None)
        yield entry
