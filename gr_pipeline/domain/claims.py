"""Events that are not logged yet. A flood of them is likelier the portal's fault than news, so it is held."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from gr_pipeline.domain.changes import Kind, Values

_MOST_EVENTS = 20
_LARGEST_SHARE = 0.1


def is_flood(events: int, department_size: int) -> bool:
    """For events of one kind in one department."""
    return events > _MOST_EVENTS and events > department_size * _LARGEST_SHARE


class Claim(BaseModel):
    """What a crawl seems to show of one GR."""

    model_config = ConfigDict(extra="allow")

    kind: Kind
    department: str
    before: Values
    after: Values
    raised_in: int  # the latest monthly crawl that had begun; only a later one can agree
    seen_in: int = 0  # the latest monthly crawl that showed it
    status: Literal["new", "held", "accepted"] = "new"

    @property
    def new_sha256(self) -> str | None:
        """Of a file that was replaced at its address."""
        return self.after.get("sha256")


class Claims(BaseModel):
    """The open claims."""

    model_config = ConfigDict(extra="allow")

    format: Literal[1] = 1
    by_code: dict[str, list[Claim]] = Field(default_factory=dict)

    def of(self, key: str) -> list[Claim]:
        return list(self.by_code.get(key, ()))

    def each(self) -> Iterator[tuple[str, Claim]]:
        """Claims may be dropped while iterating."""
        return iter([(key, claim) for key, claims in self.by_code.items() for claim in claims])

    def add(self, key: str, claim: Claim) -> Claim:
        """Return the claim, or the open one that says the same."""
        for earlier in self.of(key):
            if (earlier.kind, earlier.after) == (claim.kind, claim.after):
                return earlier
        self.by_code.setdefault(key, []).append(claim)
        return claim

    def drop(self, key: str, claim: Claim) -> None:
        self.by_code[key].remove(claim)
        if not self.by_code[key]:
            del self.by_code[key]
