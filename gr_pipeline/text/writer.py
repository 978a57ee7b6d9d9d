"""Writes texts, and then the facts that say where they are."""

import gzip
from collections import defaultdict
from datetime import datetime
from itertools import count

from gr_pipeline.files import atomic_file
from gr_pipeline.ledger.facts import Facts, FactsStore
from gr_pipeline.text.store import TextRow
from gr_pipeline.values import json_line
from gr_pipeline.workspace.folders import Workspace
from gr_pipeline.workspace.run_files import new_run_id

# Small enough to fetch for the sake of one GR, and large enough that all GRs need under a thousand files.
FILE_BYTES = 2_000_000


class TextWriter:
    """Call `add` for each text, and `save` at the end. It never writes a file's name twice."""

    def __init__(self, workspace: Workspace, now: datetime, run_id: str | None = None) -> None:
        self._workspace = workspace
        stem = f"LFS/text/{now:%Y-%m}/{run_id or new_run_id(now)}"
        names = (f"{stem}-{part}.jsonl.gz" for part in count(1))
        self._free_names = (name for name in names if not workspace.file(name).exists())
        self._name, self._packed = next(self._free_names), bytearray()
        self._unsaved: dict[str, list[Facts]] = defaultdict(list)

    def add(self, partition: str, facts: Facts, text: TextRow | None) -> None:
        """`partition` is the record's. Without `text`, the facts are stored as they are."""
        if text:
            facts = facts.model_copy(update={"text_file": self._name, "text_offset": len(self._packed)})
            line = json_line(text.model_dump()).encode(errors="replace") + b"\n"
            self._packed += gzip.compress(line, compresslevel=6, mtime=0)
        self._unsaved[partition].append(facts)
        if len(self._packed) >= FILE_BYTES:
            self._write_file()

    def save(self) -> None:
        self._write_file()
        for partition in list(self._unsaved):
            FactsStore(self._workspace.facts).put(partition, self._unsaved.pop(partition))

    def _write_file(self) -> None:
        if self._packed:
            with atomic_file(self._workspace.file(self._name)) as file:
                file.write(self._packed)
            self._name, self._packed = next(self._free_names), bytearray()
