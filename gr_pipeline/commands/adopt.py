"""Recording what archive.org and Wayback hold already. They are asked in bulk, and sent nothing."""

from dataclasses import dataclass

from gr_pipeline.domain.archive_config import HOW_TO_PUBLISH
from gr_pipeline.domain.due import lacks_link
from gr_pipeline.domain.errors import UsageError
from gr_pipeline.domain.result import Result
from gr_pipeline.legacy.capture_scan import CaptureScan
from gr_pipeline.legacy.item_census import ItemCensus
from gr_pipeline.runtime.context import Context
from gr_pipeline.runtime.session import Session, open_session
from gr_pipeline.runtime.stage_loop import StageLoop


@dataclass(frozen=True)
class Adopt:
    """Records the items and captures that archive.org and Wayback already hold."""

    context: Context

    def run(self, *, time_budget: str = "5h", restart: bool = False, dry_run: bool = False) -> Result:
        """With `restart`, a scan that was cut short begins again instead of resuming."""
        if not self.context.wants("items"):
            raise UsageError(f"adopt needs the archive's collection on archive.org. {HOW_TO_PUBLISH}")
        with open_session(self.context, "adopt", dry_run=dry_run, time_budget=time_budget) as session:
            loop = StageLoop(session, "adopt", is_held=self._is_held)
            try:
                _adopt(session, ItemCensus(session, loop), CaptureScan(session, loop, restart=restart))
            finally:
                session.refresh_status()
        return session.result

    def _is_held(self) -> bool:
        return self.context.captures.is_held or self.context.items.is_held


def _adopt(session: Session, census: ItemCensus, scan: CaptureScan) -> None:
    census.list_items()
    for record in session.ledger:
        session.checkpoint()
        census.compare(record)
        scan.look_for(record)
        session.result.count("links_due", lacks_link(record))
    census.match_the_rest()
    census.report()
    scan.run()
    if session.result.counters["links_due"]:
        session.result.note("Weekly runs will add the links that are due to their items.")
