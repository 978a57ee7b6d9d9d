"""The commands `show` and `changes`. Their tables hold whole records and events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gr_pipeline.context import Context
from gr_pipeline.errors import UsageError
from gr_pipeline.holders.clients import links_to_copies
from gr_pipeline.ledger.changes import Change, ChangeLog, Kind, corrected
from gr_pipeline.ledger.facts import Facts
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.selection import EVERYTHING, Selection
from gr_pipeline.ledger.versions import Version, wanted_versions
from gr_pipeline.reading.reader import NoText, Reader, check_limit, citations_of, text_of, translation_of
from gr_pipeline.reading.table import current_version, summary
from gr_pipeline.reading.wording import corrections, day_in_words, edits_in_words
from gr_pipeline.result import Result
from gr_pipeline.settings import Settings
from gr_pipeline.text.store import GrText
from gr_pipeline.values import fold
from gr_pipeline.workspace.folders import is_lfs_path

# Its table holds whole records, with their facts.


@dataclass(frozen=True)
class Show:
    """One GR, and any others that were listed under its code."""

    context: Context

    def run(self, code: str, *, text: bool = False, english: bool = False) -> Result:
        """Look the GR up.

        Args:
            code: The code as the portal shows it, or the PDF's address.
            text: Print the GR's text, as a machine read it.
            english: Print its machine translation into English.
        """
        if not fold(code).strip():
            raise UsageError("Give a GR's code, as in `gr-pipeline show 202502071931296233`.")
        reader, log = Reader(self.context), ChangeLog(self.context.workspace.changes)
        records = reader.show(code)
        result = Result(command="show", counters={"records": len(records)}, tables={"records": []})
        if not records:
            message = "No GR has this code. Check it, or look for the title with `gr-pipeline search`."
            result.problem(code, "unknown_code", self.context.conventions.worded(message), makes="failed")
        for record in records:
            facts, history = reader.facts(record), log.history(record.unique_code)
            row = summary(record, log) | {
                "places": list(self._places(record)),
                "changes": [change.model_dump(mode="json") for change in history],
                "record": record.model_dump(mode="json", exclude_unset=True),
                "facts": facts and self._with_citations(record, facts, log),
                "citation": _citation(record, facts, history, self.context.settings),
            }
            try:
                if text and not english:
                    row["text"] = None
                    row |= self._text(record, facts)
                if english:
                    row["english"] = None
                    row |= self._translation(facts)
            except NoText as error:
                result.problem(
                    record.key, error.kind, str(error), makes="failed" if record is records[0] else "ok"
                )
            result.tables["records"].append(row)
        return result

    def _text(self, record: GRInfo, facts: Facts | None) -> dict[str, Any]:
        text = text_of(self.context, record, facts)
        return {"text": text.texts, "read": [page.read for page in text.pages]} | _credit(text)

    def _translation(self, facts: Facts | None) -> dict[str, Any]:
        text = translation_of(self.context, facts)
        return {"english": list(text.english), "machine_translated": True} | _credit(text)

    def _with_citations(self, record: GRInfo, facts: Facts, log: ChangeLog) -> dict[str, Any]:
        found = citations_of(self.context.workspace, record, facts)
        return facts.model_dump(mode="json") | {
            "from_ocr": facts.from_ocr,
            "cites": [
                cited.model_dump()
                | {
                    "unique_code": gr and gr.key,
                    "candidates": [it.key for it in found.candidates.get(cited, ())],
                }
                for cited, gr in found.entries
            ],
            "cited_by": [
                {"unique_code": gr.key, "gr_date": gr.gr_date, "title": gr.title}
                for gr in (corrected(it, log.history(it.unique_code)) for it in found.cited_by)
            ],
        }

    def _places(self, record: GRInfo) -> Iterator[dict[str, Any]]:
        """The portal, then each version's copies. What the portal gives today is not known offline."""
        if record.newest_url:
            yield {"place": "portal", "version": None, "address": record.newest_url}
        for version in wanted_versions(record):
            copies = self._local(version) | links_to_copies(version, self.context.settings)
            for place, address in copies.items():
                yield {"place": place, "version": version.number, "address": address}

    def _local(self, version: Version) -> dict[str, str]:
        recorded = version.recorded_path
        if recorded and is_lfs_path(recorded):
            path = self.context.workspace.file(recorded)
            if path.is_file() and (version.sha256 is None or path.stat().st_size == version.pdf.size):
                return {"local": str(path)}
        return {}


def _credit(text: GrText) -> dict[str, Any]:
    return {"origin": text.origin, "licence": text.licence, "credit": text.credit}


def _citation(record: GRInfo, facts: Facts | None, history: list[Change], settings: Settings) -> str:
    """The department, title, number, date and code, and the address that is likeliest to last."""
    version, portal = current_version(record)
    address = next(iter(links_to_copies(version, settings).values()), portal)
    rules, record = record.conventions, corrected(record, history)
    parts = [rules.department_name(record.department, record.department_name)]
    if record.title:
        parts.append(f"“{record.title.strip().rstrip('.')}”")
    if facts and facts.number and facts.from_ocr:
        parts.append(f"No. {facts.number} (read by OCR)")
    elif facts and facts.number:
        parts.append(f"No. {facts.number}")
    if record.gr_date:
        parts.append(day_in_words(record.gr_date))
    citation = ", ".join(filter(None, [*parts, f"unique code {record.key}", address]))
    edits = edits_in_words(*corrections(history), rules)
    if edits:
        return f"{citation} ({edits})"
    return citation


# Its table holds whole events.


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
