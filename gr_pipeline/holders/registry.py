"""The holders that there are, and their stages."""

from gr_pipeline.holders.archive_org.holder import ItemHolder
from gr_pipeline.holders.archive_org.stage import CompleteItems, UploadToArchive
from gr_pipeline.holders.base import Holder
from gr_pipeline.holders.hub.holder import DatasetHolder
from gr_pipeline.holders.stage import StageCommand
from gr_pipeline.holders.wayback.holder import CaptureHolder
from gr_pipeline.holders.wayback.stage import CaptureOnWayback
from gr_pipeline.run.session import Session

# In the order in which they are checked: archive.org is last, since it answers for one item at a time.
HOLDER_KINDS: tuple[type[Holder], ...] = (DatasetHolder, CaptureHolder, ItemHolder)

# The stages that follow the download, in order. The Hub has none, since a sync fills it.
COPY_STAGES: tuple[type[StageCommand], ...] = (CaptureOnWayback, UploadToArchive)
BACKFILL_COPY_STAGES: tuple[type[StageCommand], ...] = (CaptureOnWayback, CompleteItems)


def holders_of(session: Session) -> list[Holder]:
    """Those that this archive has and can ask."""
    holders = (kind(session) for kind in HOLDER_KINDS)
    return [holder for holder in holders if holder.can_be_asked]
