"""Copies that are preloaded from ledger rows, read in bulk, damaged and lost."""

import base64
import hashlib

from huggingface_hub import HfApi

from tests.stand_ins import made_up_documents, made_up_pdf, preload

DOCUMENT = made_up_documents(1)[0]
FOLDER = "https://portal.invalid/Site/Upload/Government%20Resolutions/"


def row(code, folder="English", **changes):
    url = f"{FOLDER}{folder}/{code}.pdf"
    return {
        "unique_code": code,
        "title": "A made-up order",
        "department_name": "Finance Department",
        "gr_date": "2024-01-02",
        "source_url": url,
        "lfs_path": f"LFS/mahGRs/pdfs/{code}.pdf",
        "state": "ARCHIVE_UPLOADED_WITH_WAYBACK_URL",
        "download": {"status": "success"},
        "wayback": {"status": "success", "url": f"https://wayback.invalid/web/20240103040506/{url}"},
        "archive": {"status": "success", "identifier": f"gr.{code}"},
    } | changes


def test_preloaded_copies_agree_and_can_be_read_in_bulk(box, client):
    pdfs = {code: each.content for code, each in preload(box, map(row, "123"), listed=True).items()}
    assert [(each.department, each.code) for each in box.portal.documents] == [("05", code) for code in "123"]
    assert box.portal.file_at(row("2")["source_url"]) == box.archive.items["gr.2"].files["2.pdf"] == pdfs["2"]
    items = client.scrape(fields="identifier,wayback_url")["items"]
    assert items == [
        {"identifier": f"gr.{code}", "wayback_url": row(code)["wayback"]["url"]} for code in pdfs
    ]
    captures = client.cdx(FOLDER, matchType="prefix", fl="timestamp,digest").json()[1:]
    digests = [base64.b32encode(hashlib.sha1(pdf).digest()).decode() for pdf in pdfs.values()]
    assert captures == [["20240103040506", digest] for digest in digests]
    api, paths = HfApi(endpoint=box.hub.url, token=box.hub.token), [f"pdfs/{code}.pdf" for code in pdfs]
    assert [each.path for each in api.list_repo_tree(box.hub.repo_id, "pdfs", repo_type="dataset")] == paths
    box.hub.lose(paths[0])
    assert [each.path for each in api.get_paths_info(box.hub.repo_id, paths, repo_type="dataset")] == paths[
        1:
    ]


def test_a_row_without_copies_gets_none(box):
    failed = {"status": "failed"}
    rows = [
        row("1", "Ratnagiri", lfs_path=None, wayback=failed, archive=failed),
        row("2", lfs_path=None, wayback=failed, download=failed, state="ARCHIVE_UPLOADED_WITHOUT_DOCUMENT"),
    ]
    preload(box, rows)
    assert [box.portal.file_at(each["source_url"]) for each in rows] == [None, None]
    assert (box.portal.documents, box.wayback.captures, box.archive.items, box.hub.files) == ([], [], {}, {})


def test_a_capture_can_be_cut_and_deleted(box, client, http):
    box.portal.publish(DOCUMENT)
    box.portal.set_file(DOCUMENT, pdf := made_up_pdf("a long order", 1_500_000))
    box.wayback.cut_captures_at = 2**20
    job = client.capture(DOCUMENT)
    replay = f"{box.wayback.url}/web/{job['timestamp']}id_/{job['original_url']}"
    assert http.get(replay).content == pdf[: 2**20]
    box.wayback.delete_capture(*box.wayback.captures)
    assert (http.get(replay).status_code, client.cdx(job["original_url"]).json()) == (404, [])


def test_an_emptied_item_keeps_its_metadata(box, client):
    box.archive.add_item("item", {"a.pdf": DOCUMENT.content}, {"title": "An order"})
    box.archive.empty_item("item")
    assert (client.files("item"), client.metadata("item").json()["metadata"]["title"]) == ([], "An order")
