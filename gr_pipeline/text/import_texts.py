"""The command `import-texts`, which stores the texts that the Orgpedia Foundation has published."""

import hashlib
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from gr_pipeline.context import Context
from gr_pipeline.errors import RecordFault, UsageError
from gr_pipeline.ledger.facts import Facts, FactsStore
from gr_pipeline.result import Result
from gr_pipeline.run.session import Session, open_session
from gr_pipeline.text.dataset import lost_files
from gr_pipeline.text.results import EXTRACTOR_VERSION, Method
from gr_pipeline.text.store import TextRow, TextWriter

LICENCE = "MIT"
CREDIT = "Orgpedia Foundation"
_FILE_NAME = re.compile(r"(.+)\.pdf\.(?:mr|en)\.txt")
_PAGE_LINE = re.compile(r"^# Page ([1-9][0-9]{0,3})[ \t]*$", re.MULTILINE)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LARGEST_FILE = 20_000_000


@dataclass(frozen=True)
class PublishedText:
    """The Marathi and the English of one GR, page by page. `english` is empty if there is none."""

    marathi: list[str]
    english: list[str]

    @property
    def sha256(self) -> str:
        return hashlib.sha256(json.dumps([self.marathi, self.english]).encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class PublishedFiles:
    """Where a clone has the two files of one GR."""

    clone: Path
    folder: Path
    code: str

    @property
    def origin(self) -> str:
        repository = "mahGRs"
        if self.folder.name.startswith("orgpedia_"):
            repository = self.folder.name.removeprefix("orgpedia_")
        return f"github.com/orgpedia/{repository}"

    def read(self) -> PublishedText:
        """Raises `RecordFault`, whose code is the counter to raise, if either file cannot be used."""
        return PublishedText(self._pages("mr"), self._pages("en"))

    def _pages(self, language: str) -> list[str]:
        path = self.folder / f"{self.code}.pdf.{language}.txt"
        if path.is_symlink():
            if not path.exists():
                raise RecordFault("dangling_link", path.name)
            if not path.resolve().is_relative_to(self.clone):  # what is imported gets published
                raise RecordFault("bad_file", f"{path.name} is a link that leads out of the clone")
        if not path.is_file():
            return []
        try:
            if path.stat().st_size > _LARGEST_FILE:
                raise RecordFault("bad_file", f"{path.name} is larger than 20 MB")
            return _split(path.read_text(encoding="utf-8-sig"), path.name)
        except UnicodeDecodeError:
            raise RecordFault("bad_file", f"{path.name} is not UTF-8") from None
        except OSError as error:
            raise RecordFault("bad_file", f"{path.name}: {error.strerror}") from None


def find_published(source: Path) -> list[PublishedFiles]:
    """Every GR that has a file in the clone. `source` may also be a folder on the way to the files."""
    clone = source.expanduser().resolve()
    if not clone.is_dir():
        raise UsageError(f"{source} is not a folder. Give --source a clone of mahGRs.")
    found = []
    for folder in _text_folders(clone):
        names = (_FILE_NAME.fullmatch(path.name) for path in folder.iterdir())
        codes = sorted({name[1] for name in names if name})
        found += [PublishedFiles(clone, folder, code) for code in codes]
    if not found:
        raise UsageError(
            f"{source} has no file like GRs/<Department>/<code>.pdf.mr.txt or "
            "export/orgpedia_<name>/<code>.pdf.mr.txt. Give --source a clone of mahGRs or of a department."
        )
    return found


def holds_texts(source: Path) -> bool:
    return any(any(folder.glob("*.pdf.mr.txt")) for folder in _text_folders(source.expanduser().resolve()))


def _text_folders(clone: Path) -> list[Path]:
    folders = [*clone.glob("GRs/*"), *clone.glob("export/orgpedia_*")]
    if clone.name in ("GRs", "export"):
        folders += clone.glob("*")
    if clone.parent.name in ("GRs", "export"):
        folders.append(clone)
    return sorted(folder for folder in folders if folder.is_dir() and folder.resolve().is_relative_to(clone))


def _split(text: str, name: str) -> list[str]:
    before, *parts = _PAGE_LINE.split(_CONTROL.sub(" ", text))
    if before.strip():
        raise RecordFault("bad_file", f"{name} does not begin with `# Page 1`")
    pages: list[str] = []
    for number, page in zip(map(int, parts[::2]), parts[1::2], strict=True):
        if number <= len(pages):
            raise RecordFault("bad_file", f"{name} has page {number} out of order")
        pages += [""] * (number - 1 - len(pages))
        pages.append("\n".join(line.rstrip() for line in page.strip().split("\n")))
    return pages


_SKIPPED = {
    "unknown_code": "The ledger lacks their GRs. Import again after `gr-pipeline monthly`.",
    "dangling_link": "They are links to files that the clone lacks. mahGRs has the files themselves.",
    "bad_file": "Restore their files with git, and import again.",
    "no_text": "Their pages are all blank.",
}
_EXAMPLES = 3


@dataclass(frozen=True)
class ImportTexts:
    """Stores each GR's Marathi and English text, and the facts in it. It changes no ledger row."""

    context: Context

    def run(self, source: Path | str, *, dry_run: bool = False) -> Result:
        """Safe to interrupt and repeat.

        Args:
            source: A clone of mahGRs, or of a department's repository.
        """
        self.context.workspace.check_is_inherited("import-texts")
        found = find_published(Path(source))
        with open_session(self.context, "import-texts", dry_run=dry_run) as session:
            _Import(session).run(found)
        return session.result


class _Import:
    def __init__(self, session: Session) -> None:
        self._session, self._result = session, session.result
        self._writer = TextWriter(session.workspace, session.now(), session.result.run_id)
        self._skipped: dict[str, list[str]] = defaultdict(list)

    def run(self, found: list[PublishedFiles]) -> None:
        self._result.start_counting("found", "imported", "with_subject", "unchanged", *_SKIPPED)
        self._result.count("found", len(found))
        for partition, year in sorted(self._by_year(found).items(), reverse=True):
            try:
                self._import_year(partition, year)
            finally:
                self._session.write(self._writer.save)
        self._report()

    def _by_year(self, found: list[PublishedFiles]) -> dict[str, dict[str, list[PublishedFiles]]]:
        """The files of each GR, by the partition and `unique_code` of its record."""
        years: dict[str, dict[str, list[PublishedFiles]]] = defaultdict(lambda: defaultdict(list))
        rules = self._session.context.conventions
        for files in found:
            self._session.context.stop.check_signal()
            key = rules.normal_key(files.code)
            records = [it for it in self._session.ledger.relatives(rules.stored_base(key)) if it.key == key]
            if records:
                years[records[0].partition][records[0].unique_code].append(files)
            else:
                self._skipped["unknown_code"].append(files.code)
        return years

    def _import_year(self, partition: str, year: dict[str, list[PublishedFiles]]) -> None:
        rows = FactsStore(self._session.workspace.facts).in_year(partition)
        earlier = {row.unique_code: row for row in rows if row.origin and row.unique_code in year}
        lost = lost_files(self._session.context, {row.text_file for row in earlier.values()}, self._result)
        for code, copies in year.items():
            self._session.context.stop.check_signal()
            stored = earlier.pop(code, None)
            if stored and stored.text_file in lost:
                stored = None
            readable = self._read(copies)
            if readable:
                origin, text = max(readable, key=lambda copy: sum(map(len, copy[1].marathi)))
                self._result.count(self._store(partition, code, origin, text, stored))

    def _read(self, copies: list[PublishedFiles]) -> list[tuple[str, PublishedText]]:
        """Each usable copy with its origin. A GR that moved between departments has two."""
        readable = []
        for files in copies:
            try:
                text = files.read()
            except RecordFault as fault:
                self._skipped[fault.code].append(fault.detail)
                continue
            if any(text.marathi) or any(text.english):
                readable.append((files.origin, text))
            else:
                self._skipped["no_text"].append(files.code)
        return readable

    def _store(
        self, partition: str, code: str, origin: str, text: PublishedText, stored: Facts | None
    ) -> str:
        if stored and _lacks_a_language(text, stored):
            return "unchanged"
        checksum = text.sha256
        if stored and stored.text_sha256 == checksum and stored.extractor >= EXTRACTOR_VERSION:
            return "unchanged"
        read = [Method.IMPORTED.value if page else Method.UNREADABLE.value for page in text.marathi]
        shared = {"unique_code": code, "sha256": "", "extractor": EXTRACTOR_VERSION, "origin": origin}
        read_facts = self._session.context.conventions.read_facts
        assert read_facts
        facts = Facts.model_validate(
            shared
            | read_facts(text.marathi, self._session.ledger.get(code).gr_date).row_fields()
            | {"pages": len(read), "read": read, "english": any(text.english), "text_sha256": checksum}
        )
        self._result.count("with_subject", bool(facts.subject))
        if stored and stored.text_sha256 == checksum:  # only the rules are new, so the text stays where it is
            place = stored.model_dump(include={"text_file", "text_offset", "origin"})
            self._session.write(self._writer.add, partition, facts.model_copy(update=place), None)
        else:
            pages = {"read": read, "text": text.marathi, "english": text.english}
            row = TextRow.model_validate(shared | pages | {"licence": LICENCE, "credit": CREDIT})
            self._session.write(self._writer.add, partition, facts, row)
        return "imported"

    def _report(self) -> None:
        result = self._result
        for kind, names in self._skipped.items():
            result.count(kind, len(names))
            examples = "; ".join(ascii(name)[1:-1] for name in names[:_EXAMPLES])
            result.warn(f"{kind}: skipped {len(names):,}, such as {examples}. {_SKIPPED[kind]}")
        result.tables["skipped"] = [
            {"reason": kind, "name": name.encode(errors="replace").decode()}
            for kind, names in self._skipped.items()
            for name in names
        ]
        if not (result.counters["imported"] or result.counters["unchanged"]):
            result.problem("", "nothing_imported", "No text could be used. See the warnings.", makes="failed")


def _lacks_a_language(text: PublishedText, stored: Facts) -> bool:
    """Whether storing this text would lose the Marathi or the English of an earlier import."""
    return (stored.english and not any(text.english)) or (stored.has_text and not any(text.marathi))
