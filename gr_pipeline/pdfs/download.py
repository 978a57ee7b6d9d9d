"""Carrying out a plan."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gr_pipeline.context import Context
from gr_pipeline.errors import Interrupted, UsageError
from gr_pipeline.holders.fetcher import PdfFetcher
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import Version, first_version, version_with
from gr_pipeline.pdfs.local_index import LocalPdfIndex, indexed_pdfs
from gr_pipeline.pdfs.plan import find_plan, read_plan
from gr_pipeline.result import Result
from gr_pipeline.run.options import RunOptions
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.run.stage_loop import StageLoop, Step
from gr_pipeline.text.download_texts import DownloadTexts
from gr_pipeline.values import one_line, parse_duration, parse_size
from gr_pipeline.workspace import matching
from gr_pipeline.workspace.run_files import RunFiles

_NAME = "download"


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
