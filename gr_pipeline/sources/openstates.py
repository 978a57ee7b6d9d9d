"""Open States: each version of the bills of named legislatures of the United States."""

from datetime import date, timedelta
from typing import Any

from gr_pipeline.sources.api import DAY, MINUTE, ApiSource, Document, Key, Limit, Page, day_of

_NOT_STATES = {"dc": "district", "pr": "territory"}
_TYPES = {  # the one that is preferred comes first
    "application/pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
    "application/msword": "doc",
    "application/rtf": "rtf",
    "text/xml": "xml",
    "text/html": "html",
    "text/plain": "txt",
}


class OpenStates(ApiSource):
    """The files lie on the legislatures' own sites, which `hosts` in archive.toml must allow."""

    title = "Open States"
    default_url = "https://v3.openstates.org"
    collection_pattern = "[a-z]{2}"
    collection_help = "a state's two letters, such as ca"
    order = "change"
    overlap = timedelta(days=1)
    limits = (Limit(requests=10, seconds=MINUTE), Limit(requests=250, seconds=DAY))
    key = Key("OPENSTATES_API_KEY", "keys are free with an Open States account")
    file_types = tuple(_TYPES.values())

    def page(self, collection: str, since: date | None, cursor: Any) -> Page:
        number, kind = cursor or 1, _NOT_STATES.get(collection, "state")
        query = {
            "jurisdiction": f"ocd-jurisdiction/country:us/{kind}:{collection}/government",
            "sort": "updated_desc",
            "updated_since": since and f"{since}T00:00:00",
            "include": "versions",
            "per_page": 20,
            "page": number,
        }
        reply = self.get("bills", query)
        documents = [_document(bill, version) for bill in reply["results"] for version in bill["versions"]]
        return Page(documents, number + 1 if number < reply["pagination"]["max_page"] else None)


def _document(bill: dict[str, Any], version: dict[str, Any]) -> Document:
    """A version's own id may not survive a new scrape, so it is known by its bill, note and date."""
    links = {link["media_type"]: link["url"] for link in version["links"]}
    media_type = next((known for known in _TYPES if known in links), "")
    return Document(
        f"{bill['id'].removeprefix('ocd-bill/')} {version['note']} {version['date']}",
        f"{bill['identifier']}: {bill['title']} ({version['note']})",
        day_of(version["date"]),
        links.get(media_type),
        _TYPES.get(media_type, ""),
        changed=day_of(bill["updated_at"]),
        collection_name=bill["jurisdiction"]["name"],
    )
