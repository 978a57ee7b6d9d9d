"""The whole move as one command."""

import pytest

from gr_pipeline.errors import UsageError
from gr_pipeline.legacy.move_in import MoveIn
from tests.legacy.legacy import PORTAL, PREFIX, checkout, listed, uploaded
from tests.stand_ins import replies
from tests.stand_ins.messages import Reply
from tests.support.rows import kinds, row_of


def move_in(me, *sources, **options):
    return MoveIn(me.context()).run(sources, **{"uploads_stopped": True} | options)


def next_step(result):
    return next(row["name"] for row in result.tables["steps"] if row["status"] == "next")


def items_made(me):
    return sorted(item.removeprefix(PREFIX) for item, _ in me.box.archive.uploads)


def with_ledger(me, documents):
    folder = me.root.parent / "theirs/grinfo"
    folder.mkdir(parents=True)
    (folder / "2026.jsonl").write_bytes(b"".join(row_of(it).to_line() + b"\n" for it in documents[::-1]))
    return folder.parent


def test_the_services_are_checked_and_the_trial_offered_before_the_old_programs_are_stopped(me):
    source = with_ledger(me, me.publish(2))
    result = move_in(me, source, uploads_stopped=False)
    assert (result.status, next_step(result), result.counters["doctor_ok"]) == ("ok", "stop", 11)
    assert (me.box.archive.items, me.box.wayback.captures, me.box.hub.commits) == ({}, [], [])
    assert me.ledger_bytes == {"2026.jsonl": (source / "grinfo/2026.jsonl").read_bytes()}
    assert all(word in result.notes[-1] for word in ("doctor --trial", "mahgetNewGRs", "--uploads-stopped"))


def test_with_blocked_pdfs_or_no_keys_nobody_is_asked_to_stop_anything(me):
    source = with_ledger(me, me.publish(2))
    me.box.portal.fail("pdf", replies.FIREWALL_PAGE, times=None)
    blocked = move_in(me, source, uploads_stopped=False)
    assert [error.subject for error in blocked.errors] == ["pdf"]
    me.box.clear_faults()
    me.unset("IA_ACCESS_KEY", "IA_SECRET_KEY")
    for result in (blocked, move_in(me, source, uploads_stopped=False)):
        assert result.notes[-1].startswith("Next, step 2: leave the old programs running")


@pytest.mark.parametrize(("answers", "step"), [(0, "adopt"), (1, "trial")])
def test_nothing_is_uploaded_while_archive_org_denies_every_item(me, answers, step):
    unrecorded, recorded = me.publish(2)
    me.box.archive.add_item(PREFIX + recorded.code, {f"{recorded.code}.pdf": recorded.content})
    me.box.archive.add_item(PREFIX + unrecorded.code, {"a.pdf": b"theirs"}, {"collection": "opensource"})
    me.box.archive.fail("metadata", Reply.json({}), skip=answers, times=None)
    result = move_in(me, checkout(me, merged_fetch=[listed(unrecorded)], archive=[uploaded(recorded)]))
    assert (next_step(result), kinds(result), items_made(me)) == (step, ["all_copies_missing"], [])


def test_the_trial_takes_five_that_lack_an_item_and_a_capture_and_a_repeat_only_shows_the_links(me):
    has_item, captured, *bare, oldest = me.publish(8, per_day=1)
    me.box.archive.add_item(PREFIX + has_item.code, {f"{has_item.code}.pdf": has_item.content})
    me.box.wayback.add_capture(PORTAL + captured.path)
    old = checkout(me, merged_fetch=[listed(has_item), listed(captured)], archive=[uploaded(has_item)])

    result = move_in(me, old)
    assert (result.status, next_step(result), items_made(me)) == (
        "ok",
        "look",
        sorted(it.code for it in bare),
    )
    assert (len(result.tables["trial"]), me.record(oldest).download.ok) == (10, False)
    asked = sum(it.count() for it in me.box.services)
    typed = me.type("move-in", "--source", old)
    assert all(row["link"] in typed.out for row in result.tables["trial"])
    assert sum(it.count() for it in me.box.services) == asked
    assert str(me.root.parent) not in (me.workspace.documents / "move-in.json").read_text()


def test_each_step_that_fails_is_resumed_and_no_finished_one_is_repeated(me):
    source, box = with_ledger(me, me.publish(7)), me.box
    box.portal.fail("listing", 503, times=None)
    assert next_step(move_in(me, source)) == "crawl"
    box.clear_faults()
    box.wayback.fail("cdx", 503, times=None)
    result, pages = move_in(me, source, uploads_stopped=False), box.portal.count("listing")
    assert (result.status, next_step(result)) == ("partial", "adopt")
    box.clear_faults()
    box.archive.fail("put", replies.S3_BAD_ACCESS_KEY, skip=2, times=None)
    result = move_in(me, source)
    assert (result.status, next_step(result), len(items_made(me))) == ("partial", "trial", 2)
    box.clear_faults()
    assert (next_step(move_in(me, source)), len(items_made(me))) == ("look", 5)
    assert (box.portal.count("listing"), box.sent_twice) == (pages, {})


def test_a_trial_whose_pdfs_are_gone_makes_no_empty_item_and_does_not_count(me):
    (document,) = me.publish(1)
    me.box.portal.set_file(document, None)
    result = move_in(me, with_ledger(me, [document]))
    assert (next_step(result), kinds(result)[-1], items_made(me)) == ("trial", "trial_failed", [])


def test_with_nothing_to_upload_the_trial_waits_for_a_new_gr(me):
    me.env["GR_FRONT_LIST_ONLY"] = "1"
    new, old = me.publish(2, newest=me.clock.today())
    source = checkout(me, merged_fetch=[listed(old)], archive=[uploaded(old)])
    result = move_in(me, source)
    assert (next_step(result), "daily --limit 0" in result.notes[-1]) == ("trial", True)
    me.daily(limit=0)
    assert (next_step(move_in(me, source)), items_made(me)) == ("look", [new.code])


def test_without_keys_it_stops_before_the_trial(me):
    me.unset("IA_ACCESS_KEY", "IA_SECRET_KEY")
    result = move_in(me, with_ledger(me, me.publish(1)))
    assert (result.exit_code, next_step(result), me.box.portal.count("pdf")) == (2, "trial", 0)


def test_a_dry_run_a_wrong_source_and_another_ledger_change_no_row(me):
    mine, theirs = me.publish(2)
    source = with_ledger(me, [theirs])
    assert (next_step(move_in(me, source, dry_run=True)), me.files()) == ("ledger", {})
    with pytest.raises(UsageError, match="no file or folder"):
        move_in(me, source, me.root / "mistyped")
    me.put(row_of(mine))
    assert (kinds(move_in(me, source)), list(me.records)) == (["workspace"], [mine.code])


def test_a_damaged_ledger_is_mended_in_the_workspace_and_the_move_goes_on(me):
    source = with_ledger(me, me.publish(1))
    with (source / "grinfo/2026.jsonl").open("a") as file:
        file.write("<<<<<<< HEAD\n")
    assert kinds(move_in(me, source)) == ["unreadable"]
    me.type("validate", "--repair")
    assert next_step(move_in(me, source, uploads_stopped=False)) == "stop"


def test_an_empty_or_packed_ledger_is_refused_at_once(me):
    source = with_ledger(me, [])
    with pytest.raises(UsageError, match="is empty"):
        move_in(me, source)
    with pytest.raises(UsageError, match="Unpack it"):
        move_in(me, source / "ledger.tar.gz")
