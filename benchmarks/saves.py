"""The bytes that a long run writes to save its rows. The saves follow each other at once."""

import random
import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from gr_pipeline.context import Context
from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.transitions import seen_again
from gr_pipeline.run.session import open_session
from gr_pipeline.settings import Settings

_COUNTERS = Path("/proc/self/io")
_SAVES, _ROWS_A_SAVE = 600, 30  # five hours, at one row a second
_MONTHLY_ROWS_A_SAVE = 6000  # ten minutes, at one page a second
Batch = list[tuple[str, Path]]  # keys, each with its year file


def measured(root: Path) -> Iterator[tuple[str, str, str]]:
    if not _COUNTERS.exists():
        yield "Saving", "not measured: this system does not count a process's writes", ""
        return
    rows = [(line.record.unique_code, line.path) for line in Ledger(root / "import/grinfo").rows()]
    largest = max({path for _, path in rows}, key=lambda path: path.stat().st_size)
    of_year, chance = [row for row in rows if row[1] == largest], random.Random(0)
    chance.shuffle(rows)
    step = _MONTHLY_ROWS_A_SAVE
    for work, batches in (
        ("a stage in the largest year", [chance.choices(of_year, k=_ROWS_A_SAVE) for _ in range(_SAVES)]),
        ("a stage across all years", [chance.choices(rows, k=_ROWS_A_SAVE) for _ in range(_SAVES)]),
        ("a monthly crawl", [rows[start : start + step] for start in range(0, len(rows), step)]),
    ):
        whole = sum(path.stat().st_size for batch in batches for path in {path for _, path in batch})
        figure = f"{_written_by(root, batches) / 1e6:,.0f} MB; rewriting would be {whole / 1e6:,.0f} MB"
        yield f"{len(batches)} saves of {work}", figure, "a tenth"


def _written_by(root: Path, batches: list[Batch]) -> int:
    before = _written()
    with open_session(Context(Settings.from_env({"GR_ROOT": str(root)})), "saves") as session:
        for batch in batches:
            for key, _ in batch:
                session.change(key, lambda row, _: seen_again(row, row.last_seen_crawl_date + timedelta(1)))
            session.save(cheaply=True)
    return _written() - before


def _written() -> int:
    return int(re.findall(r"wchar: (\d+)", _COUNTERS.read_text())[0])
