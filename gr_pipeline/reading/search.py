"""The command `search`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError
from gr_pipeline.ledger.changes import ChangeLog
from gr_pipeline.ledger.facts import Facts, FactsStore
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.selection import EVERYTHING, Selection
from gr_pipeline.reading.finder import Finder
from gr_pipeline.reading.query import Query
from gr_pipeline.reading.reader import newest
from gr_pipeline.reading.table import summary
from gr_pipeline.result import Result
from gr_pipeline.run.links import links_to_copies


@dataclass(frozen=True)
class Search:
    """The newest GRs that match, and how many do. When none does, it says what to try."""

    context: Context

    def run(self, words: str, selection: Selection = EVERYTHING, *, limit: int | None = None) -> Result:
        query, finder = Query(words), Finder(self.context.workspace)
        if query.is_empty and selection == EVERYTHING:
            raise UsageError("Give a word to look for, as in `gr-pipeline search scholarship`, or a filter.")
        selection = replace(selection, rules=self.context.conventions)
        result, log = Result(command="search"), ChangeLog(self.context.workspace.changes)
        result.start_counting("matches")

        def counted() -> Iterator[GRInfo]:
            for record in finder.matching(query, limit if selection == EVERYTHING else None):
                if selection.takes(record):
                    result.count("matches")
                    yield record

        hits = newest(counted(), limit)
        facts = FactsStore(self.context.workspace.facts).of_each(hits)
        result.tables["records"] = [self._row(it, facts.get(it.unique_code), log) for it in hits]
        result.count("matches", finder.passed_over)
        result.count("shown", len(hits))
        if result.counters["matches"]:
            return result
        if selection.departments and (codes := list(filter(self._is_department_code, words.split()))):
            rest = " ".join(word for word in words.split() if word not in codes)
            result = self.run(
                rest, replace(selection, departments=(*selection.departments, *codes)), limit=limit
            )
            result.note(f"Taken as a --department, and not as a word: {', '.join(codes)}.")
        elif suggestion := finder.suggestion(query):
            result.tables["suggestions"] = [{"words": suggestion}]
            result.note(f"Did you mean: {suggestion}")
        return result

    def _row(self, record: GRInfo, facts: Facts | None, log: ChangeLog) -> dict[str, Any]:
        return summary(record, log) | {
            "subject": facts and facts.subject,
            "number": facts and facts.number,
            "links": links_to_copies(record, self.context.settings),
        }

    def _is_department_code(self, word: str) -> bool:
        with suppress(UsageError):
            return self.context.conventions.chosen_department(word) == word.lower()
        return False
