"""The command `changes`. Its table holds whole events."""

from collections.abc import Sequence
from dataclasses import dataclass

from gr_pipeline.context import Context
from gr_pipeline.ledger.changes import Kind
from gr_pipeline.ledger.selection import EVERYTHING, Selection
from gr_pipeline.reading.reader import Reader, check_limit
from gr_pipeline.result import Result


@dataclass(frozen=True)
class Changes:
    """Lists the events of the change log."""

    context: Context

    def run(
        self, selection: Selection = EVERYTHING, kinds: Sequence[Kind] = (), *, limit: int = 50
    ) -> Result:
        """List the chosen events.

        Args:
            kinds: Only this kind.
            limit: List at most this many, the newest.
        """
        check_limit(limit)
        events = Reader(self.context).changes(selection, kinds=kinds)
        rows = [change.model_dump(mode="json") for change in events[:limit]]
        return Result(
            command="changes", counters={"matches": len(events), "shown": len(rows)}, tables={"changes": rows}
        )
