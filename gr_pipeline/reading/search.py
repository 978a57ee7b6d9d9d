"""The command `search`."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError
from gr_pipeline.holders.clients import links_to_copies
from gr_pipeline.ledger.changes import ChangeLog
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.selection import EVERYTHING, Selection
from gr_pipeline.reading.finder import Finder, listed_by_portal, place_of
from gr_pipeline.reading.reader import check_limit
from gr_pipeline.reading.table import summary
from gr_pipeline.result import Result
from gr_pipeline.search.analyser import term_of
from gr_pipeline.search.cache import open_index
from gr_pipeline.search.find import Found, Sort, find
from gr_pipeline.search.index import Index, Row
from gr_pipeline.search.meanings import suggestion
from gr_pipeline.search.query import Query
from gr_pipeline.search.sentences import best_sentence


@dataclass(frozen=True)
class Search:
    """The GRs that match, how many do, and what the search could not look at."""

    context: Context

    def run(
        self,
        words: str,
        selection: Selection = EVERYTHING,
        *,
        limit: int = 20,
        sort: Sort | None = None,
        exact: bool = False,
    ) -> Result:
        """Find the GRs.

        Args:
            limit: List at most this many.
            sort: Default: best, or newest without words.
        """
        query, finder = Query(words), Finder(self.context)
        if query.is_empty and selection == EVERYTHING:
            raise UsageError("Give a word to look for, as in `gr-pipeline search scholarship`, or a filter.")
        check_limit(limit)
        selection = replace(selection, rules=self.context.conventions)
        result = Result(command="search")
        with open_index(self.context) as index:
            query, selection = self._with_departments(index, words, selection, result)
            found = find(index, query, finder.filters(index, selection), sort=sort, exact=exact, wanted=limit)
            self._list(index, found, finder, limit, result)
            _count(index, found, result)
            self._say_what_is_missing(index, query, selection, found, result)
            self._explain(index, query, found, result)
        return result

    def _with_departments(
        self, index: Index, words: str, selection: Selection, result: Result
    ) -> tuple[Query, Selection]:
        """`--department mahfin mahhome` names two departments, unless a GR has the second as a word."""
        codes = [word for word in words.split() if selection.departments and self._is_department(index, word)]
        if codes:
            result.note(f"Taken as a --department, and not as a word: {', '.join(codes)}.")
        rest = " ".join(word for word in words.split() if word not in codes)
        return Query(rest), replace(selection, departments=(*selection.departments, *codes))

    def _is_department(self, index: Index, word: str) -> bool:
        with suppress(UsageError):
            is_code = self.context.conventions.chosen_department(word) == word.lower()
            return is_code and not index.entry(term_of(word.lower())).grs
        return False

    def _list(self, index: Index, found: Found, finder: Finder, limit: int | None, result: Result) -> None:
        rows = {rank: index.row(rank) for rank in [*found.ranks, *found.partial][:limit]}
        records, log = finder.records(map(place_of, rows.values())), ChangeLog(self.context.workspace.changes)
        result.tables["records"] = [
            self._row(records[place_of(row)], row, log)
            | _sentence(index, row, found)
            | {"lacks": found.partial.get(rank, [])}
            for rank, row in rows.items()
            if place_of(row) in records  # a run may have just moved it to another year
        ]

    def _row(self, record: GRInfo, row: Row, log: ChangeLog) -> dict[str, Any]:
        return summary(record, log) | {
            "subject": row.get("subject"),
            "number": row.get("number"),
            "links": links_to_copies(record, self.context.settings),
        }

    def _explain(self, index: Index, query: Query, found: Found, result: Result) -> None:
        worded = self.context.conventions.worded
        result.tables["query"] = [{"sort": found.sort, "since": None, "until": None}]
        if query.days:
            since, until = query.days
            result.tables["query"][0] |= {"since": since, "until": until}
            result.note(
                f"Read as a date: {' to '.join(map(str, sorted({since, until})))}. Quotes make it words."
            )
        if found.also:
            result.tables["also"] = [{"word": word, "also": others} for word, others in found.also.items()]
            others = "; ".join(f"{', '.join(others)} ({word})" for word, others in found.also.items())
            result.note(f"Also searched for: {others}. --exact or quotes turn that off.")
        if found.by_figures:
            result.note("None has the number as you wrote it. These have a number with the same figures.")
        if found.unchecked:
            result.note(
                worded(f"{found.unchecked:,} more GRs have the words, and were not checked for the phrase. ")
                + "A higher --limit checks more, and `gr-pipeline export WORDS` checks all."
            )
        better = suggestion(index, query)
        if better:
            result.tables["suggestions"] = [{"words": better}]
            result.note(f"Did you mean: {better}")

    def _say_what_is_missing(
        self, index: Index, query: Query, selection: Selection, found: Found, result: Result
    ) -> None:
        rules, without_text = self.context.conventions, index.total - index.summary["with_text"]
        result.count("without_text", without_text)
        if query.words and without_text:
            note = rules.worded(
                f"{without_text:,} of {index.total:,} GRs have no text on this machine, so only their "
                "titles, subjects, numbers and codes were searched."
            )
            if index.summary["text_elsewhere"]:
                note += " `gr-pipeline download --texts` fetches the texts that the dataset has."
            result.note(note)
        has_dates = selection.since or selection.until or query.days or any(it.is_year for it in query.words)
        if found.ranks or not has_dates:
            return
        if index.total and not selection.departments and all(word.is_year for word in query.words):
            result.note(f"The archive has these years: {_year_spans(index.by_year(range(index.total)))}.")
        listed = listed_by_portal(self.context.workspace)
        for code in selection.departments:
            ranks, name = index.ranks(f"@{code}"), rules.department_name(code, "")
            years = _year_spans(index.by_year(ranks)) or "none"
            result.note(f"Of the {name}, the archive has these years: {years}.")
            if code not in listed:
                result.note(rules.worded("The portal may list more: no crawl has counted them."))
            elif listed[code] > len(ranks):
                result.note(
                    rules.worded(
                        f"The portal lists {listed[code]:,} GRs, and the archive has {len(ranks):,}."
                    )
                )
            if code in rules.names.predecessors:
                result.note(
                    rules.worded("For its earlier GRs, add ")
                    + f"--department {rules.names.predecessors[code]}."
                )


def _year_spans(years: Iterable[str]) -> str:
    """The years in a line, with those in a row given as the first and the last."""
    spans: list[list[int]] = []
    for year in sorted(int(year) for year in years if year.isdecimal()):
        if spans and spans[-1][-1] == year - 1:
            spans[-1][1:] = [year]
        else:
            spans.append([year])
    return ", ".join("–".join(map(str, span)) for span in spans)


def _sentence(index: Index, row: Row, found: Found) -> dict[str, Any]:
    pieces = best_sentence(index.texts(row), found.terms) if found.terms else []
    marked = " ".join(piece.text for piece in pieces if piece.is_marked)
    return {
        "sentence": " ".join(piece.text for piece in pieces) or None,
        "marked": list(dict.fromkeys(marked.split())),
    }


def _count(index: Index, found: Found, result: Result) -> None:
    partial = sum(bool(row["lacks"]) for row in result.tables["records"])
    result.count("matches", len(found.ranks))
    result.count("shown", len(result.tables["records"]) - partial)
    result.count("partial", partial)
    result.count("unchecked", found.unchecked)
    result.tables["years"] = [{"year": year, "matches": n} for year, n in index.by_year(found.ranks).items()]
    result.tables["departments"] = [
        {"department_code": code, "matches": n} for code, n in index.by_department(found.ranks).items()
    ]
