"""Counting the ledger: states, the progress of each stage, and independent copies."""

from collections import Counter
from collections.abc import Iterable
from datetime import date
from typing import Literal, get_args

from gr_pipeline.domain.due import has_attempts_left
from gr_pipeline.domain.record import STAGES, GRInfo, Stage, State

Standing = Literal["done", "pending", "retryable", "given_up", "needs_pdf"]
STANDINGS: tuple[Standing, ...] = get_args(Standing)
MOST_COPIES = 3


def standing(record: GRInfo, stage: Stage) -> Standing:
    result = record.result(stage)
    if record.item_has_document if stage == "archive" else result.ok:
        return "done"
    if stage != "download" and not record.download.ok:
        return "needs_pdf"
    if result.status in ("not_attempted", "success"):  # a metadata-only item is waiting for its PDF
        return "pending"
    return "retryable" if has_attempts_left(record, stage) else "given_up"


def copies(record: GRInfo) -> int:
    """On the Hub, on archive.org and in Wayback, as far as the ledger has seen them."""
    return bool(record.download.on_hub) + record.item_has_document + record.wayback.ok


class Tally:
    def __init__(self, records: Iterable[GRInfo]) -> None:
        self.states = Counter(dict.fromkeys(State, 0))
        self.stages = {stage: Counter(dict.fromkeys(STANDINGS, 0)) for stage in STAGES}
        self.copies = Counter(dict.fromkeys(range(MOST_COPIES + 1), 0))
        self.records = self.with_lfs_path = 0
        self.last_new: date | None = None
        for example, alike in _grouped(records):
            self.records += alike
            self.with_lfs_path += alike if example.lfs_path else 0
            self.states[example.state] += alike
            self.copies[copies(example)] += alike
            for stage in STAGES:
                self.stages[stage][standing(example, stage)] += alike
            self.last_new = max(self.last_new or date.min, example.first_seen_crawl_date)


def _grouped(records: Iterable[GRInfo]) -> list[tuple[GRInfo, int]]:
    """Rows fall into few groups that count alike, so the rules above run once for each group."""
    examples: dict[object, GRInfo] = {}
    sizes: dict[object, int] = {}
    for record in records:
        download, wayback, archive, counts = (
            record.download,
            record.wayback,
            record.archive,
            record.attempt_counts,
        )
        group = (
            *(record.state, record.first_seen_crawl_date, not record.lfs_path),
            *(download.status, download.refusals, counts.download, download.on_hub),
            *(wayback.status, wayback.refusals, counts.wayback),
            *(archive.status, archive.refusals, counts.archive, archive.has_document),
        )
        if group in sizes:
            sizes[group] += 1
        else:
            examples[group], sizes[group] = record, 1
    return [(examples[group], size) for group, size in sizes.items()]
