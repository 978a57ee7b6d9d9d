"""The commands `search`, `show` and `changes`. Their tables hold whole records and events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.selection import EVERYTHING, Selection
from gr_pipeline.domain.text import fold
from gr_pipeline.domain.versions import Version, wanted_versions
from gr_pipeline.reading.reader import Reader, check_limit, newest_first
from gr_pipeline.reading.table import summary
from gr_pipeline.reports.links import links_to_copies
from gr_pipeline.runtime.context import Context
from gr_pipeline.storage.change_log import ChangeLog
from gr_pipeline.storage.workspace import is_lfs_path


@dataclass(frozen=True)
class Search:
    """Finds records by words and filters."""

    context: Context

    def run(self, words: str, selection: Selection = EVERYTHING, *, limit: int | None = None) -> Result:
        if not fold(words).split() and selection == EVERYTHING:
            raise UsageError("Give a word to look for, as in `gr-pipeline search scholarship`, or a filter.")
        result, log = Result(command="search"), ChangeLog(self.context.workspace.changes)
        result.start_counting("matches")

        def counted() -> Iterator[GRInfo]:
            for record in Reader(self.context).records(words, selection):
                result.count("matches")
                yield record

        result.tables["records"] = [
            summary(record, log) | {"links": links_to_copies(record, self.context.settings)}
            for record in newest_first(counted(), limit)
        ]
        result.count("shown", len(result.tables["records"]))
        return result


@dataclass(frozen=True)
class Show:
    """Gives the records that have one code, with their events."""

    context: Context

    def run(self, code: str) -> Result:
        if not fold(code).strip():
            raise UsageError("Give a GR's code, as in `gr-pipeline show 202502071931296233`.")
        records, log = Reader(self.context).show(code), ChangeLog(self.context.workspace.changes)
        result = Result(command="show", counters={"records": len(records)})
        if not records:
            message = "No GR has this code. Check it, or look for the title with `gr-pipeline search`."
            result.problem(code, "unknown_code", message, makes="failed")
        result.tables["records"] = [
            summary(record, log)
            | {
                "places": list(self._places(record)),
                "changes": [change.model_dump(mode="json") for change in log.history(record.unique_code)],
                "record": record.model_dump(mode="json", exclude_unset=True),
            }
            for record in records
        ]
        return result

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
        if not (recorded and is_lfs_path(recorded)):
            return {}
        path = self.context.workspace.file(recorded)
        is_here = path.is_file() and (version.sha256 is None or path.stat().st_size == version.pdf.size)
        return {"local": str(path)} if is_here else {}


@dataclass(frozen=True)
class Changes:
    """Lists the events of the change log."""

    context: Context

    def run(
        self, selection: Selection = EVERYTHING, kinds: Sequence[str] = (), *, limit: int | None = None
    ) -> Result:
        check_limit(limit)
        events = Reader(self.context).changes(selection, kinds=kinds)
        rows = [change.model_dump(mode="json") for change in events[:limit]]
        return Result(
            command="changes", counters={"matches": len(events), "shown": len(rows)}, tables={"changes": rows}
        )
