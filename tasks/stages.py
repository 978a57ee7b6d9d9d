"""One task for each stage, with the modes that it belongs to. These names are public."""

from gr_pipeline.backfill.fetch import FillDataset
from gr_pipeline.backfill.link import CompleteItems
from gr_pipeline.backfill.verify import VerifyCopies
from gr_pipeline.domain.result import Result
from gr_pipeline.pipeline.archive import UploadToArchive
from gr_pipeline.pipeline.crawl.daily import DailyCrawl
from gr_pipeline.pipeline.crawl.monthly import MonthlyCrawl
from gr_pipeline.pipeline.download import DownloadPdfs
from gr_pipeline.pipeline.extract import ExtractFacts
from gr_pipeline.pipeline.wayback import CaptureOnWayback
from gr_pipeline.runtime.session import Session
from tasks.stage_task import stage_task


@stage_task("crawl", "daily")
def crawl(session: Session) -> Result:
    """Find the new GRs on the portal."""
    return DailyCrawl(session).run()


@stage_task("crawl", "monthly")
def crawl_everything(session: Session) -> Result:
    """Read every page of every department."""
    return MonthlyCrawl(session).run()


@stage_task("download", "daily", "weekly")
def download(session: Session) -> Result:
    """Download the PDFs that are due."""
    return DownloadPdfs(session).run()


@stage_task("wayback", "daily", "weekly", "backfill")
def wayback(session: Session) -> Result:
    """Have the Wayback Machine capture them."""
    return CaptureOnWayback(session).run()


@stage_task("archive", "daily", "weekly")
def archive(session: Session) -> Result:
    """Upload them to archive.org."""
    return UploadToArchive(session).run()


@stage_task("fetch", "backfill")
def fetch(session: Session) -> Result:
    """Bring the PDFs that the dataset lacks to it."""
    return FillDataset(session).run()


@stage_task("archive", "backfill")
def complete_items(session: Session) -> Result:
    """Upload what the other tasks recover, and link what they capture."""
    return CompleteItems(session).run()


@stage_task("verify", "backfill")
def verify(session: Session) -> Result:
    """Ask each holder for the checksums of its copies."""
    return VerifyCopies(session).run()


@stage_task("extract", "daily", "weekly")
def extract(session: Session) -> Result:
    """Read the text and facts of the PDFs at hand."""
    return ExtractFacts(session).run()
