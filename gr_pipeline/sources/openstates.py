"""Open States: each version of the bills of named legislatures of the United States."""

from datetime import date, timedelta
from typing import Any

from gr_pipeline.sources.api import DAY, MINUTE, ApiSource, Document, Key, Limit, Page, day_of

_NOT_STATES = {"dc": "district", "pr": "territory"}
_FORM = "/billPdf.xhtml"  # California's, which is labelled a PDF and must be posted to give one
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
    filters_by_date = True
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
        versions = [(bill, version) for bill in reply["results"] for version in bill["versions"]]
        following = number + 1 if number < reply["pagination"]["max_page"] else None
        warning = ""
        if any(_FORM in link["url"] for _, version in versions for link in version["links"]):
            warning = f"{collection}: links to {_FORM} lead to a form. Their files are not fetched."
        return Page([_document(*it) for it in versions], following, warning)


def _document(bill: dict[str, Any], version: dict[str, Any]) -> Document:
    """A version's own id may not survive a new scrape, so it is known by its bill, note and date."""
    links = [link for link in version["links"] if _FORM not in link["url"]]
    offered = {link["media_type"] for link in links}
    media_type = next((known for known in _TYPES if known in offered), "")
    *others, last = [link["url"] for link in links if link["media_type"] == media_type] or [""]
    return Document(
        f"{bill['id'].removeprefix('ocd-bill/')} {version['note']} {version['date']}",
        f"{bill['identifier']}: {bill['title']} ({version['note']})",
        day_of(version["date"]),
        last,  # the one that the version's own row has always had
        _TYPES.get(media_type, ""),
        changed=day_of(bill["updated_at"]),
        collection_name=bill["jurisdiction"]["name"],
        other_urls=others,
        other_day=day_of(bill.get("first_action_date")) or day_of(bill.get("created_at")),
    )
