"""Passing over lines without parsing them, which is what makes a lookup quick with no index.

A line is skipped only if it is laid out as we write it and cannot be wanted. Any other is parsed.
"""

import codecs
import json
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from gr_pipeline.domain.errors import WorkspaceError
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.storage.ledger import LONGEST_LINE, Ledger, parse_row

_BLOCK = 1 << 18
# It starts at a rare letter, which the pattern engine finds far sooner than a quotation mark.
_CODE = re.compile(rb'que_code": "([!#-\[\]-~]+)", "updated_at_utc": "[^"]*", "wayback": \{')
_BEFORE_TITLE, _AFTER_TITLE = b'"title": "', b'", "uni'


class LedgerSkimmer:
    """One pass over a ledger, a file at a time. Rows that it skips are checked only for a repeated key."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._keys: set[str] = set()

    def rows(self, path: Path, wants: Callable[[str, str], bool], *, titles: bool = True) -> Iterator[GRInfo]:
        """The rows for which `wants(unique_code, title)` holds. Without `titles`, a title may be ""."""
        keys, find_code = self._keys, _CODE.search
        with path.open("rb", buffering=_BLOCK) as file:
            for line in iter(partial(file.readline, LONGEST_LINE), b""):
                record, found = None, find_code(line)
                # With two closing braces after it, this code is the row's own and the row is alone.
                is_ours = found and line.find(b"}", found.end()) == len(line) - 3 and line.endswith(b"}\n")
                title = (_title(line, found.start()) if titles else "") if found and is_ours else None
                if found and title is not None:
                    code = found[1].decode()
                elif record := self._parsed(line):
                    code, title = record.unique_code, record.title
                else:
                    continue
                if code in keys:
                    raise self._damage()
                keys.add(code)
                if wants(code, title) and (record := record or self._parsed(line)):
                    yield record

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


def _title(line: bytes, code_at: int) -> str | None:
    """The title, if it stands just before the code."""
    start, end = line.rfind(_BEFORE_TITLE, 0, code_at), code_at - len(_AFTER_TITLE)
    if start < 0 or not line.startswith(_AFTER_TITLE, end):
        return None
    try:
        title = line[start + len(_BEFORE_TITLE) : end].decode()
        if line[start - 1] != ord(" "):
            return None
        return json.loads(f'"{title}"') if "\\" in title or '"' in title else title
    except ValueError:
        return None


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
