"""Whether publishing this workspace would lose a row, a success or an event, in git or on the Hub."""

import codecs
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from gr_pipeline.context import Context
from gr_pipeline.files import is_lfs_pointer
from gr_pipeline.ledger.reader import Ledger, parse_row
from gr_pipeline.ledger.setbacks import setbacks
from gr_pipeline.result import Result

_KEY = re.compile(rb'"unique_code"\s*:\s*("(?:[^"\\]|\\.)*")')


@dataclass(frozen=True)
class Loss:
    """Something that is published and that this workspace lacks."""

    kind: str
    text: str


def find_losses(context: Context, published: Iterable[tuple[str, Iterable[bytes]]]) -> list[Loss]:
    """`published` has each year file or change log that is to change: its path, and the lines it has now.

    The workspace's ledger must be sound. Only lines that differ are parsed.
    """
    workspace, losses = context.workspace, list[Loss]()
    with tempfile.TemporaryFile() as spool:
        rows = _ChangedRows(context, spool)
        for name, lines in published:
            path = workspace.root / name
            added = set(map(hash, _lines_of(path)))
            replaced = _replaced(lines, added)
            if path.parent == workspace.changes:
                losses += _lost_events(path, name, replaced)
            else:
                losses += rows.add(name, replaced, added)
        return [*rows.losses(), *losses]


def may_publish(losses: list[Loss], result: Result, *, force: bool, refusal: str) -> bool:
    """Report each loss: as a warning if forced, else as an error that ends with `refusal`."""
    for loss in losses:
        if force:
            result.warn(f"{loss.text}; --force replaced it, and the history still has it.")
        else:
            result.problem("", loss.kind, f"{loss.text}, so {refusal}", makes="failed")
    return force or not losses


class _ChangedRows:
    """The published rows that we do not have byte for byte. They wait on disk, since all may differ."""

    def __init__(self, context: Context, spool: IO[bytes]) -> None:
        self._context, self._spool = context, spool
        self._offsets: dict[str, list[int]] = defaultdict(list)  # a damaged ledger can have a key twice
        self._added: set[int] = set()  # the hashes of our lines that are not published
        self._replaced = 0

    def add(self, name: str, replaced: Iterable[bytes], added: set[int]) -> list[Loss]:
        for line in replaced:
            if is_lfs_pointer(line):
                text = (
                    f"The published {name} is a Git LFS pointer whose rows cannot be read "
                    "(in git, `git lfs install --force` mends that; in the dataset, only --force does)"
                )
                return [Loss("not_compared", text)]
            key = _key_in(line)
            if key:  # a line without one, such as a conflict marker, is no row
                self._offsets[key].append(self._spool.tell())
                self._spool.write(line + b"\n")
                self._replaced += 1
        self._added |= added
        return []

    def losses(self) -> Iterator[Loss]:
        behind, example, now = 0, "", self._context.now()
        for key, published, ours in self._pairs():
            with suppress(ValidationError):  # an unreadable row claims nothing but its key
                lost = next(setbacks(parse_row(published), parse_row(ours), now), "")
                if lost:
                    behind, example = behind + 1, example or f"{key}, which lacks {lost}"
        missing = self._offsets
        if missing:
            yield Loss(
                "fewer_records" if self._replaced > len(self._added) else "other_records",
                f"This ledger lacks {len(missing):,} of the published records, such as {next(iter(missing))}",
            )
        if behind:
            yield Loss(
                "older_results", f"This ledger is behind in {behind:,} published records, such as {example}"
            )

    def _pairs(self) -> Iterator[tuple[str, bytes, bytes]]:
        """Each published row with ours, in whichever year that is. Those without one stay in `_offsets`."""
        offsets, normal = self._offsets, self._context.conventions.normal_key
        old_keys = {normal(key): key for key in offsets if normal(key) != key}
        for path in Ledger(self._context.workspace.ledger).files():
            if not offsets:
                return
            for line in _lines_of(path):
                key = _key_in(line)
                if key not in offsets and key in old_keys and hash(line) in self._added:
                    key = old_keys[key]
                for offset in offsets.pop(key, ()):
                    self._context.stop.check()
                    self._spool.seek(offset)
                    yield key, self._spool.readline(), line


def _replaced(published: Iterable[bytes], added: set[int]) -> Iterator[bytes]:
    """The published lines that are not ours. Takes the others' hashes out of `added`."""
    for line in _trimmed(published):
        try:
            added.remove(hash(line))
        except KeyError:
            yield line


def _lost_events(path: Path, name: str, replaced: Iterable[bytes]) -> Iterator[Loss]:
    lacking = set(map(_event_in, replaced)) - {""}
    if lacking:
        lacking -= set(map(_event_in, _lines_of(path)))
    if lacking:
        yield Loss("fewer_changes", f"{name} lacks {len(lacking):,} of its published events")


def _event_in(line: bytes) -> str:
    """The same text however the line is spaced or escaped, and none for a line that is no event."""
    try:
        return json.dumps(json.loads(line), sort_keys=True)
    except ValueError:
        return "pointer" if is_lfs_pointer(line) else ""


def _key_in(line: bytes) -> str:
    found = _KEY.search(line)
    if found:
        with suppress(ValueError):
            return str(json.loads(found[1].decode())).strip()
    return ""


def _lines_of(path: Path) -> Iterator[bytes]:
    with suppress(FileNotFoundError), path.open("rb", buffering=1 << 18) as file:
        yield from _trimmed(file)


def _trimmed(lines: Iterable[bytes]) -> Iterator[bytes]:
    return filter(None, (line.removeprefix(codecs.BOM_UTF8).strip() for line in lines))
