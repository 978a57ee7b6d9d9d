"""Any CKAN data portal, and ANAC, the one of Italy's public contracts."""

import re
from datetime import date, timedelta
from typing import Any

from gr_pipeline.sources.api import ApiSource, Document, Page, day_of

_ENDINGS = {"turtle": "ttl", "json-ld": "json"}  # of formats that are not named after theirs


class Ckan(ApiSource):
    """One document for each resource of a dataset. A service or a web page is listed without a file."""

    title = "CKAN data portal"
    collections = {"all": "All datasets"}
    collection_pattern = "[a-z0-9_-]+"
    collection_help = "an organization's name, as it stands in the portal's addresses"
    order = "change"
    filters_by_date = True
    overlap = timedelta(days=2)
    interval = 10.0  # what CKAN's own robots.txt asks for
    file_types = (
        *("zip", "gz", "7z", "csv", "tsv", "txt", "json", "jsonl", "geojson", "xml", "rdf", "ttl", "n3"),
        *("pdf", "xls", "xlsx", "ods", "doc", "docx", "odt", "parquet", "gpkg", "shp", "kml", "kmz", "dxf"),
    )
    largest_file = 50_000_000_000
    replaces_files = True
    licences_differ = True

    def page(self, collection: str, since: date | None, cursor: Any) -> Page:
        start, filters = cursor or 0, []
        if since:
            filters.append(f"metadata_modified:[{since}T00:00:00Z TO *]")
        if collection != "all":
            filters.append(f"organization:{collection}")
        query = {"sort": "metadata_modified desc, name asc", "rows": 100, "fq": " AND ".join(filters) or None}
        found = self.get("api/3/action/package_search", query | {"start": start})["result"]
        datasets, count = found["results"], found["count"]
        documents = [self._document(dataset, it) for dataset in datasets for it in dataset["resources"]]
        end = start + len(datasets)  # a site may give fewer rows than were asked for
        if end >= count:
            return Page(documents)
        if datasets:
            return Page(documents, end)
        return Page([], None, f"{collection}: {end:,} datasets were listed, and {count:,} counted.")

    def _document(self, dataset: dict[str, Any], resource: dict[str, Any]) -> Document:
        """The declared size is left out: ANAC gives that of the unzipped file."""
        url, named = resource.get("url") or "", (resource.get("format") or "").strip(". ").lower()
        declared = re.split("[ /]", named)[-1]  # as in "RDF Turtle" and "text/csv"
        ending = url.partition("?")[0].rpartition(".")[2].lower()
        if ending not in self.file_types:  # the ending comes first, since a "CSV" is often zipped
            ending = _ENDINGS.get(declared, declared)
        titles = (_text(dataset.get("title")) or dataset["name"], _text(resource.get("name")))
        return Document(
            resource["id"],
            ": ".join(dict.fromkeys(filter(None, titles))),
            day_of(resource.get("created")),
            url,
            ending,
            changed=day_of(dataset["metadata_modified"]),
            licence=_text(resource.get("license") or resource.get("rights") or dataset.get("license_id")),
        )


class Anac(Ckan):
    """Its firewall has refused clients that are not browsers. A run then stops, and says so."""

    title = "ANAC open data"
    default_url = "https://dati.anticorruzione.it/opendata"
    interval = 1.0
    licences_differ = False  # all are CC BY-SA 4.0
    personal_data = "ANAC's files hold people's names and tax codes"


def _text(value: str | dict[str, str] | None) -> str:
    if isinstance(value, dict):  # some portals give each text in several languages
        return value.get("en") or next(filter(None, (value[language] for language in sorted(value))), "")
    return value or ""
