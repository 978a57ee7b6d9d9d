"""GovInfo: the publications of the United States government, such as bills and public laws."""

import re
from datetime import date, timedelta
from typing import Any
from urllib.parse import quote

from gr_pipeline.sources.api import HOUR, MINUTE, ApiSource, Document, Key, Limit, Page, day_of

FILES_URL = "https://www.govinfo.gov"
HOW_TO_GET_A_KEY = "keys are free at https://api.data.gov/signup/"


class GovInfo(ApiSource):
    """One document for each package, with the package's PDF."""

    title = "GovInfo"
    default_url = "https://api.govinfo.gov"
    default_files_url = FILES_URL
    collections = {"BILLS": "Congressional bills", "PLAW": "Public and private laws"}
    collection_pattern = "[A-Z]+"
    collection_help = "GovInfo's code of a collection, such as BILLS or CREC"
    order = "change"
    filters_by_date = True
    overlap = timedelta(days=2)
    interval = 0.25
    limits = (Limit(requests=36_000, seconds=HOUR), Limit(requests=1200, seconds=MINUTE))
    key = Key("GOVINFO_API_KEY", HOW_TO_GET_A_KEY)

    def page(self, collection: str, since: date | None, cursor: Any) -> Page:
        first = f"collections/{collection}/{since or date(1970, 1, 1)}T00:00:00Z"
        reply = self.get(cursor) if cursor else self.get(first, {"offsetMark": "*", "pageSize": 1000})
        documents = [
            Document(
                row["packageId"],
                row.get("title") or row["packageId"],
                day_of(row.get("dateIssued")),
                pdf_of(self.files_url, row["packageId"]),
                changed=day_of(row["lastModified"]),
            )
            for row in reply["packages"]
        ]
        if not reply["nextPage"]:
            return Page(documents)
        # The link has been seen with a doubled slash.
        return Page(documents, re.sub(r"(?<!:)//(?=[^?]*\?)", "/", reply["nextPage"]))


def pdf_of(files_url: str, package: str) -> str:
    """The public address. The API's own link needs the key, which Wayback must not be given."""
    name = quote(package, safe="")
    return f"{files_url}/content/pkg/{name}/pdf/{name}.pdf"
