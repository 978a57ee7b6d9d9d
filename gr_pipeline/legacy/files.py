"""Finding the files of a mahgetGR or mahgetAllGR checkout, and checking each before any is used."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from gr_pipeline.errors import GRError, UsageError
from gr_pipeline.legacy.json_array import check_size, elements
from gr_pipeline.legacy.rows import LegacyRow, Number, Unusable, read_row
from gr_pipeline.values import order_of, read_date

_NAME = re.compile(r"(merged_fetch|archive|wayback|pdfs|GRs)(_old)?(_log)?\.json(\.gz)?", re.IGNORECASE)


@dataclass
class LegacyFile:
    """A JSON file of an earlier program. Its rows show what kind it is, so it may have any name."""

    path: Path
    lists: bool = False
    reports_uploads: bool = False
    claims: bool = False

    @property
    def crawl_day(self) -> date | None:
        """A crawl log lies in a folder such as `16-Feb-2025_v1`."""
        return read_date(self.path.parent.name.partition("_")[0]) if "websites" in self.path.parts else None

    def rows(self) -> Iterator[tuple[int, LegacyRow | Unusable]]:
        for number, value in enumerate(elements(self.path, Number), start=1):
            try:
                yield number, read_row(value)
            except Unusable as fault:
                yield number, fault


def find_files(sources: Sequence[Path | str]) -> list[Path]:
    if not sources:
        raise UsageError("Name a checkout or a JSON file with --source.")
    found: dict[Path, Path] = {}
    for source in (Path(source).expanduser() for source in sources):
        if not (source.is_file() or source.is_dir()):
            raise UsageError(f"There is no file or folder {source}. Give --source a checkout or a JSON file.")
        paths = [source] if source.is_file() else sorted(_files_under(source))
        if not paths:
            raise UsageError(
                f"{source} has no merged_fetch.json, archive.json, wayback.json, GRs.json or GRs_log.json. "
                "Give --source a checkout of mahgetGR or mahgetAllGR, or one such file."
            )
        found |= {path.resolve(): path for path in paths}
    return list(found.values())


def examine(path: Path, checkpoint: Callable[[], None]) -> LegacyFile:
    """Read the file through, and raise if it is damaged or would be misread."""
    check_size(path, checkpoint)
    file = LegacyFile(path)
    day_first, month_first_at = 0, ""
    for number, row in file.rows():
        checkpoint()
        if isinstance(row, Unusable):
            continue
        file.lists |= row.listed is not None
        file.reports_uploads |= row.upload is not None
        file.claims |= bool(row.claimed_capture or row.claimed_upload)
        day_first += (order := order_of(row.date_text, row.code))
        if order < 0 and not month_first_at:
            month_first_at = f"row {number} has {row.date_text}"
    if day_first < 0:
        raise GRError(
            f"The dates in {path} seem to put the month first ({month_first_at}). "
            "Save them as DD-MM-YYYY or YYYY-MM-DD."
        )
    return file


def _files_under(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in names if _NAME.fullmatch(name))
