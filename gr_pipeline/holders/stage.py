"""What the stages share: verifying copies, their part of the time, choosing rows, and borrowed PDFs."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, ClassVar

from gr_pipeline.context import Context
from gr_pipeline.errors import Failure, RecordFault
from gr_pipeline.holders.base import Finding, Holder
from gr_pipeline.holders.hub.holder import DatasetHolder
from gr_pipeline.ledger import transitions
from gr_pipeline.ledger.due import Due, Job
from gr_pipeline.ledger.holders import HolderName
from gr_pipeline.ledger.paths import pdf_path
from gr_pipeline.ledger.record import GRInfo, Stage
from gr_pipeline.ledger.versions import versions_of, wanted_versions
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session
from gr_pipeline.run.stage_loop import StageLoop, Step
from gr_pipeline.settings import HOW_TO_GET_CREDENTIALS
from gr_pipeline.workspace import pdf_files

_SHARE_TO_VERIFY = 1 / 3  # of a stage's time


class Verifier:
    """Asks one holder for rows' copies, records each proof, and withdraws each claim that is false.

    A check that gets no answer changes no row, and a later run repeats it. A dry run only reports.
    """

    def __init__(
        self,
        session: Session,
        holder: Holder,
        report: Callable[[Finding], None],
        rows: Callable[[Sequence[str]], Iterator[GRInfo]] | None = None,
        share: float = 1,
    ) -> None:
        """`rows` reads records by key, where the session's ledger is not to do that."""
        self.asked = self.answered = 0  # rows
        self.lacking: list[str] = []  # the rows with a version that the holder does not have
        self.loop = StageLoop(session, f"verify {holder.name}", share=share, quiet=True)
        self._session, self._holder, self._report = session, holder, report
        self._rows = rows or session.ledger.records
        self._reporting = threading.Lock()

    def check(self, keys: Sequence[str]) -> None:
        holder, size = self._holder, self._holder.rows_a_request
        holder.expect(self._rows(keys))
        batches = [keys[start : start + size] for start in range(0, len(keys), size)]
        self.asked += len(keys)
        step = Step(batches, self._check, name=lambda batch: batch[0], at_once=holder.requests_at_once)
        self.loop.work_through(step, reads_only=True)

    def _check(self, keys: Sequence[str]) -> str:
        versions = [version for record in self._rows(keys) for version in self._holder.to_check(record)]
        for finding in self._holder.find(versions):
            self._session.write(self._holder.record, finding)
            with self._reporting:
                self._report(finding)
                if finding.is_loss or finding.verdict == "unsynced":
                    self.lacking.append(finding.version.record.unique_code)
        with self._reporting:
            self.answered += len(keys)
        return "checked"


def verify(session: Session, holder: Holder, keys: list[str], result: Result, share: float = 1) -> Verifier:
    """Check these rows for a stage, within a share of the time that is left, and count it in `result`."""
    verifier = Verifier(session, holder, partial(_count, holder, result), share=share)
    verifier.check(keys)
    errors = verifier.loop.finish(cheaply=True).errors
    unchecked = verifier.asked - verifier.answered
    if unchecked:
        result.count("unchecked", unchecked)
    if errors:
        result.warn(f"{unchecked:,} copies could not be checked with {holder.name} ({errors[0].message}).")
    return verifier


def _count(holder: Holder, result: Result, finding: Finding) -> None:
    key = finding.version.record.unique_code
    if finding.is_loss:
        cause = "has other bytes" if finding.verdict == "mismatch" else "is missing"
        result.count("missing")
        result.warn(f"{key}: its copy on {holder.name} {cause}, and is queued again ({finding.place}).")
    elif finding.verdict == "blocked":
        result.count("unchecked")
        result.warn(f"{key}: its copy on {holder.name} needs an audit ({finding.fault}).")
    elif finding.verdict == "verified":
        result.count(holder.proof_counter)
    elif finding.verdict != "unsynced":
        result.count(finding.verdict)


class StageCommand(ABC):
    """One stage of a workflow, within an open session."""

    name: ClassVar[str]
    holder: ClassVar[HolderName | None] = None  # that it sends to
    job: ClassVar[Job] = "gr-site"  # that it is a part of
    # What a run says if the holder is not set up.
    needs: ClassVar[str] = "archive.org keys"
    remedy: ClassVar[str] = HOW_TO_GET_CREDENTIALS
    # The share of the remaining time that it may use, so that no backlog starves the stages after it.
    share_of_time: ClassVar[float] = 2 / 3
    share_to_start_work: ClassVar[float] = 1  # of its time

    def __init__(self, session: Session) -> None:
        self._session, self._context, self._options = session, session.context, session.options
        self._mode = session.mode or "weekly"
        self._due = Due(
            self._mode, session.now(), session.options.include_inherited, session.context.config.wanted
        )
        self._repeats: set[str] = set()  # of the keys in its queues

    @classmethod
    def is_wanted(cls, context: Context) -> bool:
        """Whether the archive has any use for this stage."""
        return cls.holder is None or context.wants(cls.holder)

    @classmethod
    def can_run(cls, context: Context) -> bool:
        """Whether it has the settings that it needs."""
        return cls.holder is None or context.has(cls.holder)

    def run(self) -> Result:
        """Do the stage's work, add its result to the session's, and return it."""
        session, stop = self._session, self._context.stop
        stop.check_signal()
        if self.name not in session.stages:
            return Result(command=self.name, notes=["Skipped; the run's summary says why."])
        self._ledger, client = session.ledger, self._client()
        with stop.within(self._own_seconds(stop.seconds_left)):
            self._loop = StageLoop(
                session,
                self.name,
                limit=self._limit(),
                share=self.share_to_start_work,
                is_held=lambda: getattr(client, "is_held", False),
            )
            try:
                self._work()
            finally:
                with self._ledger.lock:  # backfill's stages may end together
                    self._note_health()
            with self._ledger.lock:
                session.result.absorb(self._loop.finish())
        return self._loop.result

    @abstractmethod
    def _work(self) -> None: ...

    def _client(self) -> object:
        """The client of the stage's service. While it waits, the stage is shown as rate-limited."""
        return self._context.source

    def _own_seconds(self, left: float) -> float:
        """The stage's part of the time. The last one before extraction may use all that is left."""
        last = [name for name in self._session.stages if name != "extract"][-1]
        if self.name == last or self._mode == "backfill":  # whose stages run side by side
            return left
        return left * self.share_of_time

    def _limit(self) -> int | None:
        return self._options.limit

    def _queues(self, stage: Stage, *tests: Callable[[GRInfo], bool]) -> list[list[str]]:
        """For each test, the keys of the chosen rows that pass it, in the order of their turn."""
        queues: list[list[tuple[Any, ...]]] = [[] for _ in tests]
        for record in filter(self._takes, self._ledger.shortlist(self._mode)):
            self._context.stop.check_signal()
            for queue, is_due in zip(queues, tests, strict=True):
                if is_due(record):
                    queue.append((*self._due.urgency(record, stage), record.unique_code))
                    if record.result(stage).fault == "service":
                        self._repeats.add(record.unique_code)
        return [[key for *_, key in sorted(queue, reverse=True)] for queue in queues]

    def _takes(self, record: GRInfo) -> bool:
        """Whether the row is chosen, and has a licence that the archive takes."""
        return self._context.config.permits(record) and self._options.selection.takes(record)

    def _step(self, stage: Stage, keys: list[str], attempt: Callable[[str], str], **more: Any) -> Step[str]:
        """A step through one of the queues."""
        more.setdefault("record_failure", partial(self._record_failure, stage))
        return Step(keys, attempt, stage=stage, repeats=self._repeats, **more)

    def _forget_other_dataset(self) -> None:
        try:
            self._loop.call(DatasetHolder(self._session).forget_other_dataset)
        except Failure as failure:
            self._loop.result.warn(f"Could not tell whether the dataset is the same as before ({failure}).")

    def _verify_earlier_copies(self, holder: Holder) -> list[str]:
        """Check what earlier runs sent, so that this one can send again what is missing. Returns those rows.

        Backfill has a stage of its own for this.
        """
        if self._mode == "backfill" or self._session.dry_run or not holder.can_be_asked:
            return []

        is_due = partial(self._due.first_check, holder=holder.name)
        records = filter(self._takes, self._ledger.shortlist("unverified"))
        due = (record for record in records if any(map(is_due, holder.to_check(record))))
        order = sorted(((self._due.is_recent(record), record.unique_code) for record in due), reverse=True)
        if not order:
            return []
        keys = [key for _, key in order]
        return verify(self._session, holder, keys, self._loop.result, _SHARE_TO_VERIFY).lacking

    def _record_failure(self, stage: Stage, key: str, failure: Failure) -> None:
        with suppress(RecordFault):  # a row may be too long to take it; the loop still reports it
            self._session.change(key, lambda record, at: transitions.failed(record, stage, failure, at))

    def _note_health(self) -> None:
        loop, state = self._loop, self._session.state
        state.run.done += loop.progress.done
        state.run.failed += loop.progress.failed
        nothing_is_unfinished = self._mode != "daily" and not loop.result.counters["due"]
        none_worked = loop.service_failures and not loop.progress.done
        if loop.result.status == "partial" or none_worked:
            state.failing_since.setdefault(self.name, self._session.now())
        elif loop.progress.done or nothing_is_unfinished:
            state.failing_since.pop(self.name, None)


class BorrowedPdfs:
    """Knows which files a stage fetched, so that it removes those and never one that was here before."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._paths: dict[str, set[str]] = {}  # by key

    @contextmanager
    def fetching(self, key: str) -> Iterator[None]:
        """Within this, no other stage fetches or removes the GR's files."""
        with self._session.ledger.lock_of(key):
            before = self._here(key)
            try:
                yield
            finally:
                new = self._here(key) - before
                if new:
                    self._paths.setdefault(key, set()).update(new)

    def give_back(self, key: str) -> int:
        """Remove the GR's borrowed files that are verified on the Hub, and return how many."""
        if self._session.options.keep:
            return 0
        with self._session.ledger.lock_of(key):
            versions = versions_of(self._session.ledger.get(key))
            borrowed = self._paths.pop(key, set())
            safe = borrowed.intersection(it.home_path for it in versions if "hub" in it.verified)
            for path in safe:
                self._session.workspace.file(path).unlink(missing_ok=True)
            if borrowed - safe:
                self._paths[key] = borrowed - safe
        return len(safe)

    def give_back_all(self) -> None:
        for key in list(self._paths):
            self.give_back(key)

    def _here(self, key: str) -> set[str]:
        record = self._session.ledger.get(key)
        named = {pdf_path(record), *(version.recorded_path for version in wanted_versions(record))}
        return {path for path in named if path and pdf_files.is_here(self._session.workspace, path)}
