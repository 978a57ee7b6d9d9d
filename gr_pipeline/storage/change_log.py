"""The change log: `import/documents/changes/YYYY.jsonl`, to which lines are only ever added."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from gr_pipeline.domain.changes import Change
from gr_pipeline.domain.errors import WorkspaceError
from gr_pipeline.domain.json_lines import json_line
from gr_pipeline.storage.atomic import atomic_file
from gr_pipeline.storage.json_lines import read_models, year_files


class ChangeLog:
    """The events of an archive. Iterating gives them oldest first."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._events: list[Change] = []
        self._by_key: dict[str, list[Change]] = defaultdict(list)
        for path in year_files(folder):
            for change in _read(path):
                self.add(change)
        self._saved = len(self._events)

    def __iter__(self) -> Iterator[Change]:
        return iter(self._events)

    def history(self, key: str) -> list[Change]:
        return self._by_key.get(self._events[0].conventions.normal_key(key), []) if self._events else []

    def add(self, change: Change) -> None:
        self._events.append(change)
        self._by_key[change.key].append(change)

    def save(self) -> None:
        for year, events in groupby(self._events[self._saved :], key=lambda change: change.date.year):
            batch = list(events)
            path = self._folder / f"{year}.jsonl"
            earlier = path.read_bytes() if path.exists() else b""
            with atomic_file(path) as file:
                file.write(earlier if earlier.endswith(b"\n") or not earlier else earlier + b"\n")
                file.writelines(map(_line, batch))
            self._saved += len(batch)


def _line(change: Change) -> bytes:
    return json_line(change.model_dump(mode="json")).encode() + b"\n"


def _read(path: Path) -> Iterator[Change]:
    def refuse(number: int, cause: str) -> None:
        raise WorkspaceError(
            f"{path}, line {number}, is not an event ({cause}). "
            "Correct the line, or restore the file from git."
        )

    return read_models(path, Change.model_validate_json, refuse)
