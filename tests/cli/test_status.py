"""`status`, its check, the README's section, and `runs`."""

import json
from collections import Counter
from datetime import date

import pytest

from gr_pipeline.ledger.changes import Change, ChangeLog
from gr_pipeline.reading.status import Status
from tests.stand_ins import replies
from tests.support.rows import kinds, new_row

START, END = "<!-- STATUS_TABLE_START -->", "<!-- STATUS_TABLE_END -->"


def test_status_agrees_with_an_independent_count_of_the_real_ledger(heir):
    rows = [json.loads(line) for data in heir.ledger_bytes.values() for line in data.splitlines()]
    counters = heir.type("status", "--json").json["counters"]
    assert counters["records"] == len(rows)
    assert {state: counters[state] for state in {row["state"] for row in rows}} == Counter(
        r["state"] for r in rows
    )
    for stage in ("download", "wayback", "archive"):
        assert counters[f"{stage}_done"] == sum(row[stage]["status"] == "success" for row in rows)
        assert sum(count for name, count in counters.items() if name.startswith(f"{stage}_")) == len(rows)


@pytest.mark.slow
def test_pending_and_retryable_are_what_weekly_would_take(heir):
    counters, due = Status(heir.context()).run().counters, heir.weekly(dry_run=True).counters
    for stage in ("download", "wayback"):
        assert counters[f"{stage}_pending"] + counters[f"{stage}_retryable"] == due[f"{stage}_due"] > 0


def test_status_gives_the_day_of_the_newest_gr_that_is_not_in_the_future(me):
    assert "Date of the newest GR: none." in Status(me.context()).run().notes
    me.put(new_row("1", date(2020, 5, 4)), new_row("2", date(2202, 1, 1)), new_row("3", None))
    assert "Date of the newest GR: 2020-05-04." in Status(me.context()).run().notes


def test_the_newest_day_is_the_one_that_the_portal_corrected_it_to(me):
    me.put(new_row("1", date(2020, 5, 4)), new_row("2", date(2020, 4, 30)))
    log = ChangeLog(me.workspace.changes)
    before, after = {"gr_date": "2020-05-04"}, {"gr_date": "2020-04-05"}
    log.add(Change(unique_code="1", kind="edited", date=date(2020, 6, 1), before=before, after=after))
    log.save()
    assert "Date of the newest GR: 2020-04-30." in Status(me.context()).run().notes


def test_the_owners_text_round_the_status_is_kept(me):
    me.workspace.readme.write_bytes(f"Before \xe9\r\n{START}\nold\n{END}\r\nAfter".encode("latin-1"))
    assert me.type("status-readme").code == 0
    text = me.workspace.readme.read_bytes().decode("latin-1")
    assert text.startswith(f"Before \xe9\r\n{START}\n- Total records: 0")
    assert text.endswith(f"(UTC) by `make status-readme`.\n{END}\r\nAfter")


@pytest.mark.parametrize("text", [START, f"{END} {START}", f"{START} mine {START} {END}"])
def test_a_readme_with_broken_markers_is_left_alone(me, text):
    me.workspace.readme.write_text(text)
    typed = me.type("status-readme")
    assert (typed.code, "Correct the markers" in typed.err, me.workspace.readme.read_text()) == (
        1,
        True,
        text,
    )


def check(me):
    return kinds(Status(me.context()).run(check=True))


def test_check_notices_a_week_without_a_new_gr_and_45_days_without_a_monthly(me):
    assert me.type("status", "--check").code == 1
    me.publish(1)
    me.monthly()
    assert me.type("status", "--check").code == 0
    for days, expected in (
        (6, []),
        (1, ["no_new_gr"]),
        (37, ["no_new_gr"]),
        (1, ["no_new_gr", "no_monthly"]),
    ):
        me.wait(days=days)
        assert check(me) == expected
    me.env["GR_FRONT_LIST_ONLY"] = "1"
    assert check(me) == ["no_new_gr"]


def test_check_notices_a_stage_that_has_failed_for_a_week_until_it_works_again(me):
    me.unset("GR_HF_REPO")
    me.box.archive.fail("put", replies.S3_INTERNAL_ERROR, times=None)
    for day in range(3):  # monthly's finds are not recent, or the alarm would ring sooner
        assert "stage_failing" not in check(me)
        me.wait(days=4)
        me.publish(1, seed=day)
        me.monthly(restart=True)
        me.weekly()
    assert check(me) == ["stage_failing"]
    me.box.clear_faults()
    me.weekly()
    assert check(me) == []


def test_runs_lists_past_runs_and_shows_one_runs_failures_offline(me):
    (gr,) = me.publish(1)
    me.box.portal.set_file(gr, None)
    daily, monthly = me.daily(), me.monthly()
    (me.workspace.runs / "monthly" / monthly.run_id / "result.json").unlink()
    requests = me.box.portal.count()
    listed = me.type("runs", "--json").json["tables"]["runs"]
    assert [(run["command"], run["status"]) for run in listed] == [("monthly", "killed"), ("daily", "ok")]
    assert f"download  {gr.code}  http_404" in me.type("runs", daily.run_id).out
    assert (me.type("runs", "no-such-run").code, me.box.portal.count()) == (2, requests)
