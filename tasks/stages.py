"""One Prefect task for each stage. `modes` are the kinds of run that may call it. These names are public."""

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


@stage_task("crawl", modes=["daily"])
def crawl(session: Session) -> Result:
    """Find the new GRs on the portal."""
    return DailyCrawl(session).run()


@stage_task("crawl", modes=["monthly"])
def crawl_everything(session: Session) -> Result:
    """Read every page of every department."""
    return MonthlyCrawl(session).run()


@stage_task("download", modes=["daily", "weekly"])
def download(session: Session) -> Result:
    """Download the PDFs that are due."""
    return DownloadPdfs(session).run()


@stage_task("wayback", modes=["daily", "weekly", "backfill"])
def wayback(session: Session) -> Result:
    """Have the Wayback Machine capture the downloaded PDFs."""
    return CaptureOnWayback(session).run()


@stage_task("archive", modes=["daily", "weekly"])
def archive(session: Session) -> Result:
    """Upload the downloaded PDFs to archive.org."""
    return UploadToArchive(session).run()


@stage_task("fetch", modes=["backfill"])
def fetch(session: Session) -> Result:
    """Fetch the PDFs that the Hugging Face dataset lacks, and send them there."""
    return FillDataset(session).run()


@stage_task("archive", modes=["backfill"])
def complete_items(session: Session) -> Result:
    """Add the PDFs and Wayback links that the other backfill tasks find to the archive.org items."""
    return CompleteItems(session).run()


@stage_task("verify", modes=["backfill"])
def verify(session: Session) -> Result:
    """Compare the checksums that each service reports with the ledger's."""
    return VerifyCopies(session).run()


@stage_task("extract", modes=["daily", "weekly"])
def extract(session: Session) -> Result:
    """Read the text and facts of the PDFs on this machine."""
    return ExtractFacts(session).run()
