"""The catalogue as tables to download."""

from collections.abc import Iterable
from typing import Any, BinaryIO, cast
from zipfile import ZIP_DEFLATED, ZipFile

from gr_pipeline.catalogue.files import SiteFiles
from gr_pipeline.reading.table import write_csv

_CSV = "downloads/catalogue.csv.zip"


def write_downloads(files: SiteFiles, rows: Iterable[dict[str, Any]]) -> list[dict[str, object]]:
    """Reads `rows` once, and describes each file for the downloads page."""
    with (
        ZipFile(files.path(_CSV), "w", ZIP_DEFLATED, compresslevel=4) as archive,
        archive.open("catalogue.csv", "w") as table,
    ):
        write_csv(rows, cast(BinaryIO, table))
    return [{"format": "csv", "path": _CSV, "bytes": files.path(_CSV).stat().st_size}]
