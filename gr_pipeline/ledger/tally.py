"""Counting the ledger: states, the progress of each stage, and independent copies."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from typing import Literal, get_args

from gr_pipeline.ledger.due import has_attempts_left, was_found_new
from gr_pipeline.ledger.holders import ENTRY_OF, HOLDERS, HolderName
from gr_pipeline.ledger.record import STAGES, GRInfo, Stage, State
from gr_pipeline.ledger.versions import verified_copies, wanted_versions

Standing = Literal["done", "pending", "retryable", "given_up", "needs_pdf"]
STANDINGS: tuple[Standing, ...] = get_args(Standing)


def standing(record: GRInfo, stage: Stage) -> Standing:
    result = record.result(stage)
    if record.has_passed(stage):
        return "done"
    if stage != "download" and not record.download.ok:
        return "needs_pdf"
    if result.status in ("not_attempted", "success"):  # a metadata-only item is waiting for its PDF
        return "pending"
    return "retryable" if has_attempts_left(record, stage) else "given_up"


def copies(record: GRInfo, wanted: Collection[HolderName] = HOLDERS) -> int:
    """The copies that the ledger records, verified or not, of the version that has the fewest."""
    return min(sum(it in wanted for it in version.claimed) for version in wanted_versions(record))


def _unsynced_since(record: GRInfo) -> date | None:
    pdf = record.download
    if pdf.source == "portal" and was_found_new(record) and pdf.tried_at and not pdf.on_hub:
        return record.conventions.date_of(pdf.tried_at)
    return None


class Tally:
    """The ledger's records, counted by state, stage and number of copies."""

    def __init__(
        self,
        groups: "RowGroups",
        wanted: Collection[HolderName] = HOLDERS,
        permits: Callable[[GRInfo], bool] = lambda _record: True,
        lapsed: Collection[HolderName] = (),
    ) -> None:
        """Only the `wanted` copies count, only the stages that make them, and only rows that it `permits`.

        The rows' claims to `lapsed` holders are disregarded.
        """
        counted = [holder for holder in wanted if holder not in lapsed]
        self.withheld = self.licence_unknown = self.withheld_too_late = 0
        self.wanted, self.without_file = len(wanted), 0
        unwanted = {ENTRY_OF[holder].stage for holder in HOLDERS if holder not in wanted}
        stages = [stage for stage in STAGES if stage not in unwanted]
        self.states = Counter(dict.fromkeys(State, 0))
        self.stages = {stage: Counter(dict.fromkeys(STANDINGS, 0)) for stage in stages}
        self.copies = Counter(dict.fromkeys(range(self.wanted + 1), 0))
        self.verified = Counter(dict.fromkeys(range(self.wanted + 1), 0))
        self.records = self.with_lfs_path = 0
        self.obtainable = 0  # GRs that have a PDF, or have not been tried
        self.unsynced: Counter[date] = Counter()  # new PDFs not yet seen on the Hub, by the day of download
        self.last_new: date | None = None
        self.first_seen: Counter[date] = Counter()  # records, by the day on which they were found
        for group in groups:
            example, alike = group.example, group.size
            self.records += alike
            self.first_seen[example.first_seen_crawl_date] += alike
            if example.lfs_path:
                self.with_lfs_path += alike
            self.states[example.state] += alike
            self.last_new = max(self.last_new or date.min, example.first_seen_crawl_date)
            if example.has_no_file:
                self.without_file += alike
                continue
            if not permits(example):
                self.withheld += alike
                if example.licence is None:
                    self.licence_unknown += alike
                if any(version.claimed for version in wanted_versions(example)):
                    self.withheld_too_late += alike
                continue
            if example.download.ok or example.state is State.FETCHED:
                self.obtainable += alike
            day = _unsynced_since(example)
            if day:
                self.unsynced[day] += alike
            self.copies[copies(example, counted)] += alike
            self.verified[verified_copies(example, counted)] += alike
            for stage in stages:
                self.stages[stage][standing(example, stage)] += alike


@dataclass(slots=True)
class _Group:
    example: GRInfo
    size: int = 1


class RowGroups:
    """Rows fall into few groups that count alike, so the rules above run once for each group."""

    def __init__(self, records: Iterable[GRInfo] = ()) -> None:
        self._groups: dict[object, _Group] = {}
        for record in records:
            self.add(record)

    def __iter__(self) -> Iterator[_Group]:
        return iter(self._groups.values())

    def add(self, record: GRInfo) -> None:
        likeness = _likeness(record)
        group = self._groups.get(likeness)
        if group:
            group.size += 1
        else:
            self._groups[likeness] = _Group(record)

    def remove(self, record: GRInfo) -> None:
        likeness = _likeness(record)
        group = self._groups[likeness]
        group.size -= 1
        if not group.size:
            del self._groups[likeness]


def _likeness(record: GRInfo) -> tuple[object, ...]:
    """All that a tally depends on. A model's `vars` are read three times as fast as its attributes."""
    row = vars(record)
    pdf, capture, item = vars(row["download"]), vars(row["wayback"]), vars(row["archive"])
    counts = vars(row["attempt_counts"])
    return (
        row["state"], row["first_seen_crawl_date"], not row["lfs_path"], not row["file_type"], row["licence"],
        pdf["status"], pdf["refusals"], counts["download"], pdf["on_hub"],
        capture["status"], capture["refusals"], counts["wayback"],
        item["status"], item["refusals"], counts["archive"], item["has_document"],
        not pdf["hub_verified_on"], not pdf["archive_verified_on"], not pdf["wayback_verified_on"],
        pdf["sha256"] and not pdf["on_hub"] and _unsynced_since(record),
        row["revisions"] and row["unique_code"],  # such rows are few, and each is a group
    )  # fmt: skip
