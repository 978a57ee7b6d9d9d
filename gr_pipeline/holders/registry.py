"""The holders that there are."""

from gr_pipeline.holders.archive_org.holder import ItemHolder
from gr_pipeline.holders.base import Holder
from gr_pipeline.holders.hub.holder import DatasetHolder
from gr_pipeline.holders.wayback.holder import CaptureHolder
from gr_pipeline.run.session import Session

# In the order in which they are checked: archive.org is last, since it answers for one item at a time.
_KINDS: tuple[type[Holder], ...] = (DatasetHolder, CaptureHolder, ItemHolder)


def holders_of(session: Session) -> list[Holder]:
    """Those that this archive has and can ask."""
    holders = (kind(session) for kind in _KINDS)
    return [holder for holder in holders if holder.can_be_asked]
