"""Checking the ledger and the files beside it, and setting damaged lines aside."""

import codecs
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from gr_pipeline.context import Context
from gr_pipeline.errors import WorkspaceError
from gr_pipeline.files import atomic_file, read_document
from gr_pipeline.ledger.changes import ChangeLog, Claims, Watchlist
from gr_pipeline.ledger.checks import MEANING, Quirk, errors, quirks
from gr_pipeline.ledger.crawl_state import CrawlState
from gr_pipeline.ledger.reader import LONGEST_LINE, Damage, Ledger, year_files
from gr_pipeline.ledger.writer import LedgerWriter
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.workspace.folders import Workspace
from gr_pipeline.workspace.run_files import read_history

GITHUB_REFUSES = 100 * 1024**2
NEARLY_TOO_LARGE = 50 * 1024**2  # where GitHub begins to warn
_MOST_LISTED = 100  # of each kind; the counters still count them all


@dataclass(frozen=True, slots=True)
class Removal:
    """A line that a repair takes out of a ledger file, once it has been copied byte for byte."""

    path: Path
    number: int
    kind: str
    key: str = ""
    home: Path | None = None  # the file that a sound row moves to; any other line goes to quarantine


def plan_repair(ledger: Ledger) -> list[Removal]:
    """Of the rows with one key, the one updated last stays."""
    removals, disputed = [], set()
    for line in ledger.lines():
        if isinstance(line, Damage) and line.record:
            disputed.add(line.record.unique_code)
        elif isinstance(line, Damage):
            removals.append(Removal(line.path, line.number, line.kind))
    for key, rivals in _rows_of(ledger, disputed).items():
        best = max(rivals, key=lambda rival: (rival.updated, rival.path == rival.home))
        removals += [Removal(it.path, it.number, "duplicate_key", key) for it in rivals if it is not best]
        if best.path != best.home:
            removals.append(Removal(best.path, best.number, "wrong_partition", key, best.home))
    return sorted(removals, key=lambda removal: (removal.path, removal.number))


def carry_out(ledger: Ledger, removals: list[Removal], quarantine: Path) -> None:
    """The caller holds the lock. A kill leaves at worst a duplicate, which the next repair removes."""
    by_file: dict[Path, dict[int, Removal]] = defaultdict(dict)
    for removal in removals:
        by_file[removal.path][removal.number] = removal
    if any(removal.home is None for removal in removals):
        with atomic_file(quarantine) as target:
            for path, leaving in by_file.items():
                numbers = {number for number, removal in leaving.items() if removal.home is None}
                target.writelines(text for number, text in _pieces(path) if number in numbers)
    arrivals: dict[Path, list[bytes]] = defaultdict(list)
    for path, leaving in by_file.items():
        homes = {number: removal.home for number, removal in leaving.items() if removal.home}
        for number, text in _pieces(path):
            if number in homes:
                arrivals[homes[number]].append(text.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n") + b"\n")
    for home, lines in arrivals.items():
        _rewrite(home, adding=lines)
    for path, leaving in by_file.items():
        _rewrite(path, without=leaving)
    if arrivals:
        writer = LedgerWriter(ledger)  # saving puts each file in order
        for removal in removals:
            if removal.home:
                writer.put(writer.get(removal.key))
        writer.save()


@dataclass(frozen=True, slots=True)
class _Rival:
    path: Path
    number: int
    home: Path
    updated: datetime


def _rows_of(ledger: Ledger, keys: set[str]) -> dict[str, list[_Rival]]:
    if not keys:
        return {}
    rivals = defaultdict(list)
    for line in ledger.lines():
        record = line.record
        if record and record.unique_code in keys:
            home = ledger.path(record.partition)
            rivals[record.unique_code].append(_Rival(line.path, line.number, home, record.updated_at_utc))
    return rivals


def _rewrite(path: Path, *, without: Collection[int] = (), adding: Collection[bytes] = ()) -> None:
    with atomic_file(path) as target:
        if path.exists():
            target.writelines(text for number, text in _pieces(path) if number not in without)
        target.writelines(adding)


def _pieces(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each line with its number, an overlong one in several pieces. The last is given a line end too."""
    number = 1
    with path.open("rb") as file:
        while piece := file.readline(2 * LONGEST_LINE):
            if not (piece.endswith(b"\n") or file.peek(1)):
                piece += b"\n"
            yield number, piece
            number += piece.endswith(b"\n")


@dataclass(frozen=True)
class Validate:
    """Checks every row of the ledger, and can repair its files."""

    context: Context

    def run(self, repair: bool = False, dry_run: bool = False, *, inherited_quirks: bool = True) -> Result:
        """Without `repair` it takes no lock and writes nothing. With it, it checks what remains.

        Args:
            repair: Move damaged lines to a quarantine file.
        """
        if not repair:
            return self._check(Result(command="validate", dry_run=dry_run), None, inherited_quirks)
        with open_session(self.context, "validate", dry_run=dry_run, reads_ledger=False) as session:
            self._check(session.result, session, inherited_quirks)
        return session.result

    def _check(self, result: Result, repairing: Session | None, inherited_quirks: bool) -> Result:
        result.start_counting("files", "records", "errors")
        workspace, report = self.context.workspace, _Report(result)
        ledger = Ledger(workspace.ledger)
        try:
            if repairing:
                self._repair(ledger, repairing)
            _check_sizes(workspace, ledger, report)
            _check_ledger(ledger, report)
        except WorkspaceError as error:
            report.error("", "bad_file", str(error))
        readers: dict[Path, Callable[[Path], object]] = {
            workspace.crawl_state: lambda path: self._check_crawl_state(path, result),
            workspace.watchlist: lambda path: read_document(path, Watchlist),
            workspace.claims: lambda path: read_document(path, Claims),
            workspace.changes: ChangeLog,
            workspace.history: lambda path: _check_history(path, result),
        }
        for path, read in readers.items():
            try:
                read(path)
            except WorkspaceError as error:
                report.error(path.name, "damaged_document", str(error))
        if workspace.journal.exists() and not workspace.lock.holder():
            result.warn(
                "journal_waiting: a killed run saved rows that are not yet in the year files. "
                "Any command that writes puts them there, such as `gr-pipeline validate --repair`."
            )
        report.close(inherited_quirks)
        return result

    def _check_crawl_state(self, path: Path, result: Result) -> None:
        state = read_document(path, CrawlState)
        warning = state.discard_future_dates(self.context.now(), self.context.conventions)
        if warning:
            result.warn(warning)

    def _repair(self, ledger: Ledger, session: Session) -> None:
        workspace, result, removals = session.workspace, session.result, plan_repair(ledger)
        quarantine = workspace.documents / "quarantine" / f"{result.run_id}.txt"
        session.write(carry_out, ledger, removals, quarantine)
        moved = sum(removal.home is not None for removal in removals)
        result.counters |= {"quarantined": len(removals) - moved, "moved": moved}
        result.tables["repairs"] = [
            {"file": it.path.name, "line": it.number, "kind": it.kind}
            | {"goes_to": it.home.name if it.home else "quarantine"}
            for it in removals
        ]
        if len(removals) > moved and not result.dry_run:
            result.warn(
                f"The lines taken out are in {workspace.relative(quarantine)}. A GR that was only in one of "
                "them is no longer in the ledger: correct the line and put it back, or run `monthly`."
            )


class _Report:
    def __init__(self, result: Result) -> None:
        self.result = result
        self.quirks: Counter[Quirk] = Counter()
        self.first_with: dict[Quirk, str] = {}
        self._errors: Counter[str] = Counter()

    def error(self, subject: str, kind: str, message: str) -> None:
        self._errors[kind] += 1
        if self._errors[kind] <= _MOST_LISTED:
            self.result.problem(subject, kind, message, makes="failed")

    def close(self, inherited_quirks: bool) -> None:
        result = self.result
        result.count("errors", self._errors.total())
        result.counters |= {f"error_{kind}": count for kind, count in self._errors.items()}
        if len(result.errors) < self._errors.total():
            result.note(f"Only the first {_MOST_LISTED} errors of each kind are listed.")
        if inherited_quirks:
            for quirk, count in self.quirks.most_common():
                result.count(f"warning_{quirk}", count)
                rows = f"{count:,} row{'s' * (count > 1)}"
                result.warn(f"{quirk}: in {rows}, {MEANING[quirk]} (first: {self.first_with[quirk]}).")
        if result.status == "ok":
            advice = " The warnings need no action; `gr-pipeline migrate` tidies inherited rows."
            result.note("The ledger is valid." + advice * bool(self.quirks))


def _check_history(path: Path, result: Result) -> None:
    damaged: list[int] = []
    read_history(path, damaged.append)
    if damaged:
        result.warn(
            f"{path.name} has lines that are not runs and are passed over, first line {damaged[0]}. "
            "Correct or delete them."
        )


def _check_ledger(ledger: Ledger, report: _Report) -> None:
    records, seen = 0, report.quirks
    for line in ledger.lines():
        if isinstance(line, Damage):
            report.error("", line.kind, str(line))
            continue
        records += 1
        record = line.record
        for kind, cause in errors(record):
            message = f"{cause}. Correct the line, or restore the file from git."
            report.error(record.unique_code, kind, f"{line.path.name}, line {line.number}: {message}")
        for quirk in quirks(record):
            if quirk not in seen:
                report.first_with[quirk] = f"{line.path.name}, line {line.number}"
            seen[quirk] += 1
    report.result.count("records", records)


def _check_sizes(workspace: Workspace, ledger: Ledger, report: _Report) -> None:
    attributes = workspace.root / ".gitattributes"
    in_git_lfs = []
    if attributes.exists():
        rules = map(str.split, attributes.read_text(errors="replace").splitlines())
        in_git_lfs = [rule[0].lstrip("/") for rule in rules if "filter=lfs" in rule]
    years = ledger.files()
    report.result.count("files", len(years))
    others = [
        *workspace.documents.glob(workspace.history.name),
        *year_files(workspace.changes),
        *workspace.facts.rglob("*.jsonl"),
        *workspace.export.glob("*.json"),
    ]
    for path in (*years, *others):
        if not any(map(path.match, filter(None, in_git_lfs))):
            _check_size(workspace, path, report)


def _check_size(workspace: Workspace, path: Path, report: _Report) -> None:
    size = path.stat().st_size
    message = (
        f"{path.name} has {size / 1024**2:.0f} MiB, and GitHub refuses a file over 100 MiB. "
        f"Keep it in Git LFS: run `git lfs install` and `git lfs track {workspace.relative(path)}`, "
        "and give each checkout in the workflows `lfs: true`."
    )
    if size > GITHUB_REFUSES:
        report.error("", "file_too_large", message)
    elif size >= NEARLY_TOO_LARGE:
        report.result.warn(f"file_nearly_too_large: {message}")
