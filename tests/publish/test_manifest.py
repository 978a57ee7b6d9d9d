"""Neither `restore` nor a sync takes a part of the dataset for the whole."""

import json
from datetime import date

import pytest

from gr_pipeline.publish import manifest
from gr_pipeline.publish.manifest import LIKELY_YEARS
from gr_pipeline.publish.restore import Restore
from tests.stand_ins import Reply
from tests.support.archivist import Archivist
from tests.support.rows import kinds, new_row
from tests.support.syncing import sync, under

OLD, NEW, MANIFEST = "import/grinfo/2025.jsonl", "import/grinfo/2026.jsonl", "manifest.json"
ROWS = new_row("1", date(2025, 1, 1)), new_row("2", date(2025, 1, 2)), new_row("3")


@pytest.fixture(scope="module")
def dataset(dataset_after):
    return dataset_after(*ROWS)


@pytest.fixture(autouse=True)
def _synced(me, hub, dataset):
    me.put(*ROWS)
    hub.seed(dataset)


@pytest.fixture
def new(me):
    return Archivist(me.root.with_name("new"), me.box)


def restore(new, **options):
    return Restore(new.context()).run(**options)


def omit(hub, path, *routes):
    def without(body):
        entries = json.loads(body)
        if isinstance(entries, list):
            entries = [entry for entry in entries if entry["path"] != path]
        return json.dumps(entries).encode()

    for route in routes:
        hub.fail(route, Reply.edited(without), times=None)


def test_a_whole_dataset_restores_without_a_warning(me, new):
    result = restore(new)
    assert (result.status, result.warnings, new.ledger_bytes) == ("ok", [], me.ledger_bytes)


@pytest.mark.parametrize(("routes", "dry_run"), [(["tree"], True), (["tree", "paths_info"], False)])
def test_a_listing_that_omits_a_year_fails_and_names_it(hub, new, routes, dry_run):
    omit(hub, OLD, *routes)
    result = restore(new, dry_run=dry_run)
    assert (result.exit_code, kinds(result), new.ledger_bytes) == (1, ["short_listing"], {})
    assert OLD in result.errors[0].message


def test_a_listing_that_omits_the_manifest_does_not_pass_for_an_older_dataset(hub, new):
    omit(hub, MANIFEST, "paths_info")
    assert kinds(restore(new)) == ["short_listing"]


@pytest.mark.parametrize("fault", ["deleted", "short", "stale"])
def test_a_year_that_is_not_what_was_synced_fails_unless_forced_and_a_sync_mends_it(me, hub, new, fault):
    whole = hub.files[OLD]
    spoilt = {"deleted": None, "short": whole.splitlines(True)[0], "stale": whole.replace(b"made", b"MADE")}
    hub.seed({OLD: spoilt[fault]})
    result = restore(new)
    assert (result.exit_code, kinds(result), new.ledger_bytes) == (1, ["incomplete_dataset"], {})
    assert OLD in result.errors[0].message
    forced = new.type("restore", "--force", "--json")
    assert (forced.code, OLD in forced.json["warnings"][0]) == (0, True)
    assert (sync(me).status, hub.files[OLD]) == ("ok", whole)
    assert restore(Archivist(me.root.with_name("again"), me.box)).warnings == []


def test_a_dataset_without_a_manifest_gets_the_check_that_it_allows_and_a_sync_adds_one(
    me, hub, new, monkeypatch
):
    monkeypatch.setattr(manifest, "LIKELY_YEARS", LIKELY_YEARS)  # all of them
    hub.lose(MANIFEST)
    omit(hub, OLD, "tree")
    assert OLD in restore(new).errors[0].message
    hub.clear_faults()
    result = restore(new)
    assert (result.status, result.counters["records"]) == ("ok", 3)
    assert "cannot be noticed" in result.warnings[0]
    assert [sync(me).counters["commits"] for _ in range(2)] == [1, 0]
    assert json.loads(hub.files[MANIFEST])["files"].keys() == {OLD, NEW}


def test_a_damaged_manifest_stops_a_restore_until_a_sync_has_written_it_anew(me, hub, new):
    hub.seed({MANIFEST: b"<<<<<<<"})
    assert kinds(restore(new)) == ["incomplete_dataset"]
    assert "written anew" in sync(me).warnings[0]
    assert restore(new).status == "ok"


def test_the_manifest_changes_in_the_commit_that_changes_a_year(me, hub):
    me.put(new_row("4"))
    sync(me)
    assert set(hub.commits[-1].added) == {NEW, MANIFEST}


@pytest.mark.parametrize(
    ("routes", "has_manifest"), [(["tree"], True), (["tree", "paths_info"], True), (["tree"], False)]
)
def test_a_short_listing_does_not_let_a_stale_clone_replace_a_year(me, hub, new, routes, has_manifest):
    if not has_manifest:
        hub.lose(MANIFEST)
    new.put(new_row("1", date(2025, 1, 1)), new_row("3"))
    before = hub.files
    omit(hub, OLD, *routes)
    assert (kinds(sync(new)), hub.files) == (["short_listing"], before)


def test_a_sync_does_not_cover_up_a_year_that_is_gone(hub, new):
    hub.lose(OLD)
    new.put(new_row("3"), new_row("4"))
    before = under(("import/", MANIFEST), hub.files)
    assert (kinds(sync(new)), under(("import/", MANIFEST), hub.files)) == (["incomplete_dataset"], before)
    assert (sync(new, force=True).status, OLD.encode() in hub.files[MANIFEST]) == ("ok", False)
