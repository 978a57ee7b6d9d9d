"""Recording what archive.org and Wayback hold already. They are asked in bulk, and sent nothing."""

from dataclasses import dataclass

from gr_pipeline.commands.context import Context
from gr_pipeline.commands.loop import StageLoop
from gr_pipeline.commands.moving.capture_scan import CaptureScan
from gr_pipeline.commands.moving.item_census import ItemCensus
from gr_pipeline.commands.run import Run, writing
from gr_pipeline.domain.due import lacks_link
from gr_pipeline.domain.quantities import parse_duration
from gr_pipeline.domain.result import Result


@dataclass(frozen=True)
class Adopt:
    context: Context

    def run(self, *, time_budget: str = "5h", restart: bool = False, dry_run: bool = False) -> Result:
        """With `restart`, a scan that was cut short begins again instead of resuming."""
        with writing(self.context, "adopt", dry_run=dry_run, seconds=parse_duration(time_budget)) as run:
            loop = StageLoop(run, "adopt", is_held=self._is_held)
            try:
                _adopt(run, ItemCensus(run, loop), CaptureScan(run, loop, restart=restart))
            finally:
                run.refresh_status()
        return run.result

    def _is_held(self) -> bool:
        return self.context.wayback.is_held or self.context.archive.pacer.is_held


def _adopt(run: Run, census: ItemCensus, scan: CaptureScan) -> None:
    census.list_items()
    for record in run.ledger:
        run.check_in()
        census.compare(record)
        scan.look_for(record)
        run.result.count("links_due", lacks_link(record))
    census.report()
    scan.run()
    if run.result.counters["links_due"]:
        run.result.note("Weekly runs will add the links that are due to their items.")
