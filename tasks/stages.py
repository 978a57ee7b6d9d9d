"""One Prefect task for each stage. These names are public."""

from gr_pipeline.holders.archive_org.stage import UploadToArchive
from gr_pipeline.holders.wayback.stage import CaptureOnWayback
from gr_pipeline.run.session import Session
from gr_pipeline.stages.backfill.archive import CompleteItems
from gr_pipeline.stages.backfill.fetch import FillDataset
from gr_pipeline.stages.backfill.verify import VerifyCopies
from gr_pipeline.stages.crawl.daily import DailyCrawl
from gr_pipeline.stages.crawl.monthly import MonthlyCrawl
from gr_pipeline.stages.download import DownloadPdfs
from gr_pipeline.stages.extract import ExtractFacts
from tasks.stage_task import StageTask, stage_task

crawl = stage_task(DailyCrawl, "crawl")
crawl_everything = stage_task(MonthlyCrawl, "crawl_everything")
download = stage_task(DownloadPdfs, "download")
wayback = stage_task(CaptureOnWayback, "wayback")
archive = stage_task(UploadToArchive, "archive")
extract = stage_task(ExtractFacts, "extract")
fetch = stage_task(FillDataset, "fetch")
complete_items = stage_task(CompleteItems, "complete_items")
verify = stage_task(VerifyCopies, "verify")

_ALL = (crawl, crawl_everything, download, wayback, archive, extract, fetch, complete_items, verify)


def tasks_of(session: Session) -> list[StageTask]:
    """The tasks of the session's stages, in their order."""
    by_name = {task.name: task for task in _ALL if session.mode in task.modes}
    return [by_name[name] for name in session.stages]
