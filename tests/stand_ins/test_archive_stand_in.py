import io
import os
from urllib.parse import urlsplit

import internetarchive
import pytest
from requests.adapters import HTTPAdapter

from tests.stand_ins import credentials, made_up_pdf

PDF = made_up_pdf("an order")
HEADERS = {
    "Authorization": f"LOW {credentials.ACCESS_KEY}:{credentials.SECRET_KEY}",
    "x-archive-auto-make-bucket": "1",
}


class ToSandbox(HTTPAdapter):
    def __init__(self, archive):
        super().__init__()
        self.bases = {"archive.org": archive.url, "s3.us.archive.org": archive.s3_url}

    def send(self, request, **options):
        request.url = self.bases[urlsplit(request.url).hostname] + request.path_url
        return super().send(request, **options)


@pytest.fixture
def archive(box):
    return box.archive


@pytest.fixture
def session(archive):
    keys = {"access": credentials.ACCESS_KEY, "secret": credentials.SECRET_KEY}
    with internetarchive.get_session({"s3": keys}, config_file=os.devnull) as session:
        session.trust_env = False
        session.adapters.clear()
        session.mount("https://", ToSandbox(archive))
        yield session


@pytest.fixture
def put(http, archive):
    def put(path, content=PDF, headers=None):
        return http.put(f"{archive.s3_url}/{path}", content=content, headers=HEADERS | (headers or {}))

    return put


def test_the_real_client_uploads_reads_and_patches(archive, session):
    metadata = {"collection": "maharashtragr", "unique_code": "1", "subject": ["शासन निर्णय", "a b"]}
    session.get_item("gr.1").upload({"1.pdf": io.BytesIO(PDF)}, metadata=metadata, verify=True)
    item = session.get_item("gr.1")
    assert item.metadata.items() >= metadata.items()
    assert item.get_file("1.pdf").size == len(PDF)
    assert item.modify_metadata({"wayback_url": "link", "subject": ["a b", "c"]}).json()["success"]
    assert archive.items["gr.1"].metadata.items() >= {"wayback_url": "link", "subject": ["a b", "c"]}.items()
    assert "no changes" in item.modify_metadata({"wayback_url": "link"}).text
    assert item.modify_metadata({"mediatype": "audio"}).status_code == 400
    assert not session.get_item("gr.2").exists
    assert not session.s3_is_overloaded("gr.1")
    assert (archive.uploads, archive.unknown) == ([("gr.1", "1.pdf")], [])


@pytest.mark.parametrize(
    ("path", "content", "headers", "error"),
    [
        ("new/a.pdf", PDF, {"Authorization": "LOW a:b"}, "InvalidAccessKeyId"),
        ("new/a.pdf", PDF, {"Content-MD5": "0" * 32}, "BadDigest"),
        ("new/a.pdf", [PDF], {}, "MissingContentLength"),
        ("new/a.pdf", b"<html>", {}, "BadContent"),
        ("new/a.pdf", PDF[:200], {}, "BadContent"),
        ("new/a.pdf", PDF, {"x-archive-meta-title": "two words"}, "InvalidArgument"),
        ("new/a.pdf", PDF, {"x-archive-auto-make-bucket": "0"}, "NoSuchBucket"),
        ("new/a.pdf", PDF, {"x-archive-meta-collection": "nasa"}, "those collections"),
        ("new/new.json", b"{}", {}, "reserved"),
        ("GR%2019/a.pdf", PDF, {}, "InvalidBucketName"),
        ("theirs/a.pdf", PDF, {}, "this item"),
        ("dark/a.pdf", PDF, {}, "this item"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_uploads_are_refused(archive, put, path, content, headers, error):
    archive.add_item("theirs", owner="someone else")
    archive.add_item("dark", dark=True)
    assert error in put(path, content, headers).text
    assert (archive.uploads, set(archive.items)) == ([], {"theirs", "dark"})


def test_a_second_upload_replaces_the_file_but_not_the_metadata(http, archive, put):
    item = archive.add_item("gr.1", {"1.pdf": b"old"}, {"title": "old"})
    put("gr.1/1.pdf", headers={"x-archive-meta-title": "new"})
    assert (item.files, item.metadata["title"]) == ({"1.pdf": PDF}, "old")
    assert http.get(f"{archive.url}/download/gr.1/1.pdf", headers={"Range": "bytes=5-"}).content == PDF[5:]


def test_an_item_lists_and_serves_a_derived_pdf(http, archive, client):
    archive.add_item("gr.1", {"1.pdf": PDF})
    sources = {file["name"]: file["source"] for file in client.metadata("gr.1").json()["files"]}
    assert (sources["1.pdf"], sources["1_text.pdf"]) == ("original", "derivative")
    derived = http.get(f"{archive.url}/download/gr.1/1_text.pdf").content
    assert derived.startswith(b"%PDF-")
    assert derived != PDF


def test_ingest_lag_hides_what_was_accepted(http, archive, put):
    archive.add_item("old")
    archive.ingest_lag = True
    assert put("new/a.pdf").status_code == put("old/a.pdf").status_code == 200
    assert http.get(f"{archive.url}/metadata/new").json() == {}
    assert http.get(f"{archive.url}/metadata/old").json()["pending_tasks"]
    archive.ingest_lag = False
    assert http.get(f"{archive.url}/metadata/new").json()["files"][0]["name"] == "a.pdf"


def test_a_redirected_upload_needs_its_keys_again(http, archive, put):
    archive.redirect_uploads = "node"
    reply = put("gr.1/1.pdf")
    assert reply.status_code == 307
    assert http.put(reply.headers["Location"], content=PDF).status_code == 403
    assert http.put(reply.headers["Location"], content=PDF, headers=HEADERS).status_code == 200


def test_scrape_pages_with_a_cursor(http, archive):
    for number in range(150):
        archive.add_item(f"gr.{number}")
    archive.add_item("other", metadata={"collection": "opensource"})

    def scrape(**query):
        url = f"{archive.url}/services/search/v1/scrape"
        return http.get(url, params={"q": "collection:maharashtragr", **query}).json()

    archive.scrape_page_size = 100
    first = scrape()
    second = scrape(cursor=first["cursor"])
    assert len({row["identifier"] for row in first["items"] + second["items"]}) == first["total"] == 150
    assert "cursor" not in second
    assert "error" in scrape(count=99)
