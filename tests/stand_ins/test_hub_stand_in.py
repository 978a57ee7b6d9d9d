"""The real huggingface_hub and hf_xet against the stand-in."""

import json
import struct
from urllib.parse import urlsplit

import pytest
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, constants, errors

from gr_pipeline.holders.base import peek
from gr_pipeline.holders.clients import hub_client
from tests.stand_ins import Reply, made_up_pdf

RULE = b"LFS/** filter=lfs diff=lfs merge=lfs -text\n"
PDF = "LFS/pdfs/mahedu/2024-01/202401011200000001.pdf"
LEDGER = "import/grinfo/2024.jsonl"
FILES = {
    PDF: made_up_pdf("an order", 300_000),
    "LFS/html/page 1.html": json.dumps([{"code": n} for n in range(9000)]).encode(),  # travels as LZ4
    "LFS/runs/floats.bin": b"".join(struct.pack("<f", n**0.5) for n in range(60_001)),  # byte-grouped
    "LFS/runs/zeros.bin": bytes(900_000),  # repeats one chunk
    "LFS/runs/empty.log": b"",
    LEDGER: b'{"unique_code": "202401011200000001"}\n',
}


@pytest.fixture
def hub(box):
    assert urlsplit(constants.ENDPOINT).hostname == "127.0.0.1", (
        "set HF_ENDPOINT before importing the library"
    )
    box.hub.page_size = 3
    box.hub.seed({".gitattributes": RULE})
    yield box.hub
    assert box.hub.unknown == []


@pytest.fixture
def api(hub):
    return HfApi(endpoint=hub.url, token=hub.token)


@pytest.fixture
def repo(hub):
    return {"repo_id": hub.repo_id, "repo_type": "dataset"}


@pytest.fixture
def push(api, repo):
    def push(files, **options):
        operations = [CommitOperationAdd(path, data) for path, data in files.items()]
        return api.create_commit(operations=operations, commit_message="sync", **repo, **options)

    return push


@pytest.fixture(params=["lfs", "xet"])
def backend(request, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", request.param == "lfs")
    return request.param


def refused(call, *arguments, **options):
    with pytest.raises(errors.HfHubHTTPError) as caught:
        call(*arguments, **options)
    return caught.value.response.status_code


def test_upload_list_download_and_delete(hub, api, repo, push, backend, http, tmp_path):
    assert push(FILES).oid == push(FILES).oid == hub.head
    assert hub.files == {".gitattributes": RULE, **FILES}
    assert (hub.via[PDF], hub.via[LEDGER], hub.count("commit")) == (backend, "regular", 1)
    assert set(api.list_repo_files(**repo)) == set(hub.files)
    assert [file.path for file in api.get_paths_info(paths=[PDF, "absent", LEDGER], **repo)] == [PDF, LEDGER]
    for path, data in FILES.items():
        api.hf_hub_download(filename=path, local_dir=tmp_path, **repo)
        assert (tmp_path / path).read_bytes() == data
    headers = {"Authorization": f"Bearer {hub.token}", "Range": "bytes=9-"}
    assert (
        http.get(f"{hub.url}/datasets/{hub.repo_id}/resolve/main/{PDF}", headers=headers).content
        == FILES[PDF][9:]
    )
    api.create_commit(operations=[CommitOperationDelete("LFS/")], commit_message="tidy", **repo)
    assert set(hub.files) == {".gitattributes", LEDGER}


def test_our_client_follows_a_download_to_another_host_without_its_token(me):
    """The real Hub sends large files from a CDN. The portal plays that part here."""
    (gr,) = me.publish(1)
    hub, cdn = me.box.hub, me.box.portal
    hub.fail("resolve", Reply.redirect(cdn.url_of(gr)))
    assert peek(hub_client(me.context()).fetch, PDF).size == len(gr.content)
    assert "authorization" in hub.requests[0].headers
    assert "authorization" not in cdn.requests[0].headers


def test_xet_can_be_unavailable(hub, push, monkeypatch):
    hub.xet_unavailable = True
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    with pytest.raises(ConnectionError, match="404"):
        push(FILES)


def test_a_commit_can_drop_or_corrupt_files(hub, push):
    hub.drop_paths, hub.corrupt_paths = {"a.txt"}, {"b.txt"}
    push({"a.txt": b"a", "b.txt": b"b"})
    assert hub.files == {".gitattributes": RULE, "b.txt": b"c"}


def test_commit_faults(hub, push):
    parent = hub.head
    hub.commit_quota()
    hub.fail_commit(applied=True)
    assert [refused(push, {"a.txt": b"a"}) for _ in range(2)] == [429, 500]
    assert hub.files["a.txt"] == b"a"
    assert refused(push, {"b.txt": b"b"}, parent_commit=parent) == 412


def test_access_and_limits(hub, api, repo, push):
    assert refused(api.get_paths_info, paths=[str(n) for n in range(1000)], **repo) == 413
    assert refused(api.repo_info, "sandbox/other", repo_type="dataset") == 404
    assert refused(api.repo_info, "sandbox/other", repo_type="dataset", token=False) == 401
    hub.read_only = True
    assert refused(api.auth_check, write=True, **repo) == 403
    hub.reject_token = True
    assert refused(push, FILES) == 401


def test_a_card_that_is_not_yaml_is_refused(hub, push):
    with pytest.raises(ValueError, match="Invalid metadata"):
        push({"README.md": b"---\nconfigs: [\n---\n"})
    assert "README.md" not in hub.files


def test_an_inline_file_over_10_mib_is_refused(http, hub):
    file = {"path": "big.txt", "encoding": "base64", "content": "A" * 14 * 2**20}
    lines = [{"key": "header", "value": {"summary": "sync"}}, {"key": "file", "value": file}]
    reply = http.post(
        f"{hub.url}/api/datasets/{hub.repo_id}/commit/main",
        content="\n".join(map(json.dumps, lines)),
        headers={"Authorization": f"Bearer {hub.token}"},
    )
    assert (reply.status_code, "big.txt" in hub.files) == (400, False)


def test_subfolders_count_toward_a_folders_10000_entries(hub, push):
    hub.seed({f"runs/{number}/log": b"x" for number in range(10_000)})
    with pytest.raises(errors.BadRequestError, match="too many files"):
        push({"runs/one-more/log": b"x"})
