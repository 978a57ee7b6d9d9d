"""Passing over lines without parsing them, which is what makes a lookup quick with no index.

A line is skipped only if it is laid out as we write it and cannot be wanted. Any other is parsed.
"""

import codecs
import json
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import filterfalse, islice, repeat
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from gr_pipeline.errors import WorkspaceError
from gr_pipeline.ledger.json_lines import LONGEST_LINE
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.year_files import Ledger, parse_row

_BLOCK, _BATCH = 1 << 18, 64
# The end of a row, from its code on. Only the first code of a line counts, and it is the row's own if
# just two braces close after it. The pattern starts at a rare letter, which `find` reaches far sooner.
_CODE = re.compile(
    rb'que_code"(?:(?<=", "unique_code"): "([!#-\[\]-~]+)", "updated_at_utc": "[^"]*+", '
    rb'"wayback": \{[^}]*+\}\}\n)?'
)
_TITLE, _TITLE_TO_CODE = b' "title": "', len('", "uni')
Chooser = Callable[[list[str], list[str]], Iterable[int]]  # from codes and titles to places among them


class LedgerSkimmer:
    """One pass over a ledger, a file at a time. Rows that it skips are checked only for a repeated key."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._keys: set[str] = set()

    def rows(self, path: Path, choose: Chooser, *, titles: bool = True) -> Iterator[GRInfo]:
        """The rows that `choose` picks. It is given a batch at a time, since a call for each row is slow."""
        with path.open("rb", buffering=_BLOCK) as file:
            lines = filterfalse(bytes.isspace, iter(partial(file.readline, LONGEST_LINE), b""))
            while batch := list(islice(lines, _BATCH)):
                found = list(map(_CODE.search, batch, map(bytes.find, batch, repeat(ord("q")))))
                codes: list[Any] = [code.decode() if it and (code := it[1]) else None for it in found]
                names: list[Any] = _titles(found) if titles else [""] * len(batch)
                if None in codes or None in names:
                    self._fill_in(batch, codes, names)
                self._check_keys(codes)
                for place in choose(codes, names):
                    if record := self._parsed(batch[place]):
                        yield record

    def _fill_in(self, batch: list[bytes], codes: list[Any], titles: list[Any]) -> None:
        for place, line in enumerate(batch):
            if codes[place] is None or titles[place] is None:
                record = self._parsed(line)
                codes[place], titles[place] = (record.unique_code, record.title) if record else ("", "")

    def _check_keys(self, codes: list[str]) -> None:
        before = len(self._keys)
        self._keys.update(codes)
        if len(self._keys) != before + len(codes):
            raise self._damage()

    def holding(self, partition: str, texts: Collection[str]) -> Iterator[GRInfo]:
        """The rows of one year that have any of these texts, in whichever field."""
        return filter(None, map(self._parsed, lines_holding(self._ledger.path(partition), texts)))

    def _parsed(self, line: bytes) -> GRInfo | None:
        try:
            text = line.removeprefix(codecs.BOM_UTF8)
            return parse_row(text) if text.strip() else None
        except ValidationError:
            raise self._damage() from None

    def _damage(self) -> WorkspaceError:
        deque(self._ledger, maxlen=0)  # a full reading raises, and names the line and the cause
        return WorkspaceError("The ledger changed while it was being read. Try again.")


def _titles(codes: list[re.Match[bytes] | None]) -> list[str] | list[None]:
    """The title before each code, all decoded at once. That fails if another field lies between any two."""
    skip = len(_TITLE)
    raw = [
        it.string[it.string.rfind(_TITLE, 0, at := it.start()) + skip : at - _TITLE_TO_CODE]
        if it and it[1]
        else b""
        for it in codes
    ]
    with suppress(ValueError):
        titles: list[str] = from_json(b'["%b"]' % b'","'.join(raw), cache_strings=False)
        if len(titles) == len(codes):
            return titles
    return [None] * len(codes)


def lines_holding(path: Path, texts: Collection[str]) -> Iterator[bytes]:
    """The lines of a JSONL file that have any of these texts, escaped or not. None if there is no file."""
    forms = {json.dumps(text, ensure_ascii=escaped)[1:-1] for text in texts for escaped in (True, False)}
    needles = [form.encode() for form in forms]
    if not (needles and path.exists()):
        return
    with path.open("rb") as file:
        while block := file.read(_BLOCK) + file.readline(LONGEST_LINE):
            starts = set()
            for needle in needles:
                at = -1
                while (at := block.find(needle, at + 1)) >= 0:
                    starts.add(block.rfind(b"\n", 0, at) + 1)
            for start in sorted(starts):
                yield block[start : block.find(b"\n", start) + 1 or None]
