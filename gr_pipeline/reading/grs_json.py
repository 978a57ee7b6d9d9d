"""`GRs.json` in the format of mahgetGR's export, which other repositories read every day."""

import json
from collections.abc import Iterable
from itertools import groupby
from typing import Any, BinaryIO

from gr_pipeline.domain import paths
from gr_pipeline.domain.record import GRInfo
from gr_pipeline.domain.versions import captured_version, versions_of
from gr_pipeline.reports.links import links_to_copies
from gr_pipeline.settings import Settings


def legacy_row(record: GRInfo, settings: Settings) -> dict[str, Any]:
    day, size = record.gr_date, record.download.size
    return {
        "Department Name": record.conventions.department_name(record.department, record.department_name),
        "Title": record.title,
        "Unique Code": record.key,
        "G.R. Date": f"{day.day:02}-{day.month:02}-{day.year:04}" if day else "",
        "File Size (KB)": "" if size is None else str(round(size / 1024)),
        "Download": record.newest_url,
        "wayback": _wayback(record),
        "archive": _archive(record, settings),
    }


def write_json(rows: Iterable[dict[str, Any]], file: BinaryIO) -> None:
    """One array with a row a line. It is ASCII, so no title can break a line."""
    separator = b"\n"
    file.write(b"[")
    # SN starts again with each date, so that a day's commit touches only that day's lines.
    for _, of_one_day in groupby(rows, key=lambda row: row["G.R. Date"]):
        for number, row in enumerate(of_one_day, start=1):
            file.write(separator + json.dumps({"SN": str(number)} | row).encode())
            separator = b",\n"
    file.write(b"\n]\n")


def _wayback(record: GRInfo) -> dict[str, Any]:
    capture = record.wayback
    if not (capture.ok and capture.url):
        return {"status": False}
    return {
        "url": capture.url,
        "sha1": capture.archive_sha1 or captured_version(record).pdf.hash,
        "length": "" if capture.archive_length is None else str(capture.archive_length),
        "status": True,
    }


def _archive(record: GRInfo, settings: Settings) -> dict[str, Any]:
    """Readers check this file against `wayback.sha1`, so the captured version comes first."""
    for version in (captured_version(record), *versions_of(record)):
        if url := links_to_copies(version, settings).get("archive.org"):
            return {"url": url, "identifier": paths.identifier(record), "status": True}
    return {"status": False}
