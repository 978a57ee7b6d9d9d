"""The ledger as one flat table: CSV or Parquet for programs, and a workbook for spreadsheets."""

import csv
import io
import tempfile
from collections.abc import Iterable
from datetime import date, datetime, time
from itertools import islice
from operator import itemgetter
from typing import Any, BinaryIO

from gr_pipeline.holders.clients import links_to_copies
from gr_pipeline.ledger.changes import ChangeLog, corrected, gone_as
from gr_pipeline.ledger.facts import CitationLinks, Facts
from gr_pipeline.ledger.record import GRInfo
from gr_pipeline.ledger.versions import Version, first_version, newest_version, wanted_versions
from gr_pipeline.reading.wording import corrections
from gr_pipeline.settings import Settings
from gr_pipeline.values import not_a_formula, one_line, read_date

COLUMN_WIDTHS = {
    "unique_code": 22,
    "gr_date": 12,
    "department_code": 18,
    "department_name": 40,
    "title": 90,
    "state": 24,
    "gone": 11,
    "portal_url": 30,
    "archive_url": 30,
    "wayback_url": 30,
    "hub_url": 30,
    "sha256": 14,
    "size_bytes": 12,
    "versions": 10,
    "first_seen": 12,
    "last_seen": 12,
    "subject": 90,
    "number": 40,
    "pages": 8,
    "signer": 30,
    "cites": 22,
    "cited_by": 22,
    "earlier_title": 40,
    "earlier_gr_date": 12,
    "earlier_department_code": 18,
}
_in_order = itemgetter(*COLUMN_WIDTHS)
_ROWS_A_GROUP = 20_000
_FIRST_SPREADSHEET_DAY = date(1900, 3, 1)  # GRs go back to 1874, and Excel's calendar does not


def summary(record: GRInfo, log: ChangeLog) -> dict[str, Any]:
    """The first columns, which `search` and `show` give too. They follow the portal's corrections."""
    history = log.history(record.unique_code)
    record = corrected(record, history)
    return {
        "unique_code": record.key,
        "gr_date": record.gr_date,
        "department_code": record.department,
        "department_name": record.conventions.department_name(record.department, record.department_name),
        "title": record.title,
        "state": record.state.value,
        "gone": gone_as(history),
        "portal_url": record.newest_url,
    }


def current_version(record: GRInfo) -> tuple[Version, str]:
    """The newest PDF that we have of a GR, and its address on the portal."""
    version = newest_version(record) if record.revisions else first_version(record)
    if version:
        return version, record.newest_url
    version = wanted_versions(record)[-1]
    if version.pdf.ok or version.claimed:  # its new address has not been fetched yet
        return version, version.url
    return version, record.newest_url


def flat_row(
    record: GRInfo, facts: Facts | None, citations: CitationLinks, settings: Settings, log: ChangeLog
) -> dict[str, Any]:
    version, address = current_version(record)
    links, pdf = links_to_copies(version, settings), version.pdf
    earlier, _ = corrections(log.history(record.unique_code))
    return summary(record, log) | {
        "portal_url": address,
        "archive_url": links.get("archive.org"),
        "wayback_url": links.get("wayback"),
        "hub_url": links.get("hub"),
        "sha256": pdf.sha256,
        "size_bytes": pdf.sha256 and pdf.size,  # other sizes are estimates
        "versions": len(record.versions),
        "first_seen": record.first_seen_crawl_date,
        "last_seen": record.last_seen_crawl_date,
        "subject": facts and facts.subject,
        "number": facts and facts.number,
        "pages": (facts and facts.pages) or None,
        "signer": facts and facts.signer,
        "cites": citations.cites.get(record.key, []),
        "cited_by": citations.cited_by.get(record.key, []),
        "earlier_title": earlier.get("title"),
        "earlier_gr_date": read_date(earlier.get("gr_date") or ""),
        "earlier_department_code": earlier.get("department"),
    }


def write_parquet(rows: Iterable[dict[str, Any]], file: BinaryIO) -> None:
    """Every column has a declared type, so no reader takes a code for a number."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = (
        dict.fromkeys(COLUMN_WIDTHS, pa.string())
        | dict.fromkeys(("gr_date", "earlier_gr_date", "first_seen", "last_seen"), pa.date32())
        | dict.fromkeys(("size_bytes", "versions", "pages"), pa.int64())
        | dict.fromkeys(("cites", "cited_by"), pa.list_(pa.string()))
    )
    schema = pa.schema(types, {"machine_extracted": "subject, number, pages, signer, cites, cited_by"})
    remaining = iter(rows)
    with pq.ParquetWriter(
        file, schema, compression="zstd", compression_level=9, use_dictionary=False
    ) as writer:
        while group := list(islice(remaining, _ROWS_A_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, schema))


def write_csv(rows: Iterable[dict[str, Any]], file: BinaryIO) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    writer = csv.writer(text)
    writer.writerow(COLUMN_WIDTHS)
    for row in rows:
        cells = map(_cell, _in_order(row))
        writer.writerow([not_a_formula(one_line(cell)) if isinstance(cell, str) else cell for cell in cells])
    text.detach()  # flushes, and leaves the file to its owner


def write_xlsx(rows: Iterable[dict[str, Any]], file: BinaryIO) -> None:
    """Codes and titles are text cells, which a spreadsheet neither rounds nor runs."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory() as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "default_date_format": "yyyy-mm-dd"}
        book = Workbook(file, options)
        sheet, bold = book.add_worksheet("GRs"), book.add_format({"bold": True})
        # The format also keeps a cell text when somebody edits it.
        as_text = book.add_format({"num_format": "@"})
        for position, (column, width) in enumerate(COLUMN_WIDTHS.items()):
            sheet.set_column(position, position, width)
            sheet.write_string(0, position, column, bold)
        number, newest = 0, _FIRST_SPREADSHEET_DAY
        for number, row in enumerate(rows, start=1):
            newest = max(newest, row["last_seen"])
            for position, column in enumerate(COLUMN_WIDTHS):
                cell = _cell(row[column])
                if isinstance(cell, int) or (isinstance(cell, date) and cell >= _FIRST_SPREADSHEET_DAY):
                    sheet.write(number, position, cell)
                elif cell:
                    style = as_text if column in ("unique_code", "cites", "cited_by") else None
                    sheet.write_string(number, position, _cell_text(str(cell)), style)
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, number, len(COLUMN_WIDTHS) - 1)
        book.set_properties({"created": datetime.combine(newest, time())})  # same rows, same bytes
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError, which the caller explains


def _cell(value: Any) -> Any:
    return " ".join(value) if isinstance(value, list) else value


def _cell_text(text: str) -> str:
    """XlsxWriter would take `<r>...</r>` for its own markup, and write it unescaped."""
    text = one_line(text)
    return f"{text} " if text.startswith("<r>") else text
