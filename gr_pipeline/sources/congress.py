"""Congress.gov: each text of each bill. Its own files lie behind a bot check, so they come from GovInfo."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

from gr_pipeline.sources.api import HOUR, ApiSource, Document, Key, Limit, Page, day_of
from gr_pipeline.sources.govinfo import FILES_URL, HOW_TO_GET_A_KEY, pdf_of

_BILLS_A_PAGE = 50  # each costs a further request, and a page that is cut short is read again
_PACKAGE = re.compile(r"/((?:BILLS|PLAW)-\w+)\.\w+$")


class Congress(ApiSource):
    """A bill has no row until it has a text."""

    title = "Congress.gov"
    default_url = "https://api.congress.gov/v3"
    default_files_url = FILES_URL
    collection_pattern = r"[1-9]\d{1,2}(-(hr|s|hjres|sjres|hconres|sconres|hres|sres))?"
    collection_help = "a Congress, such as 119, or one type of its bills, such as 119-hr"
    order = "change"
    filters_by_date = True
    overlap = timedelta(days=2)
    limits = (Limit(requests=5000, seconds=HOUR),)
    key = Key("CONGRESS_API_KEY", HOW_TO_GET_A_KEY)

    def page(self, collection: str, since: date | None, cursor: Any) -> Page:
        offset = cursor or 0  # the API's own link to the next page is not a valid address
        query = {
            "format": "json",
            "sort": "updateDate desc",
            "fromDateTime": since and f"{since}T00:00:00Z",
            "limit": _BILLS_A_PAGE,
            "offset": offset,
        }
        reply = self.get(f"bill/{collection.replace('-', '/')}", query)
        bills = reply["bills"]
        entries = {f"{bill['type']} {bill['number']}": bill for bill in bills}
        if bills and reply["pagination"].get("next"):
            return Page([], offset + len(bills), entries=entries)
        return Page([], entries=entries)

    def details(self, bill: dict[str, Any], /) -> Iterator[Document]:
        path = f"bill/{bill['congress']}/{bill['type'].lower()}/{bill['number']}/text"
        for text in self.get(path, {"format": "json", "limit": 250})["textVersions"]:
            named = (_PACKAGE.search(form["url"]) for form in text["formats"])
            package = next((found[1] for found in named if found), None)
            if package:
                title = f"{bill['type']} {bill['number']}: {bill['title']} ({text['type'] or package})"
                url, changed = pdf_of(self.files_url, package), day_of(bill["updateDate"])
                yield Document(package, title, day_of(text["date"]), url, changed=changed)
