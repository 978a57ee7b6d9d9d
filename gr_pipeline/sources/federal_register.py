"""The Federal Register: the rules, notices and presidential documents of the United States."""

from datetime import date, timedelta
from typing import Any

from gr_pipeline.sources.api import ApiSource, Document, Page, day_of

_FIRST_DAY = date(1994, 1, 1)
_FIELDS = ["document_number", "publication_date", "title", "pdf_url"]
_COUNT_STOPS_AT = 10_000


class FederalRegister(ApiSource):
    """It is read a month at a time, since the API counts no further than 10,000."""

    title = "Federal Register"
    default_url = "https://www.federalregister.gov/api/v1"
    default_files_url = "https://www.govinfo.gov"
    collections = {
        "RULE": "Rules",
        "PRORULE": "Proposed rules",
        "NOTICE": "Notices",
        "PRESDOCU": "Presidential documents",
        "CORRECT": "Corrections",
        "UNKNOWN": "Uncategorized documents",
    }
    order = "date"
    filters_by_date = True

    def page(self, collection: str, since: date | None, cursor: Any) -> Page:
        cursor = cursor or {"until": self.today.isoformat()}
        until, first = date.fromisoformat(cursor["until"]), max(since or _FIRST_DAY, _FIRST_DAY)
        start = max(until.replace(day=1), first)
        query = {
            "order": "newest",
            "per_page": 1000,
            "fields[]": _FIELDS,
            "conditions[type][]": collection,
            "conditions[publication_date][gte]": min(start, until).isoformat(),
            "conditions[publication_date][lte]": until.isoformat(),
        }
        reply = self.get(cursor["next"]) if "next" in cursor else self.get("documents.json", query)
        count, documents = reply["count"], []
        if count:  # an empty reply has no `results`
            documents = [_document(row) for row in reply["results"]]
        seen = cursor.get("seen", 0) + len(documents)
        if reply.get("next_page_url"):
            return Page(documents, cursor | {"next": reply["next_page_url"], "seen": seen})
        month_before, warning = None, ""
        if start > first:
            month_before = {"until": (start - timedelta(days=1)).isoformat()}
        if seen < count or count >= _COUNT_STOPS_AT:
            warning = f"{collection}, {start:%Y-%m}: {seen:,} documents were listed, and {count:,} counted."
        return Page(documents, month_before, warning)


def _document(row: dict[str, Any]) -> Document:
    """Numbers alone repeat, so the day is a part of the id."""
    day = row["publication_date"]
    return Document(f"{day}_{row['document_number']}", row["title"], day_of(day), row["pdf_url"])
