"""One Prefect task for each stage."""

from gr_pipeline.holders.archive_org.stage import CompleteItems, UploadToArchive
from gr_pipeline.holders.wayback.stage import CaptureOnWayback
from gr_pipeline.run.session import Session
from gr_pipeline.stages.backfill import FillDataset, VerifyCopies
from gr_pipeline.stages.crawl.daily import DailyCrawl
from gr_pipeline.stages.crawl.monthly import MonthlyCrawl
from gr_pipeline.stages.download import DownloadPdfs
from gr_pipeline.stages.extract import ExtractFacts
from gr_pipeline.stages.workflow import STAGES_OF
from tasks.stage_task import StageTask, stage_task

# These names are public.
crawl = stage_task(DailyCrawl)
crawl_everything = stage_task(MonthlyCrawl, "crawl_everything")
download = stage_task(DownloadPdfs)
wayback = stage_task(CaptureOnWayback)
archive = stage_task(UploadToArchive)
extract = stage_task(ExtractFacts)
fetch = stage_task(FillDataset)
complete_items = stage_task(CompleteItems, "complete_items")
verify = stage_task(VerifyCopies)


def tasks_of(session: Session) -> list[StageTask]:
    """The tasks of the session's stages, in their order."""
    stages = STAGES_OF[session.mode or "weekly"]
    return [stage_task(stage) for stage in stages if stage.name in session.stages]
