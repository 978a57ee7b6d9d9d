"""The dataset's ledger never loses a record by accident, and its card declares every column."""

import json
from datetime import date

import pytest
import yaml

from gr_pipeline.ledger.record import Archive, Download, GRInfo, ItemFile, Revision
from tests.support.rows import PDF, kinds, new_row
from tests.support.syncing import add_pdfs, sync, under, write

YEAR = "import/grinfo/2026.jsonl"


def lines(*records):
    return b"".join(record.to_line() + b"\n" for record in records)


@pytest.mark.parametrize(
    ("theirs", "kind"),
    [
        ({YEAR: lines(new_row("1"), new_row("2"))}, "fewer_records"),
        ({YEAR: lines(new_row("1")), "import/grinfo/2027.jsonl": lines(new_row("2"))}, "fewer_records"),
        ({YEAR: lines(new_row("2"))}, "other_records"),
    ],
)
def test_a_stale_clone_sends_its_pdfs_but_not_its_ledger(me, hub, theirs, kind):
    hub.seed(theirs)
    me.put(new_row("1"))
    pdfs = add_pdfs(me, 1)
    result = sync(me)
    assert (result.exit_code, kinds(result), under(("LFS/", "import/"), hub.files)) == (
        1,
        [kind],
        theirs | pdfs,
    )
    assert me.type("sync-hf", "--force").code == 0
    assert under("import/", hub.files) == theirs | {YEAR: lines(new_row("1"))}


def test_records_that_arrive_during_the_sync_are_not_overwritten(me, hub):
    sync(me)
    me.put(new_row("1"))
    newer = [lines(new_row("1"), new_row("2"))]
    hub.on("commit", lambda _: newer and hub.seed({YEAR: newer.pop()}))
    assert (kinds(sync(me)), hub.files[YEAR].count(b"\n")) == (["fewer_records"], 2)


def test_rows_that_moved_to_another_year_are_not_listed_twice(me, hub):
    hub.seed({"import/grinfo/unknown.jsonl": lines(new_row("1", day=None))})
    me.put(new_row("1"))
    assert (sync(me).status, sync(me).counters["commits"]) == ("ok", 0)
    assert b"".join(under("import/", hub.files).values()) == lines(new_row("1"))


def test_the_change_log_is_synced_and_never_shortened_unless_forced(me, hub):
    documents = me.publish(2)
    me.monthly()
    for document in documents:
        me.box.portal.reupload(document)
    me.monthly()
    ((path, whole),) = under("import/documents/changes/", me.files()).items()
    assert (sync(me).counters["change_log_files"], hub.files[path]) == (1, whole)
    write(me, path, first := whole.splitlines(keepends=True)[0])
    assert (kinds(sync(me)), hub.files[path]) == (["fewer_changes"], whole)
    assert (len(sync(me, force=True).warnings), hub.files[path]) == (1, first)


def metadata(hub):
    return yaml.load(hub.files["README.md"].split(b"---\n")[1], yaml.CSafeLoader)


def declared(features, prefix=""):
    found = {}
    for feature in features:
        inner = feature.get("struct") or feature.get("list") or feature["dtype"]
        name = prefix + feature["name"]
        found |= {name: inner} if isinstance(inner, str) else declared(inner, f"{name}.")
    return found


def columns(hub):
    return declared(metadata(hub)["dataset_info"][0]["features"])


def test_the_card_declares_every_field_though_one_year_has_only_nulls(me, hub):
    me.put(new_row("1", date(1999, 1, 1)), new_row("2").with_changes(lfs_path=PDF.path))
    sync(me)
    types = columns(hub)
    assert {name.split(".")[0] for name in types} == GRInfo.model_fields.keys()
    for prefix, model in (
        ("download", Download),
        ("revisions.download", Download),
        ("archive.files", ItemFile),
    ):
        assert {f"{prefix}.{name}" for name in model.model_fields} <= {
            *types,
            *(name.rpartition(".")[0] for name in types),
        }
    wanted = {"unique_code": "string", "lfs_path": "string", "gr_date": "date32", "download.size": "int64"}
    assert (
        wanted.items() | {("download.on_hub", "bool"), ("wayback.tried_at", "timestamp[us, tz=UTC]")}
        <= types.items()
    )
    assert metadata(hub)["configs"][0]["data_files"] == [{"split": "train", "path": "import/grinfo/*.jsonl"}]


def test_fields_that_the_model_does_not_know_are_declared_at_any_depth(me, hub):
    revision = Revision(url="u", seen_on=date(2026, 3, 3), download=Download(pages=3))
    first = new_row("1").with_changes(archive=Archive(tags=["a"]), revisions=(revision,))
    first = first.model_copy(update={"note": None, "score": 1, "mixed": "a"})
    me.put(first, new_row("2").model_copy(update={"note": "text", "score": 1.5, "mixed": 1}))
    sync(me)
    wanted = {"note": "string", "score": "float64", "mixed": "json", "archive.tags": "json"}
    assert (wanted | {"revisions.download.pages": "int64"}).items() <= columns(hub).items()


def test_a_blank_date_which_a_date_column_refuses_makes_the_column_text(me, hub):
    row = json.loads(new_row("1", day=None).to_line()) | {"gr_date": ""}
    write(me, "import/grinfo/unknown.jsonl", json.dumps(row).encode() + b"\n")
    sync(me)
    assert columns(hub)["gr_date"] == "string"


def test_what_the_owner_wrote_on_the_card_survives(me, hub):
    text = "\n# माझा संग्रह\r\n\n---\nMine.\n"
    own = {"config_name": "extra", "data_files": "extra.csv"}
    hub.seed({"README.md": f"---\nlicense: cc0-1.0\nconfigs: [{json.dumps(own)}]\n---\n{text}".encode()})
    sync(me)
    assert hub.files["README.md"].decode().endswith(f"---\n{text}")
    assert (metadata(hub)["license"], metadata(hub)["configs"][1]) == ("cc0-1.0", own)
    commented = hub.files["README.md"].replace(b"license:", b"# A comment\nlicense:")
    hub.seed({"README.md": commented})
    assert (sync(me).counters["commits"], hub.files["README.md"]) == (0, commented)


@pytest.mark.parametrize("card", [b"---\nlicense: [\n---\nMine.", b"---\n- a\n---\n", b"\xff\xfe"])
def test_a_card_that_cannot_be_read_is_left_alone_and_the_ledger_still_goes(me, hub, card):
    hub.seed({"README.md": card})
    me.put(new_row())
    assert (kinds(sync(me)), hub.files["README.md"], YEAR in hub.files) == (["bad_card"], card, True)


def test_a_card_that_the_hub_refuses_does_not_keep_the_ledger_back(me, hub):
    me.put(new_row())
    hub.fail("validate_yaml", 400)
    assert (kinds(sync(me)), YEAR in hub.files) == (["bad_card"], True)


def test_nothing_is_sent_to_the_dataset_of_another_source(me, hub):
    theirs = {YEAR: lines(new_row("2").with_changes(source="govinfo"))}
    hub.seed(theirs)
    me.put(new_row("1"))
    add_pdfs(me, 1)
    assert (kinds(sync(me)), hub.files) == (["other_source"], theirs)


def test_an_ordinary_sync_downloads_a_changed_year_once(me, hub):
    me.publish(1)
    me.run("daily", "gr-site")
    sync(me)
    me.put(new_row("1"))
    assert sync(me).status == "ok"
    assert (
        sum(
            request.path.endswith(".jsonl") and "grinfo" in request.path
            for request in hub.requests_to("resolve")
        )
        == 1
    )
