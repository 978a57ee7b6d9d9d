"""Maharashtra as a `Source`."""

from collections.abc import Sequence
from datetime import date, timedelta, timezone
from functools import lru_cache

from gr_pipeline.domain.conventions import Source, StatedFacts
from gr_pipeline.domain.listing import plain_path
from gr_pipeline.ports import Source as Client
from gr_pipeline.sources.maharashtra import departments, items, keys, names, typed_departments
from gr_pipeline.sources.surroundings import Surroundings


def _read_facts(pages: Sequence[str], day: date | None) -> StatedFacts:
    from gr_pipeline.sources.maharashtra.first_page import read_facts  # its patterns are slow to compile

    return read_facts(pages, day)


@lru_cache(maxsize=1 << 14)  # many GRs cite the same few orders
def _number_key(number: str) -> str:
    from gr_pipeline.sources.maharashtra.gr_numbers import number_key

    return number_key(number)


class Maharashtra(Source):
    """The Government Resolutions on the state's portal."""

    names = names.NAMES
    timezone = timezone(timedelta(hours=5, minutes=30))
    unknown_department = departments.UNKNOWN_CODE
    item_prefix = "in.gov.maharashtra.gr."
    item_collection = items.COLLECTION

    normal_key = staticmethod(keys.normal_key)
    base_key = staticmethod(keys.base_key)
    stored_base = staticmethod(keys.stored_base)
    chosen_key = staticmethod(keys.chosen_key)
    identify = staticmethod(keys.identify)
    address_of = staticmethod(plain_path)
    number_key = staticmethod(_number_key)
    read_facts = staticmethod(_read_facts)
    department_code = staticmethod(departments.short_code)
    department_name = staticmethod(departments.department_name)
    department_of = staticmethod(departments.department_of)
    chosen_department = staticmethod(typed_departments.chosen_code)
    department_note = staticmethod(typed_departments.note_on)
    item_metadata = staticmethod(items.item_metadata)

    def connect(self, context: Surroundings) -> Client:
        from gr_pipeline.sources.maharashtra.portal import Portal  # httpx and parsel are slow to import

        return Portal(context.settings, context.stop)
