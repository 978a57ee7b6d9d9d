"""Counting the ledger: states, the progress of each stage, and independent copies."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import Literal, get_args

from gr_pipeline.domain.due import has_attempts_left
from gr_pipeline.domain.record import STAGES, GRInfo, Stage, State
from gr_pipeline.domain.versions import verified_copies, wanted_versions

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
    """The copies that the ledger records, verified or not, of the version that has the fewest."""
    return min(len(version.claimed) for version in wanted_versions(record))


class Tally:
    def __init__(self, records: Iterable[GRInfo]) -> None:
        self.states = Counter(dict.fromkeys(State, 0))
        self.stages = {stage: Counter(dict.fromkeys(STANDINGS, 0)) for stage in STAGES}
        self.copies = Counter(dict.fromkeys(range(MOST_COPIES + 1), 0))
        self.verified = Counter(dict.fromkeys(range(MOST_COPIES + 1), 0))
        self.records = self.with_lfs_path = 0
        self.last_new: date | None = None
        self.first_seen: Counter[date] = Counter()  # records, by the day on which they were found
        for group in _grouped(records):
            example, alike = group.example, group.size
            self.records += alike
            self.first_seen[example.first_seen_crawl_date] += alike
            self.with_lfs_path += alike if example.lfs_path else 0
            self.states[example.state] += alike
            self.copies[copies(example)] += alike
            self.verified[verified_copies(example)] += alike
            for stage in STAGES:
                self.stages[stage][standing(example, stage)] += alike
            self.last_new = max(self.last_new or date.min, example.first_seen_crawl_date)


@dataclass(slots=True)
class _Group:
    example: GRInfo
    size: int = 1


def _grouped(records: Iterable[GRInfo]) -> Iterable[_Group]:
    """Rows fall into few groups that count alike, so the rules above run once for each group."""
    groups: dict[object, _Group] = {}
    for record in records:
        pdf, capture, item, counts = record.download, record.wayback, record.archive, record.attempt_counts
        likeness = (
            record.state, record.first_seen_crawl_date, not record.lfs_path,
            pdf.status, pdf.refusals, counts.download, pdf.on_hub,
            capture.status, capture.refusals, counts.wayback,
            item.status, item.refusals, counts.archive, item.has_document,
            not pdf.hub_verified_on, not pdf.archive_verified_on, not pdf.wayback_verified_on,
            record.revisions and record.unique_code,  # such rows are few, and each is a group
        )  # fmt: skip
        try:
            groups[likeness].size += 1
        except KeyError:
            groups[likeness] = _Group(record)
    return groups.values()
