"""Fills the stand-ins with what a ledger's rows describe, so that an inherited ledger can be a backlog."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Any
from urllib.parse import unquote

from gr_pipeline.sandbox.documents import UPLOAD_PATH
from tests.stand_ins.box import Sandbox
from tests.stand_ins.documents import Document

Row = Mapping[str, Any]
_OWNERS_ROOT = "LFS/mahGRs/"  # the earlier dataset has this folder as its root


def is_obtainable(row: Row) -> bool:
    """The real portal answers 404 for the files under `Ratnagiri/`."""
    return row["download"]["status"] != "failed" and "/Ratnagiri/" not in row["source_url"]


def preload(
    box: Sandbox,
    rows: Iterable[Row],
    *,
    listed: bool = False,
    on_portal: Callable[[Row], bool] = is_obtainable,
) -> dict[str, Document]:
    """Give each row (parsed JSON) a small made-up PDF, and put it wherever the row claims a copy.

    The PDF does not match a hash or size in the row, and revisions are left out. With `listed` the portal
    also lists each row that has a date. Returns the documents by the rows' codes.
    """
    values = {name: value for value, name in box.portal.departments.items()}
    documents: dict[str, Document] = {}
    hub_files: dict[str, bytes] = {}
    for row in rows:
        document = documents[row["unique_code"]] = _document(row, values)
        pdf = document.content
        if listed and row["gr_date"]:
            box.portal.publish(document)
        if on_portal(row):
            box.portal.serve_unlisted(document)
        else:
            box.portal.set_file(document, None)
        _add_capture(box, row, pdf)
        _add_item(box, row, pdf)
        path = row["lfs_path"] or ""
        if path.startswith(_OWNERS_ROOT) or row["download"].get("on_hub"):
            hub_files[path.removeprefix(_OWNERS_ROOT)] = pdf
    if hub_files:
        box.hub.seed(hub_files)
    return documents


def _document(row: Row, values: Mapping[str, str]) -> Document:
    code, department = row["unique_code"], row["department_name"]
    location = unquote(row["source_url"]).partition(unquote(UPLOAD_PATH))[2] or f"English/{code}.pdf"
    folder, _, name = location.rpartition("/")
    day = date.fromisoformat(row["gr_date"]) if row["gr_date"] else date.min
    value = values.get(department, code[-2:])  # most codes end in their department's value
    return Document(value, code, row["title"], day, name, folder, department_name=department)


def _add_capture(box: Sandbox, row: Row, pdf: bytes) -> None:
    link = re.search(r"/web/(\d{14})[a-z_]*/(.+)", row["wayback"].get("url", ""))
    if link and row["wayback"]["status"] == "success":
        box.wayback.add_capture(link[2], pdf, link[1])


def _add_item(box: Sandbox, row: Row, pdf: bytes) -> None:
    code, archive = row["unique_code"], row["archive"]
    has_document = archive.get("has_document")
    # An inherited row in this state claims an item that was never made.
    is_invented = has_document is None and row["state"] == "ARCHIVE_UPLOADED_WITHOUT_DOCUMENT"
    if archive["status"] != "success" or is_invented:
        return
    metadata = {"title": f"Maharashtra GR: #{code}", "unique_code": code, "url": row["source_url"]}
    if row["state"] == "ARCHIVE_UPLOADED_WITH_WAYBACK_URL":
        metadata["wayback_url"] = row["wayback"].get("url", "")
    files = {} if has_document is False else {f"{code}.pdf": pdf}
    box.archive.add_item(archive.get("identifier") or f"in.gov.maharashtra.gr.{code}", files, metadata)
