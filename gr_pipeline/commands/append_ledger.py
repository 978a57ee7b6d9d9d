"""Adding the GRs that mahgetGR has found since the ledger was made. No existing row changes."""

from dataclasses import dataclass
from pathlib import Path

from gr_pipeline.domain.result import Result
from gr_pipeline.legacy.files import LegacyFile, examine, find_files
from gr_pipeline.legacy.intake import SKIPPED, LegacyIntake
from gr_pipeline.legacy.rows import LegacyRow
from gr_pipeline.runtime.context import Context
from gr_pipeline.runtime.session import open_session


@dataclass(frozen=True)
class AppendLedger:
    """Adds the GRs of a mahgetGR crawl that the ledger lacks."""

    context: Context

    def run(self, source: Path | str, *, dry_run: bool = False) -> Result:
        """`source` is a mahgetGR checkout or one JSON file. The next daily run takes the new rows."""
        self.context.workspace.check_is_inherited("append-ledger")
        paths = find_files([source])
        # The merged file has every GR of the crawl logs once, so the other files would only repeat it.
        merged = [path for path in paths if path.name.lower().startswith("merged_fetch")]
        files = [examine(path, self.context.stop.check_signal) for path in merged or paths]
        with open_session(self.context, "append-ledger", dry_run=dry_run) as session:
            session.result.start_counting("scanned", "appended", "skipped_existing", *SKIPPED)
            intake = LegacyIntake(session, "daily")

            def take(file: LegacyFile, row: LegacyRow) -> str:
                key = intake.match(row)
                if not isinstance(key, str):
                    return "skipped_existing"
                session.ledger.put(intake.new_record(key, file, row))
                return "appended"

            for file in files:
                intake.read(file, take)
            intake.finish()
        return session.result
