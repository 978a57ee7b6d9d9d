"""CourtListener: the published opinions of named courts of the United States."""

from datetime import date
from typing import Any
from urllib.parse import quote

from gr_pipeline.sources.api import DAY, HOUR, MINUTE, ApiSource, Document, Key, Limit, Page, day_of


class CourtListener(ApiSource):
    """One document for each opinion of a case. Many have no file."""

    title = "CourtListener"
    default_url = "https://www.courtlistener.com/api/rest/v4"
    default_files_url = "https://storage.courtlistener.com"
    collection_pattern = "[a-z0-9]+"
    collection_help = "CourtListener's id of a court, such as scotus or ca9"
    order = "date"
    filters_by_date = True
    limits = (
        Limit(requests=5, seconds=MINUTE),
        Limit(requests=50, seconds=HOUR),
        Limit(requests=125, seconds=DAY),
    )
    key = Key("COURTLISTENER_TOKEN", "your profile on courtlistener.com shows it", "Authorization", "Token ")
    file_types = ("pdf", "html", "txt", "xml", "doc", "docx", "wpd")
    personal_data = "CourtListener's opinions name people, and a court may seal them later"

    def page(self, collection: str, since: date | None, cursor: Any) -> Page:
        query = {"type": "o", "court": collection, "order_by": "dateFiled desc", "filed_after": since}
        reply = self.get(cursor) if cursor else self.get("search/", query)
        documents = [
            Document(
                str(opinion["id"]),
                case["caseName"],
                day_of(case["dateFiled"]),
                opinion["local_path"] and f"{self.files_url}/{quote(opinion['local_path'])}",
                collection_name=case["court"],
            )
            for case in reply["results"]
            for opinion in case["opinions"]
        ]
        return Page(documents, reply["next"])
