"""`plan` lists the PDFs that this machine lacks, and `download` fetches them."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, get_args

from pydantic import BaseModel

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, Interrupted, UsageError, WorkspaceError
from gr_pipeline.files import atomic_file
from gr_pipeline.holders.clients import hub_client
from gr_pipeline.holders.fetcher import PdfFetcher
from gr_pipeline.ledger import paths
from gr_pipeline.ledger.reader import read_models
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.remote import PATHS_PER_REQUEST
from gr_pipeline.ledger.selection import EVERYTHING, RunOptions, Selection
from gr_pipeline.ledger.versions import Version, first_version, version_with
from gr_pipeline.pdfs.local_index import LocalPdfIndex, indexed_pdfs
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.run.stage_loop import StageLoop, Step
from gr_pipeline.text.dataset import DownloadTexts
from gr_pipeline.values import json_line, one_line, parse_duration, parse_size, readable_size
from gr_pipeline.workspace import matching, pdf_files
from gr_pipeline.workspace.folders import Workspace
from gr_pipeline.workspace.matching import Reason
from gr_pipeline.workspace.run_files import RunFiles

_NAME = "download"


class Planned(BaseModel):
    """One PDF that a plan says to fetch."""

    unique_code: str
    destination: str
    reason: Reason
    sha256: str | None = None
    size: int | None = None
    on_hub: bool | None = None  # null where the Hub was not asked


def find_plan(workspace: Workspace, name: Path | None) -> Path:
    """A plan by its path or by its name in the folder; by default the newest."""
    folder = workspace.plans
    if name is None:
        dated = list(folder.glob("[0-9]*.jsonl"))
        if not dated:
            raise UsageError(f"There is no plan in {folder}. Run `gr-pipeline plan` first.")
        return max(dated, key=lambda path: (path.name.partition("-")[0], path.stat().st_mtime_ns))
    for path in (name.expanduser(), folder / name, folder / f"{name}.jsonl"):
        if path.is_file():
            return path
    raise UsageError(f"There is no plan {name}. Name a file in {folder}, or none for the newest.")


def read_plan(path: Path) -> Iterator[Planned]:
    def refuse(number: int, cause: str) -> None:
        raise UsageError(
            f"{path}, line {number}, is not a plan's entry ({cause}). Run `gr-pipeline plan` again."
        )

    try:
        yield from read_models(path, Planned.model_validate_json, refuse)
    except WorkspaceError as error:  # the user has named this file
        raise UsageError(str(error)) from None


@dataclass(frozen=True)
class Plan:
    """Lists the PDFs that this machine lacks, for `download` to fetch."""

    context: Context

    def run(
        self, selection: Selection = EVERYTHING, *, not_on_hub: bool = False, dry_run: bool = False
    ) -> Result:
        """Write the plan.

        Args:
            not_on_hub: Leave out the PDFs that the dataset holds, to fill it from an empty machine.
        """
        selection = selection.read_by(self.context.conventions)
        if not_on_hub and not self.context.has("hub"):
            raise UsageError("--not-on-hub needs a dataset. Set GR_HF_REPO in the environment or in .env.")
        with open_session(self.context, "plan", dry_run=dry_run) as session, indexed_pdfs(session) as index:
            result = session.result
            result.start_counting("records", "planned", *get_args(matching.Reason), "bytes", "size_unknown")
            lines = _counted_lines(result, _with_hub(session, _wanted(session, index, selection), not_on_hub))
            if dry_run:
                deque(lines, maxlen=0)
            else:
                path = session.workspace.plans / f"{result.run_id}.jsonl"
                with atomic_file(path) as file:
                    file.writelines(lines)
                result.note(
                    f"The plan is {session.workspace.relative(path)}. `gr-pipeline download` follows it."
                )
            if result.counters["bytes"]:
                size = readable_size(result.counters["bytes"])
                result.note(f"The PDFs whose size is known come to {size}.")
            if result.counters.get("misplaced"):
                result.note("Some PDFs are misplaced. Run `gr-pipeline sort` before you download.")
        return session.result


def _counted_lines(result: Result, entries: Iterator[Planned]) -> Iterator[bytes]:
    for entry in entries:
        result.count("planned")
        result.count(entry.reason)
        result.count("bytes", entry.size or 0)
        result.count("size_unknown", entry.size is None)
        yield json_line(entry.model_dump(mode="json")).encode() + b"\n"


def _wanted(session: Session, index: LocalPdfIndex, selection: Selection) -> Iterator[tuple[Planned, str]]:
    """Each PDF that this machine lacks, with its path in the dataset."""
    for record in (row for row in session.ledger if selection.takes(row) and not row.has_no_file):
        session.checkpoint()
        session.result.count("records")
        files = index.of(record)
        for file in files:
            if matching.is_misplaced(record, file):
                session.result.count("misplaced")
        for version, reason, destination in matching.needs(record, files):
            if reason == "unverified" and pdf_files.is_broken(session.workspace, destination):
                reason = "corrupt"
            entry = Planned(unique_code=record.unique_code, destination=destination, reason=reason)
            if version.sha256:  # any other size is an estimate, or Wayback's
                entry.sha256, entry.size = version.sha256, version.pdf.size
            yield entry, version.recorded_path or paths.pdf_path(record)


def _with_hub(session: Session, wanted: Iterator[tuple[Planned, str]], not_on_hub: bool) -> Iterator[Planned]:
    asking = session.context.has("hub")
    while batch := list(islice(wanted, PATHS_PER_REQUEST)):
        try:
            if asking:
                _ask_hub(session, batch)
        except Failure as failure:
            if not_on_hub:
                raise
            session.result.warn(f"The plan does not say what the dataset holds ({failure}).")
            asking = False
        yield from (entry for entry, _ in batch if not (not_on_hub and entry.on_hub))


def _ask_hub(session: Session, batch: list[tuple[Planned, str]]) -> None:
    held = hub_client(session.context).look_up([path for _, path in batch])
    for entry, path in batch:
        entry.on_hub = path in held and entry.sha256 in (None, held[path].sha256)
        if entry.on_hub:
            entry.size = entry.size or held[path].size
        session.result.count("on_hub", entry.on_hub)


class _Task(NamedTuple):
    key: str
    sha256: str | None
    size: int | None


@dataclass(frozen=True)
class DownloadPlanned:
    """Fetches a plan's PDFs. A failure changes no row and spends no attempt: weekly does the retries."""

    context: Context

    def run(
        self,
        plan: Path | None = None,
        *,
        texts: bool = False,
        time_budget: str = "5h",
        max_bytes: str | None = None,
        limit: int | None = None,
        dry_run: bool = False,
    ) -> Result:
        """Fetch what is still needed.

        Args:
            plan: A plan's name or path. Default: the newest.
            texts: Fetch the text of every GR from the dataset, and no PDF.
            limit: At most this many PDFs.
        """
        if texts and plan:
            raise UsageError("--texts follows no plan. Give one or the other.")
        if texts:
            return DownloadTexts(self.context).run(
                time_budget=time_budget, max_bytes=max_bytes, limit=limit, dry_run=dry_run
            )
        if limit is not None and limit < 0:
            raise UsageError(f"--limit is {limit}. Give a number of PDFs, 0 or more.")
        parse_duration(time_budget), parse_size(max_bytes or "0")  # a mistyped option is named first
        path = find_plan(self.context.workspace, plan)
        planned = [_Task(entry.unique_code, entry.sha256, entry.size) for entry in read_plan(path)]
        with open_session(
            self.context,
            _NAME,
            dry_run=dry_run,
            time_budget=time_budget,
            options=RunOptions(max_bytes=max_bytes),
        ) as session:
            session.result.note(f"Following {path.name}.")
            with indexed_pdfs(session) as index:
                _Downloads(session, index).carry_out(planned, limit)
            if session.result.counters["downloaded"]:
                session.refresh_status()
        return session.result


class _Downloads:
    def __init__(self, session: Session, index: LocalPdfIndex) -> None:
        self._session, self._index, self._result = session, index, session.result
        self._fetcher = PdfFetcher(session)

    def carry_out(self, planned: list[_Task], limit: int | None) -> None:
        session = self._session
        self._result.count("planned", len(planned))
        self._result.start_counting("already_here", "downloaded")
        tried = _last_tries(session)
        tasks = dict.fromkeys(filter(self._is_still_needed, planned))
        loop = StageLoop(session, _NAME, limit=limit, result=self._result)
        queue = sorted(tasks, key=lambda task: tried.get(task.key, ""))
        loop.work_through(Step(queue, self._fetch, name=lambda task: task.key))
        self._result.count("bytes", session.bytes_downloaded)
        loop.finish()

    def _is_still_needed(self, task: _Task) -> bool:
        self._session.checkpoint()
        ledger = self._session.ledger
        version = task.key in ledger and _version(ledger.get(task.key), task)
        if not version:
            self._result.count("outdated")
            self._result.warn("The ledger no longer has some of the plan's entries. Run `gr-pipeline plan`.")
            return False
        needs = matching.needs(version.record, self._index.of(version.record))
        needed = any(need.number == version.number for need, *_ in needs)
        self._result.count("already_here", not needed)
        return needed

    def _fetch(self, task: _Task) -> str:
        session, record = self._session, self._session.ledger.get(task.key)
        spent, budget = session.bytes_downloaded, session.byte_budget
        if spent and budget is not None and spent + (task.size or 0) > budget:
            raise Interrupted
        version = _version(record, task) or first_version(record)
        found = self._fetcher.ensure_local(version)
        for file in self._index.of(record):
            if version.sha256 is None and file.sha256 != found.sha256 and matching.fits(version, file):
                self._result.warn(
                    f"{one_line(file.path)} differs from the copy on {found.source}. Both are kept."
                )
        self._index.add(found.path, found.sha256 or "", task.key)
        self._result.count(f"from_{found.source}".replace(".", "_"))
        return "downloaded"


def _version(record: GRInfo, task: _Task) -> Version | None:
    return version_with(record, task.sha256) if task.sha256 else first_version(record)


def _last_tries(session: Session) -> dict[str, str]:
    """When each GR last failed here. Those go last, so that PDFs which nobody has cannot block the rest."""
    tried = {}
    for earlier in reversed(RunFiles.all(session.workspace)):
        if earlier.workflow != _NAME:
            continue
        for entry in earlier.downloads():
            key = str(entry.get("unique_code"))
            tried[key] = str(entry.get("end"))
            if entry.get("outcome") in ("ok", "interrupted"):
                del tried[key]
    return tried
