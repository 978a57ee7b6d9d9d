"""Filling a machine with PDFs."""

import hashlib
import json
from datetime import date

import pytest

from gr_pipeline.ledger.record import State
from tests.pdfs.keeping import (
    archived,
    canonical,
    counted,
    do,
    faults,
    flip_a_bit,
    history,
    newest_plan,
    older,
    put_on_hub,
    stored,
    with_two_versions,
    write,
)
from tests.stand_ins import Reply, made_up_pdf
from tests.support.rows import inherited_failure, inherited_upload, item_of, row_of

OTHER = made_up_pdf("other bytes")


def fill(me, *options, code=0):
    do(me, "plan")
    return do(me, "download", *options, code=code)


def inherit(me, count, **options):
    documents = me.publish(count, **options)
    me.put(*(inherited_upload(me, gr) for gr in documents))
    return documents


def test_a_plan_gives_each_files_reason_and_only_sizes_that_are_known(me):
    sound, deleted, flipped = archived(me, 3)
    unhashed, elsewhere, cut = inherit(me, 3, seed=1)
    me.put(
        me.record(elsewhere).with_changes(
            download=me.record(elsewhere).download.with_changes(size=7, hash="A" * 32)
        )
    )
    (me.root / canonical(deleted)).unlink()
    flip_a_bit(me.root / canonical(flipped))
    write(me.root, canonical(unhashed), unhashed.content), write(me.root, canonical(cut), cut.content[:99])
    put_on_hub(me, {canonical(unhashed): unhashed.content, canonical(deleted): OTHER})
    result = do(me, "plan")
    assert {
        tuple(entry[name] for name in ("destination", "reason", "size", "on_hub"))
        for entry in newest_plan(me)
    } == {
        (canonical(deleted), "missing", len(deleted.content), False),
        (canonical(flipped), "corrupt", len(flipped.content), False),
        (canonical(unhashed), "unverified", len(unhashed.content), True),
        (canonical(elsewhere), "missing", None, False),
        (canonical(cut), "corrupt", None, False),
    }
    assert counted(result, "planned", "bytes", "size_unknown") == (5, 3 * len(sound.content), 2)
    assert counted(do(me, "download"), "downloaded", "failed") == (5, 0)
    assert all(stored(me)[canonical(gr)] == gr.content for gr in (deleted, flipped, unhashed, elsewhere, cut))
    assert sum(path.endswith(".damaged") for path in stored(me)) == 2
    assert counted(do(me, "plan"), "planned") == (0,)


def test_a_researcher_mirrors_one_department_without_keys(me):
    documents = inherit(me, 8, departments=("05", "07"), per_day=2)
    me.unset("IA_ACCESS_KEY", "IA_SECRET_KEY", "HF_TOKEN", "GR_HF_REPO")
    do(me, "plan", "--department", "mahfin", "--since", "2026-02-28", "--until", "2026-03-01")
    do(me, "download")
    chosen = [
        gr for gr in documents if gr.department == "05" and gr.date in (date(2026, 2, 28), date(2026, 3, 1))
    ]
    assert (len(chosen), stored(me)) == (2, {canonical(gr): gr.content for gr in chosen})


def test_the_owner_can_leave_out_what_the_dataset_holds(me):
    held, lacking = inherit(me, 2)
    put_on_hub(me, {canonical(held): held.content})
    do(me, "plan", "--not-on-hub")
    assert [entry["unique_code"] for entry in newest_plan(me)] == [lacking.code]
    me.box.hub.fail("paths_info", 503, times=None)
    do(me, "plan", "--not-on-hub", code=1)
    assert "does not say" in do(me, "plan")["warnings"][0]
    assert [entry["on_hub"] for entry in newest_plan(me)] == [None, None]


def test_each_file_comes_from_the_first_source_that_has_it(me):
    hub, item, portal, capture, nowhere = documents = inherit(me, 5)
    put_on_hub(me, {canonical(hub): hub.content})
    me.box.wayback.add_capture(me.record(capture).source_url)
    for gr in (hub, portal, capture, nowhere):
        item_of(me, gr).files.clear()
    for gr in (hub, capture, nowhere):
        me.box.portal.set_file(gr, None)
    untouched = me.record(nowhere)
    assert faults(fill(me)) == [(nowhere.code, "bytes_lost")]
    rows = [me.record(gr) for gr in documents[:4]]
    assert [row.download.source for row in rows] == ["hub", "archive.org", "portal", "wayback"]
    assert [row.download.on_hub for row in rows] == [True, None, None, None]
    assert [row.download.sha256 for row in rows] == [
        hashlib.sha256(gr.content).hexdigest() for gr in documents[:4]
    ]
    assert {row.state for row in rows} == {State.ARCHIVE_UPLOADED_WITHOUT_WAYBACK_URL}
    assert (me.record(nowhere), me.record(item).archive) == (untouched, inherited_upload(me, item).archive)
    report = do(me, "status", "--copies")
    tries = {
        row["source"]: (row["tries_succeeded"], row["tries_failed"]) for row in report["tables"]["sources"]
    }
    assert tries == {
        "local": (0, 0),
        "hub": (1, 0),
        "archive.org": (1, 0),
        "portal": (1, 3),
        "wayback": (1, 0),
    }


def test_the_hub_is_claimed_only_for_the_path_at_which_it_has_the_file(me):
    (gr,) = me.publish(1)
    me.put(inherited_upload(me, gr).with_changes(lfs_path=older(gr)))
    put_on_hub(me, {older(gr): gr.content})
    files = item_of(me, gr).files
    files.clear()
    me.box.portal.set_file(gr, None)
    fill(me)
    row = me.record(gr)
    assert (row.download.source, row.lfs_path, row.download.on_hub) == ("hub", canonical(gr), None)
    files[f"{gr.code}.pdf"] = gr.content
    do(me, "audit", "--remote")


def test_a_changed_file_on_the_portal_is_never_taken_for_the_recorded_one(me):
    (gr,) = archived(me, 1)
    (me.root / canonical(gr)).unlink()
    item_of(me, gr).files.clear()
    me.box.portal.set_file(gr, OTHER)
    me.box.wayback.fail("replay", 404, times=None)
    ledger = me.ledger_bytes
    assert (faults(fill(me)), stored(me), me.ledger_bytes) == ([(gr.code, "bytes_lost")], {}, ledger)
    me.box.clear_faults()
    assert counted(do(me, "download"), "from_wayback") == (1,)
    assert (stored(me), me.ledger_bytes) == ({canonical(gr): gr.content}, ledger)


def test_every_version_is_fetched(me):
    with_two_versions(me, OTHER)
    files = stored(me)
    for path in files:
        (me.root / path).unlink()
    assert (counted(fill(me), "from_archive_org"), stored(me)) == ((2,), files)


def test_a_file_without_a_hash_is_checked_against_another_copy(me):
    same, differing, alone = documents = me.publish(3)
    me.put(*(inherited_upload(me, gr).with_changes(lfs_path=older(gr)) for gr in documents))
    for gr, content in ((same, same.content), (differing, OTHER), (alone, alone.content)):
        write(me.root, older(gr), content)
    item_of(me, alone).files.clear()
    me.box.portal.set_file(alone, None)
    assert [warning for warning in fill(me)["warnings"] if "differs" in warning] == [
        f"{older(differing)} differs from the copy on archive.org. Both are kept."
    ]
    assert [(me.record(gr).lfs_path, me.record(gr).download.source) for gr in documents] == [
        (older(same), "archive.org"),
        (canonical(differing), "archive.org"),
        (older(alone), "local"),
    ]
    assert len(stored(me)) == 4


def test_budgets_leave_the_rest_and_a_later_run_goes_on(me):
    documents = archived(me, 5)
    for gr in documents:
        (me.root / canonical(gr)).unlink()
    names = ("already_here", "downloaded", "left")
    assert counted(fill(me, "--limit", "1"), *names) == (0, 1, 4)
    assert counted(do(me, "download", "--max-bytes", int(2.5 * len(gr.content))), *names) == (1, 2, 2)
    me.box.archive.fail("download", Reply.slow(0.6))
    assert counted(do(me, "download", "--time-budget", "0.4s"), "left") >= (1,)
    assert counted(do(me, "download"), "left") == (0,)
    asked = [service.count() for service in me.box.services]
    assert counted(do(me, "download"), *names) == (5, 0, 0)
    assert [service.count() for service in me.box.services] == asked


def test_pdfs_that_nobody_has_cannot_block_the_rest_and_spend_no_attempt(me):
    lost, there = me.publish(2)
    me.put(inherited_failure(lost), row_of(there))
    me.box.portal.set_file(lost, None)
    assert faults(fill(me, "--limit", "1")) == [(lost.code, "http_404")]
    assert counted(do(me, "download", "--limit", "1"), "downloaded") == (1,)
    assert (me.record(lost), me.record(there).state) == (inherited_failure(lost), State.DOWNLOAD_SUCCESS)


def test_an_outage_everywhere_stops_the_run_and_calls_nothing_lost(me):
    inherit(me, 12)
    do(me, "plan")
    me.box.stop()
    result = do(me, "download", code=3)
    assert ("bytes_lost" not in str(result), counted(result, "failed", "left")) == (True, (10, 2))


def test_a_plan_only_chooses_records_and_the_ledger_decides_the_rest(me, tmp_path):
    (gr,) = inherit(me, 1)
    entry = {"unique_code": gr.code, "destination": "../outside.pdf", "reason": "missing"}
    entries = (entry, entry, entry | {"unique_code": "gone"}, entry | {"sha256": "0" * 64})
    plan = write(tmp_path, "mine.jsonl", b"\xef\xbb\xbf" + "\r\n\r\n".join(map(json.dumps, entries)).encode())
    assert counted(do(me, "download", plan), "downloaded", "outdated") == (1, 2)
    assert (stored(me), len(history(me))) == ({canonical(gr): gr.content}, 1)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("download", "Run `gr-pipeline plan` first"),
        ("download absent", "There is no plan absent"),
        ("download bad.jsonl", "line 1, is not a plan's entry"),
        ("download --max-bytes much", "is not a size"),
        ("download --limit -1", "0 or more"),
        ("plan --department nowhere", "No department is called"),
        ("plan --since 2026-02-01 --until 2026-01-01", "Swap them"),
        ("audit --slice 53/52", "There is no part 53"),
        ("audit --slice 1/0", "There is no part 1"),
        ("audit --slice half", "is not a slice"),
        ("audit --time-budget soon", "is not a length of time"),
    ],
)
def test_bad_arguments_name_their_cause(me, tmp_path, typed, cause):
    write(tmp_path, "bad.jsonl", b"\xff{")
    assert cause in do(me, *typed.split(), code=2)["errors"][0]["message"]
