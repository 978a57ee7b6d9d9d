"""Maharashtra's naming rules, as the rest of the program gets them."""

from collections.abc import Sequence
from datetime import date, timedelta, timezone
from functools import lru_cache

from gr_pipeline.domain.conventions import Conventions, StatedFacts
from gr_pipeline.sources.maharashtra import departments, items, keys, names, typed_departments


def _read_facts(pages: Sequence[str], day: date | None) -> StatedFacts:
    from gr_pipeline.sources.maharashtra.first_page import read_facts  # its patterns are slow to compile

    return read_facts(pages, day)


@lru_cache(maxsize=1 << 14)  # many GRs cite the same few orders
def _number_key(number: str) -> str:
    from gr_pipeline.sources.maharashtra.gr_numbers import number_key

    return number_key(number)


CONVENTIONS = Conventions(
    names=names.NAMES,
    timezone=timezone(timedelta(hours=5, minutes=30)),
    base_key=keys.base_key,
    normal_key=keys.normal_key,
    stored_base=keys.stored_base,
    identify=keys.identify,
    unknown_department=departments.UNKNOWN_CODE,
    department_code=departments.short_code,
    department_name=departments.department_name,
    chosen_department=typed_departments.chosen_code,
    department_note=typed_departments.note_on,
    chosen_key=keys.chosen_key,
    department_of=departments.department_of,
    item_prefix="in.gov.maharashtra.gr.",
    item_collection=items.COLLECTION,
    item_metadata=items.item_metadata,
    read_facts=_read_facts,
    number_key=_number_key,
    client="gr_pipeline.sources.maharashtra.portal:open_client",
)
