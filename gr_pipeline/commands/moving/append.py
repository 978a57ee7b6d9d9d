"""Adding the GRs that mahgetGR has found since the ledger was made. No existing row changes."""

from dataclasses import dataclass
from pathlib import Path

from gr_pipeline.commands.context import Context
from gr_pipeline.commands.moving.legacy_intake import SKIPPED, LegacyIntake
from gr_pipeline.commands.run import writing
from gr_pipeline.domain.legacy import LegacyRow
from gr_pipeline.domain.result import Result
from gr_pipeline.storage.legacy_files import LegacyFile, examine, find_files


@dataclass(frozen=True)
class AppendLedger:
    context: Context

    def run(self, source: Path | str, *, dry_run: bool = False) -> Result:
        """`source` is a mahgetGR checkout or one JSON file. The next daily run takes the new rows."""
        paths = find_files([source])
        # The merged file has every GR of the crawl logs once, so the other files would only repeat it.
        merged = [path for path in paths if path.name.lower().startswith("merged_fetch")]
        files = [examine(path, self.context.halt.check_signal) for path in merged or paths]
        with writing(self.context, "append-ledger", dry_run=dry_run) as run:
            run.result.start_counting("scanned", "appended", "skipped_existing", *SKIPPED)
            intake = LegacyIntake(run, "daily")

            def take(file: LegacyFile, row: LegacyRow) -> str:
                key = intake.match(row)
                if not isinstance(key, str):
                    return "skipped_existing"
                run.ledger.put(intake.new_record(key, file, row))
                return "appended"

            for file in files:
                intake.read(file, take)
            intake.finish()
        return run.result
