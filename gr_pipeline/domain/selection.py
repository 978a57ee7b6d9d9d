"""The one way of choosing records, shared by every command that takes filters."""

import re
import zlib
from contextlib import suppress
from dataclasses import InitVar, dataclass
from datetime import date

from gr_pipeline.domain.conventions import Conventions, conventions_of
from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.record import STAGES, GRInfo, State
from gr_pipeline.domain.versions import HOLDERS, HolderName, verified_copies


@dataclass(frozen=True)
class Selection:
    """Records that pass every filter given. With no filter, all records."""

    departments: tuple[str, ...] = ()  # short codes, dropdown values or names
    since: date | None = None  # by GR date, inclusive
    until: date | None = None
    states: tuple[State, ...] = ()
    codes: tuple[str, ...] = ()
    error: str = ""  # text within a stage's error
    part: tuple[int, int] | None = None  # (3, 52) is the third of 52 parts of about equal size
    copies: int | None = None  # exactly this many of the wanted ones are verified
    # By which the filters are read. For another source than Maharashtra, `context.conventions`.
    rules: InitVar[Conventions | None] = None

    def __post_init__(self, rules: Conventions | None) -> None:
        vars(self)["rules"] = rules  # `replace` passes it on; it is no field, so a selection stays plain data
        rules = rules or conventions_of()
        object.__setattr__(self, "departments", tuple(map(rules.chosen_department, self.departments)))
        object.__setattr__(self, "codes", tuple(map(rules.chosen_key, self.codes)))
        if self.since and self.until and self.since > self.until:
            raise UsageError(f"--since {self.since} is after --until {self.until}. Swap them.")
        if self.copies not in (None, *range((most := len(self._wanted)) + 1)):
            raise UsageError(f"--copies is {self.copies}. Give a number from 0 to {most}.")
        if self.part and not 1 <= self.part[0] <= self.part[1]:
            raise UsageError(f"There is no part {self.part[0]} of {self.part[1]}. Write it as in 3/52.")

    def takes_department(self, code: str) -> bool:
        return not self.departments or code in self.departments

    def takes(self, record: GRInfo) -> bool:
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
        rules = vars(self)["rules"] or conventions_of()
        return not self.codes or rules.normal_key(key) in self.codes or rules.stored_base(key) in self.codes

    @property
    def _wanted(self) -> tuple[HolderName, ...]:
        rules = vars(self)["rules"] or conventions_of()
        return HOLDERS if rules.wanted is None else rules.wanted

    def _has_copies(self, record: GRInfo) -> bool:
        """As `status` counts them: a row without a file lacks no copy."""
        return not record.has_no_file and verified_copies(record, self._wanted) == self.copies

    def _has_error(self, record: GRInfo) -> bool:
        results = [*map(record.result, STAGES), *(revision.download for revision in record.revisions)]
        return any(self.error.casefold() in result.error.casefold() for result in results if result)


EVERYTHING = Selection()


def split_departments(text: str, rules: Conventions | None = None) -> tuple[str, ...]:
    """The codes in a list such as "mahfin, Home Department". Names hold commas too, so the longest wins."""
    words, chosen = re.findall(r"[^,\s]+", text), (rules or conventions_of()).chosen_department
    for length in range(len(words), 1, -1):
        with suppress(UsageError):
            return chosen(" ".join(words[:length])), *split_departments(" ".join(words[length:]), rules)
    return (chosen(words[0]), *split_departments(" ".join(words[1:]), rules)) if words else ()
