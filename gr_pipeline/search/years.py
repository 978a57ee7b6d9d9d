"""A table for each year of the ledger, which says where each row lies. It follows the year's files.

`show` needs nothing more. The index is built from the GRs that are listed beside each table.
"""

import hashlib
import os
import pickle
from array import array
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path
from pydantic_core import from_json, to_json

from gr_pipeline.errors import WorkspaceError
from gr_pipeline.files import atomic_file
from gr_pipeline.ledger.facts import Facts, FactsStore, citation_key
from gr_pipeline.ledger.reader import LONGEST_LINE, Ledger, parse_row
from gr_pipeline.ledger.record import UNKNOWN_PARTITION, GRInfo
from gr_pipeline.search.index import reading
from gr_pipeline.search.private import public_line
from gr_pipeline.values import one_line
from gr_pipeline.workspace.folders import Workspace

FORMAT = 5  # raise it when the analyser or any file of the cache changes, and every cache is built again
_TRIES = 3
_NO_FACTS = Facts(unique_code="", sha256="")
Stamp = tuple[int, ...]


class Listed(NamedTuple):
    """What the index needs of a GR."""

    day: str  # ISO, or ""
    unique_code: str
    key: str
    base_key: str
    year: str  # of the ledger's file, which a corrected date does not change
    department: str
    department_name: str  # as the portal listed it, if the department is not known
    title: str
    subject: str
    number: str
    citation: int  # stands for its number and date; 0 if it lacks one
    cites: list[int]
    text_places: list[list[object]]
    former_title: str = ""  # before the portal corrected it

    def edited(self, edits: dict[str, str]) -> "Listed":
        gr = self
        if "title" in edits:
            gr = gr._replace(title=public_line(edits["title"]), former_title=self.title)
        if "gr_date" in edits:
            day = edits["gr_date"]
            gr = gr._replace(day=day, citation=_citation(citation_key(gr.number, day)))
        if "department" in edits:
            gr = gr._replace(department=edits["department"], department_name="")
        return gr

    def without_facts(self) -> "Listed":
        return self._replace(subject="", number="", citation=0, cites=[], text_places=[])


class Amendments(NamedTuple):
    """What the change log and the operator say of some GRs, by key."""

    gone: dict[str, str | None]
    edits: dict[str, dict[str, str]]
    withheld: dict[str, bool]

    def applied(self, gr: Listed) -> Listed:
        if gr.key in self.edits:
            gr = gr.edited(self.edits[gr.key])
        return gr.without_facts() if gr.key in self.withheld else gr


@dataclass
class Year:
    """The lists follow the order of `codes`."""

    stamps: tuple[Stamp, Stamp]  # of the ledger's file and the facts' file
    digest: str  # of the listed GRs; most changes to the ledger leave it as it is
    codes: bytes  # a sorted list, as JSON
    offsets: "array[int]"
    days: dict[str, "array[int]"]  # the places of each day's GRs
    relatives: dict[str, list[int]]  # by base key, the places of the codes that differ from it
    cited: "array[int]"
    citing: "array[int]"  # the place of the GR that makes each of those citations


class Years:
    """The tables of one archive. They need no lock, since each is replaced whole."""

    def __init__(self, workspace: Workspace) -> None:
        self._ledger, self._facts = Ledger(workspace.ledger), FactsStore(workspace.facts)
        self._folder = cache_folder(workspace) / "years"
        self._read: dict[str, Year] = {}

    def names(self) -> list[str]:
        """Newest first, and the undated GRs last."""
        names = [path.stem for path in self._ledger.files()]
        return sorted(names, key=lambda name: (name != UNKNOWN_PARTITION, name), reverse=True)

    def stamps(self, name: str) -> tuple[Stamp, Stamp]:
        return stamp_of(f"{self._ledger.folder}/{name}.jsonl"), stamp_of(f"{self._facts.folder}/{name}.jsonl")

    def year(self, name: str) -> Year:
        year = self._read.get(name) or self._stored(name)
        if not year or year.stamps != self.stamps(name):
            year = self._make(name)
        self._read[name] = year
        return year

    def listed(self, name: str) -> tuple[str, list[Listed]]:
        """The year's digest and its GRs, newest first."""
        self.year(name)
        with reading(self._folder / name), (self._folder / name).open("rb") as file:
            digest = pickle.load(file).digest
            return digest, list(map(Listed._make, from_json(file.read())))

    def with_codes(self, name: str, codes: Collection[str]) -> list[GRInfo]:
        return self._find([name], lambda year: _places(year, codes))

    def with_base(self, bases: Collection[str]) -> list[GRInfo]:
        """The GRs that were listed under these codes."""

        def choose(year: Year) -> Iterator[int]:
            yield from _places(year, bases)
            for base in bases:
                yield from year.relatives.get(base, ())

        return self._find(self.names(), choose)

    def dated(self, days: Collection[str]) -> list[GRInfo]:
        """The GRs of these ISO days."""
        names = [name for name in self.names() if any(day.startswith(name) for day in days)]
        return self._find(names, lambda year: [at for day in days for at in year.days.get(day, ())])

    def citing(self, key: tuple[str, str]) -> list[GRInfo]:
        """The GRs that cite this `citation_key`, in the ledger's order."""
        citation = _citation(key)
        return self._find(
            sorted(self.names()), lambda year: compress(year.citing, map(citation.__eq__, year.cited))
        )

    def _find(self, names: Iterable[str], choose: Callable[[Year], Iterable[int]]) -> list[GRInfo]:
        found: dict[str, GRInfo] = {}
        for name in names:
            for record in self._records(name, choose):
                if record.unique_code in found:
                    self.check_ledger()
                found.setdefault(record.unique_code, record)
        return list(found.values())

    def check_ledger(self) -> None:
        """For a code that is in two years. It raises, unless a killed run left the row half moved."""
        deque(self._ledger, maxlen=0)

    def _records(self, name: str, choose: Callable[[Year], Iterable[int]]) -> Iterator[GRInfo]:
        path = self._ledger.path(name)
        for _ in range(_TRIES):
            year = self.year(name)
            with path.open("rb") as file:
                if stamp_of(file.fileno()) != year.stamps[0]:
                    continue  # a run has just saved the year
                for place in sorted(set(choose(year))):
                    file.seek(year.offsets[place])
                    yield parse_row(file.readline(LONGEST_LINE))
                return
        raise WorkspaceError(f"{path} kept changing while it was being read. Try again.")

    def _stored(self, name: str) -> Year | None:
        try:
            with (self._folder / name).open("rb") as file:
                year: Year = pickle.load(file)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return year

    def _make(self, name: str) -> Year:
        stamps, offsets = self.stamps(name), {}

        def records() -> Iterator[GRInfo]:
            for line in _OneYear(self._ledger.path(name)).rows():
                offsets[line.record.unique_code] = line.offset
                yield line.record

        listed = [_listed(record, facts) for record, facts in self._facts.beside(records())]
        content = to_json(sorted(listed, reverse=True))
        listed.sort(key=lambda gr: gr.unique_code)
        relatives = defaultdict(list)
        days: dict[str, array[int]] = defaultdict(lambda: array("I"))
        for place, gr in enumerate(listed):
            days[gr.day].append(place)
            if gr.base_key != gr.unique_code:
                relatives[gr.base_key].append(place)
        year = Year(
            stamps=stamps,
            digest=hashlib.sha256(content).hexdigest()[:16],
            codes=to_json([gr.unique_code for gr in listed]),
            offsets=array("Q", [offsets[gr.unique_code] for gr in listed]),
            days=dict(days),
            relatives=dict(relatives),
            cited=array("Q", [cited for gr in listed for cited in gr.cites]),
            citing=array("I", [place for place, gr in enumerate(listed) for _ in gr.cites]),
        )
        with writing_cache(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
        with atomic_file(self._folder / name) as file:
            pickle.dump(year, file)
            file.write(content)
        return year


class _OneYear(Ledger):
    def __init__(self, path: Path) -> None:
        super().__init__(path.parent)
        self._path = path

    def files(self) -> list[Path]:
        return [self._path]


def cache_folder(workspace: Workspace) -> Path:
    """It lies outside the archive, which may be read-only."""
    root = workspace.root.resolve()
    name = f"{root.name[:40]}-{hashlib.sha256(os.fsencode(root)).hexdigest()[:12]}"
    return user_cache_path("gr-pipeline") / name / f"format-{FORMAT}"


@contextmanager
def writing_cache(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WorkspaceError(
            f"Could not write the search index in {folder}: {error.strerror or error}. "
            "Free some disk space, or set XDG_CACHE_HOME to a folder that you can write to."
        ) from error


def stamp_of(file: Path | str | int) -> Stamp:
    """Changes whenever the file does, even twice within one tick of the clock."""
    try:
        status = os.stat(file)  # noqa: PTH116 (it may be an open file)
    except FileNotFoundError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ino


def _listed(record: GRInfo, facts: Facts | None) -> Listed:
    day = record.gr_date.isoformat() if record.gr_date else ""
    facts, department = facts or _NO_FACTS, record.department
    is_unknown = department == record.conventions.unknown_department
    return Listed(
        day=day,
        unique_code=record.unique_code,
        key=record.key,
        base_key=record.base_key,
        year=record.partition,
        department=department,
        department_name=one_line(record.department_name) if is_unknown else "",
        title=public_line(record.title),
        subject=public_line(facts.subject),
        number=public_line(facts.number),
        citation=_citation(citation_key(facts.number, day)),
        cites=sorted({_citation(citation_key(it.number, it.date)) for it in facts.cites} - {0}),
        text_places=[list(place) for place in facts.text_places if facts.has_text],
    )


def _citation(key: tuple[str, str] | None) -> int:
    if not key:
        return 0
    return int.from_bytes(hashlib.sha256(to_json(key)).digest()[:7])


def _places(year: Year, codes: Iterable[str]) -> Iterator[int]:
    """The places of those codes that the year has."""
    known = from_json(year.codes, cache_strings=False)
    for code in codes:
        place = bisect_left(known, code)
        if known[place : place + 1] == [code]:
            yield place
