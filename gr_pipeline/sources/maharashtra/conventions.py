"""Maharashtra's naming rules, as the rest of the program gets them."""

from datetime import timedelta, timezone

from gr_pipeline.domain.conventions import Conventions
from gr_pipeline.sources.maharashtra import departments, items, keys

CONVENTIONS = Conventions(
    timezone=timezone(timedelta(hours=5, minutes=30)),
    base_key=keys.base_key,
    normal_key=keys.normal_key,
    stored_base=keys.stored_base,
    identify=keys.identify,
    unknown_department=departments.UNKNOWN_CODE,
    department_code=departments.short_code,
    department_name=departments.department_name,
    chosen_department=departments.chosen_code,
    department_of=departments.department_of,
    item_prefix="in.gov.maharashtra.gr.",
    item_collection=items.COLLECTION,
    item_metadata=items.item_metadata,
)
