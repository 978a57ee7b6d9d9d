"""Finds and reads the text files in a clone of the Orgpedia Foundation's mahGRs, or of a department."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from gr_pipeline.domain.errors import RecordFault, UsageError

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
