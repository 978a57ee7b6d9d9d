"""What a command is asked to do: the filters that choose records, and a workflow's options."""

import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

from gr_pipeline.errors import UsageError
from gr_pipeline.ledger.holders import HOLDERS, HolderName
from gr_pipeline.ledger.record import STAGES, GRInfo, State
from gr_pipeline.ledger.source import Source, conventions_of
from gr_pipeline.ledger.versions import verified_copies
from gr_pipeline.values import parse_duration, parse_size


@dataclass(frozen=True)
class Selection:
    """Records that pass every filter given. With no filter, all records.

    Departments and codes stay as they were typed until a command reads them with its archive's source.

    Args:
        error: Only records with this text in a stage's error.
        copies: Only GRs with this many verified copies, 0 to 3.
    """

    departments: tuple[str, ...] = ()  # short codes, dropdown values or names
    since: date | None = None  # by GR date, inclusive
    until: date | None = None
    states: tuple[State, ...] = ()
    codes: tuple[str, ...] = ()
    error: str = ""
    part: tuple[int, int] | None = None  # (3, 52) is the third of 52 parts of about equal size
    copies: int | None = None
    rules: Source | None = field(default=None, compare=False, repr=False)  # that has read the filters

    def __post_init__(self) -> None:
        if self.rules:
            departments = tuple(map(self.rules.chosen_department, self.departments))
            object.__setattr__(self, "departments", departments)
            object.__setattr__(self, "codes", tuple(map(self.rules.chosen_key, self.codes)))
        if self.since and self.until and self.since > self.until:
            raise UsageError(f"--since {self.since} is after --until {self.until}. Swap them.")
        most = len(self._wanted)
        if self.copies is not None and not 0 <= self.copies <= most:
            raise UsageError(f"--copies is {self.copies}. Give a number from 0 to {most}.")
        if self.part and not 1 <= self.part[0] <= self.part[1]:
            raise UsageError(f"There is no part {self.part[0]} of {self.part[1]}. Write it as in 3/52.")

    def read_by(self, source: Source) -> "Selection":
        """With departments and codes as this source writes them. Raises for a department that it lacks."""
        return replace(self, rules=source)

    def takes_department(self, code: str) -> bool:
        return not self.departments or code in self.departments

    def takes(self, record: GRInfo) -> bool:
        if self.rules is None and (self.departments or self.codes):
            return self.read_by(record.conventions).takes(record)
        if self.departments and record.department not in self.departments:
            return False
        if self.states and record.state not in self.states:
            return False
        if self.since or self.until:
            day = record.gr_date
            if day is None or not (self.since or date.min) <= day <= (self.until or date.max):
                return False
        if self.codes and not self.takes_code(record.unique_code):
            return False
        if self.part and zlib.crc32(record.unique_code.encode()) % self.part[1] != self.part[0] - 1:
            return False
        if self.copies is not None and not self._has_copies(record):
            return False
        return not self.error or self._has_error(record)

    def takes_code(self, key: str) -> bool:
        """A bare code also stands for the other documents that were listed under it."""
        rules = self.rules or conventions_of()
        return not self.codes or rules.normal_key(key) in self.codes or rules.stored_base(key) in self.codes

    @property
    def _wanted(self) -> tuple[HolderName, ...]:
        if self.rules and self.rules.config:
            return self.rules.config.wanted
        return HOLDERS

    def _has_copies(self, record: GRInfo) -> bool:
        """As `status` counts them: a row without a file lacks no copy."""
        return not record.has_no_file and verified_copies(record, self._wanted) == self.copies

    def _has_error(self, record: GRInfo) -> bool:
        results = [*map(record.result, STAGES), *(revision.download for revision in record.revisions)]
        return any(self.error.casefold() in result.error.casefold() for result in results if result)


EVERYTHING = Selection()


def split_departments(text: str, source: Source) -> tuple[str, ...]:
    """The codes in a list such as "mahfin, Home Department". Names hold commas too, so the longest wins."""
    words = re.findall(r"[^,\s]+", text)
    codes = []
    while words:
        code, length = _first_department(words, source)
        codes.append(code)
        words = words[length:]
    return tuple(codes)


def _first_department(words: list[str], source: Source) -> tuple[str, int]:
    """Its code, and how many of the words name it."""
    for length in range(len(words), 1, -1):
        with suppress(UsageError):
            return source.chosen_department(" ".join(words[:length])), length
    return source.chosen_department(words[0]), 1


@dataclass(frozen=True)
class RunOptions:
    """The command line's options for a workflow or a job. They stay as typed until the session opens.

    Args:
        limit: At most this many records in each stage, but all that the daily crawl finds.
        catch_up: With --no-catch-up, the crawl stops at the first known GR, even if Total Records grew by
            more.
        include_inherited: Also give inherited rows whose download failed a metadata-only item.
        restart: Begin the monthly crawl again instead of resuming it.
        if_due: Do nothing if this month's crawl is complete.
        keep: Keep the fetched PDFs once the dataset holds them.
        publish: Then export, commit and push, and sync.
    """

    departments: tuple[str, ...] = ()
    limit: int | None = None
    time_budget: str = "5h"
    dry_run: bool = False
    catch_up: bool = True
    include_inherited: bool = False
    restart: bool = False
    if_due: bool = False
    max_bytes: str | None = None  # to download in one run
    keep: bool = False
    publish: bool = False
    codes: tuple[str, ...] = ()  # only these GRs, in the stages after the crawl
    rules: Source | None = field(default=None, compare=False, repr=False)  # that reads the filters

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 0:
            raise UsageError(f"--limit is {self.limit}. Give a number of records, 0 or more.")
        parse_duration(self.time_budget)
        parse_size(self.max_bytes or "0")
        Selection(self.departments, rules=self.rules)

    def read_by(self, source: Source) -> "RunOptions":
        """Raises for a department that this source lacks."""
        return replace(self, rules=source)

    @cached_property
    def selection(self) -> Selection:
        return Selection(self.departments, codes=self.codes, rules=self.rules)
