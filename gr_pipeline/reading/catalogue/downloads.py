"""The catalogue as tables to download."""

import pickle
from collections.abc import Iterator
from itertools import chain
from typing import Any, BinaryIO, cast
from zipfile import ZIP_DEFLATED, ZipFile

from gr_pipeline.ledger.citations import CitationLinks
from gr_pipeline.reading.catalogue.files import SiteFiles
from gr_pipeline.reading.catalogue.spool import Place, Spool
from gr_pipeline.reading.table import write_csv, write_parquet

_ROWS_A_BATCH = 500
_PATHS = {"csv": "downloads/catalogue.csv.zip", "parquet": "downloads/catalogue.parquet"}


class Downloads:
    """The rows of the tables. They wait in the spool until every citation can be resolved."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._batches: list[Place] = []
        self._pending: list[dict[str, Any]] = []

    def add(self, row: dict[str, Any]) -> None:
        self._pending.append(row)
        if len(self._pending) == _ROWS_A_BATCH:
            self._batches.append(self._spool.put(pickle.dumps(self._pending)))
            self._pending = []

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
        batches = (pickle.loads(self._spool.get(place)) for place in self._batches)
        for row in chain(chain.from_iterable(batches), self._pending):
            code = row["unique_code"]
            row["cites"], row["cited_by"] = links.cites.get(code, []), links.cited_by.get(code, [])
            yield row
