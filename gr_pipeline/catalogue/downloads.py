"""The catalogue as tables to download."""

import pickle
from collections.abc import Iterator
from typing import IO, Any, BinaryIO, cast
from zipfile import ZIP_DEFLATED, ZipFile

from gr_pipeline.catalogue.files import SiteFiles
from gr_pipeline.domain.citations import CitationLinks
from gr_pipeline.reading.table import write_csv, write_parquet

_PATHS = {"csv": "downloads/catalogue.csv.zip", "parquet": "downloads/catalogue.parquet"}


class Downloads:
    """The rows of the tables. They wait in a scratch file until every citation can be resolved."""

    def __init__(self, scratch: IO[bytes]) -> None:
        self._scratch, self._count = scratch, 0

    def add(self, row: dict[str, Any]) -> None:
        pickle.dump(row, self._scratch)
        self._count += 1

    def write(self, files: SiteFiles, links: CitationLinks) -> list[dict[str, object]]:
        """Describes each file for the downloads page."""
        with (
            ZipFile(files.path(_PATHS["csv"]), "w", ZIP_DEFLATED, compresslevel=3) as archive,
            archive.open("catalogue.csv", "w") as table,
        ):
            write_csv(self._rows(links), cast(BinaryIO, table))
        with files.path(_PATHS["parquet"]).open("wb") as file:
            write_parquet(self._rows(links), file)
        return [
            {"format": format, "path": path, "bytes": files.path(path).stat().st_size}
            for format, path in _PATHS.items()
        ]

    def _rows(self, links: CitationLinks) -> Iterator[dict[str, Any]]:
        self._scratch.seek(0)
        for _ in range(self._count):
            row = pickle.load(self._scratch)
            code = row["unique_code"]
            row["cites"], row["cited_by"] = links.cites.get(code, []), links.cited_by.get(code, [])
            yield row
