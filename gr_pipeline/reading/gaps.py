"""What is known of the GRs that the archive lacks."""

from gr_pipeline.files import read_document
from gr_pipeline.ledger.crawl_state import CrawlState
from gr_pipeline.workspace.folders import Workspace


def listed_by_portal(workspace: Workspace) -> dict[str, int]:
    """How many GRs the portal said each department has, where a crawl has finished."""
    departments = read_document(workspace.crawl_state, CrawlState).departments
    return {code: it.total_records for code, it in departments.items() if it.total_records is not None}
