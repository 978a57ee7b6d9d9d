"""SEC EDGAR: the filings of named companies, each as the whole submission with its exhibits."""

from datetime import date
from typing import Any

from gr_pipeline.sources.api import ApiSource, Document, Page, day_of

_ABOUT_INDIVIDUALS = {"3", "4", "5"}  # forms that are left out, with their amendments


class Edgar(ApiSource):
    """A collection is a company."""

    title = "SEC EDGAR"
    default_url = "https://data.sec.gov"
    default_files_url = "https://www.sec.gov"
    collection_pattern = r"[0-9]{1,10}"
    collection_help = "a company's CIK number, such as 320193"
    order = "date"
    interval = 0.2  # half of the ten a second that a user may make over all machines
    contact_variable = "EDGAR_CONTACT"
    file_types = ("txt",)
    largest_file = 2_000_000_000

    def page(self, collection: str, since: date | None, cursor: Any) -> Page:
        """The first reply has the latest filings, and names the files that hold the older ones."""
        if cursor:
            company, (name, *older) = cursor["company"], cursor["older"]
            filings = self.get(f"submissions/{name}")
        else:
            reply = self.get(f"submissions/CIK{int(collection):010}.json")
            company, filings = reply["name"], reply["filings"]["recent"]
            files = sorted(reply["filings"]["files"], key=lambda file: file["filingTo"], reverse=True)
            older = [file["name"] for file in files if file["filingTo"] >= str(since or "")]
        rows = zip(filings["accessionNumber"], filings["form"], filings["filingDate"], strict=True)
        documents = [
            Document(
                number,
                f"{company}: {form}",
                day_of(day),
                f"{self.files_url}/Archives/edgar/data/{int(collection)}/{number}.txt",
                collection_name=company,
            )
            for number, form, day in rows
            if form.removesuffix("/A") not in _ABOUT_INDIVIDUALS
        ]
        if older:
            return Page(documents, {"company": company, "older": older})
        return Page(documents)
