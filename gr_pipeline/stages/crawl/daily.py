"""The daily crawl: what each department has gained, or else the front list."""

from gr_pipeline.errors import Failure, Interrupted
from gr_pipeline.ledger.crawl_state import CrawlProgress
from gr_pipeline.ledger.listing import Department
from gr_pipeline.stages.crawl.base import Crawl


class DailyCrawl(Crawl):
    """Finds the GRs that are new since the last crawl."""

    def _progress(self, department: Department) -> CrawlProgress:
        return self._state.department(department.code).daily

    def _crawl(self, chosen: list[Department]) -> None:
        front_list_only = self._context.settings.front_list_only
        if not front_list_only:
            self._side_by_side(chosen)
        if front_list_only or self._result.status == "partial":
            try:
                self._reader.read_front_list(chosen)
            except Failure as failure:
                message = f"{str(failure).rstrip('.')}. The next daily run reads it again."
                self._result.problem("front list", failure.code, message, makes="partial")
            except Interrupted:
                self._result.note("The run ended before the front list was read to its end.")

    def _read_department(self, department: Department) -> str:
        self._reader.read_new(department)
        return "completed"
