"""Which GR a local file belongs to, where it should lie, and which PDFs a machine still needs."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal
from urllib.parse import unquote

from gr_pipeline.ledger.paths import beside, ending_of, pdf_path
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.source import Source, plain_path
from gr_pipeline.ledger.versions import Version, first_version, version_with, wanted_versions

Reason = Literal["missing", "corrupt", "unverified"]
_VERSION_MARK = re.compile(r"\.[0-9a-f]{8}\Z")
_COPY_MARKS = re.compile(r"(?:\s*\([0-9]+\)|\.pdf|[.\s])+\Z", re.IGNORECASE)  # as in `<code>.. (2).PDF`


@dataclass(slots=True)
class LocalPdf:
    """One line of the inventory."""

    path: str
    sha256: str
    size: int
    mtime_ns: int
    unique_code: str | None = None

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def candidates(file: LocalPdf, relatives: Callable[[str], list[GRInfo]], rules: Source) -> list[GRInfo]:
    """The GRs that a file's name may stand for: one, unless several share its code and nothing decides."""
    stem = _without_marks(file.name, rules)
    for code in dict.fromkeys((_VERSION_MARK.sub("", stem), stem)):
        found = code and (relatives(rules.stored_base(code)) or relatives(rules.chosen_key(code)))
        if found:
            return _narrowed(found, file, code)
    return []


class PortalNames:
    """Finds GRs by their file's name on the portal, which for some old ones holds no code."""

    def __init__(self, records: Iterable[GRInfo]) -> None:
        self._records = records

    def candidates(self, file: LocalPdf, get: Callable[[str], GRInfo]) -> list[GRInfo]:
        """The first call reads every record."""
        return _narrowed(list(map(get, self._keys.get(_stem(file.name), ()))), file, "")

    @cached_property
    def _keys(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for record in self._records:
            for stem in {_stem(plain_path(url).rpartition("/")[2]) for url in record.urls}:
                if stem and stem != record.base_key:
                    keys[stem].append(record.unique_code)
        return keys


def _stem(name: str) -> str:
    return _COPY_MARKS.sub("", name).lower()


def name_order(path: str, rules: Source) -> tuple[str, int]:
    """Sorts the files of one GR together, with `<code>.pdf` before its copies."""
    name = path.rpartition("/")[2]
    return rules.stored_base(_VERSION_MARK.sub("", _without_marks(name, rules))), len(name)


def _without_marks(name: str, rules: Source) -> str:
    ending = ending_of(name)
    if ending in rules.file_types:
        name = name.removesuffix(f".{ending}")
    return _COPY_MARKS.sub("", name)


def _narrowed(records: list[GRInfo], file: LocalPdf, code: str) -> list[GRInfo]:
    clues: tuple[Callable[[GRInfo], bool], ...] = (
        lambda record: file.path in named_paths(record),
        lambda record: version_with(record, file.sha256) is not None,
        lambda record: file.name in _own_names(record, file.sha256),
        lambda record: any(unquote(url.rpartition("/")[2]) == file.name for url in record.urls),
        lambda record: record.key == code != record.conventions.stored_base(code),
    )
    for clue in clues:
        if len(records) > 1:
            records = list(filter(clue, records)) or records
    return records


def _own_names(record: GRInfo, sha256: str) -> tuple[str, str]:
    plain = f"{record.key}.{record.ending}"
    return plain, beside(plain, sha256)


def named_paths(record: GRInfo) -> dict[str, Version]:
    return {version.recorded_path: version for version in wanted_versions(record) if version.recorded_path}


def version_of(record: GRInfo, file: LocalPdf) -> Version | None:
    """The version that a file is. Where the row has no hash, any file may be the first."""
    version = version_with(record, file.sha256)
    if version is None and not record.download.sha256:
        return first_version(record)
    return version


def fits(version: Version, file: LocalPdf) -> bool:
    found = version_of(version.record, file)
    return found is not None and found.number == version.number


def is_corrupt(record: GRInfo, file: LocalPdf) -> bool:
    """Whether the row names this file and records other bytes for it."""
    version = named_paths(record).get(file.path)
    return version is not None and version.sha256 not in (None, file.sha256)


def proper_path(record: GRInfo, file: LocalPdf) -> str:
    """Only a GR's first PDF takes the plain name, and it too may lie beside it."""
    plain = pdf_path(record)
    marked = beside(plain, file.sha256)
    if fits(first_version(record), file) and file.path != marked:
        return plain
    return marked


def is_misplaced(record: GRInfo, file: LocalPdf) -> bool:
    """A corrupt file stays where its row says, until a repair replaces it."""
    return file.path != proper_path(record, file) and not is_corrupt(record, file)


def best_file(version: Version, files: Sequence[LocalPdf]) -> LocalPdf | None:
    """Of the files that are this version, the one at the canonical path, else the one that the row names."""
    canonical, named = pdf_path(version.record), version.recorded_path
    fitting = (file for file in files if file.size and fits(version, file))
    return min(
        fitting, key=lambda file: (file.path != canonical, file.path != named, file.path), default=None
    )


def needs(record: GRInfo, files: Sequence[LocalPdf]) -> Iterator[tuple[Version, Reason, str]]:
    """Each version that is not known to be on this machine, why, and where it would go."""
    for version in wanted_versions(record):
        home = version.home_path
        if version.sha256 is None:
            fitting = [file.path for file in files if fits(version, file)]
            if not fitting:
                yield version, "missing", home
            elif record.lfs_path and record.lfs_path in fitting:
                yield version, "unverified", record.lfs_path
            else:
                yield version, "unverified", home
        elif any(file.path == home and file.sha256 != version.sha256 for file in files):
            yield version, "corrupt", home
        elif all(file.sha256 != version.sha256 for file in files):
            yield version, "missing", home
