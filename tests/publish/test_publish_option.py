"""`--publish` makes one command a whole run: the stages, the export, the commit and the sync."""

import pytest

from gr_pipeline.ledger.selection import RunOptions
from gr_pipeline.stages.workflow import Workflow
from tests.support.monitor import Monitor
from tests.support.syncing import under


@pytest.fixture
def clone(remote):
    me = remote.clone()
    me.publish(1, newest=me.clock.today())
    return me


def steps(result):
    return [f"{row['step']} {row['status']}" for row in result.tables.get("published", ())]


def test_a_partial_run_is_published_and_the_next_sync_has_nothing_to_send(clone, remote, hub):
    clone.box.wayback.fail("user", 401, times=None)
    result = clone.daily(publish=True)
    assert (result.status, steps(result)) == ("partial", ["export ok", "commit ok", "sync ok"])
    (code,) = clone.records
    assert code in remote.text("export/orgpedia_mahgetNewGR/GRs.json")
    assert (len(under("LFS/pdfs/", hub.files)), len(under("import/grinfo/", hub.files))) == (1, 1)
    again = clone.type("sync-hf", "--json")
    assert (again.code, again.json["counters"]["commits"]) == (0, 0)


def test_after_a_refused_push_only_the_pdfs_are_synced_and_the_monitor_hears_of_it(clone, remote, hub):
    remote.hook("exit 1")
    with Monitor() as monitor:
        clone.env["GR_HEARTBEAT_URL"] = monitor.address
        result = clone.daily(publish=True)
    assert (result.exit_code, steps(result)) == (1, ["export ok", "commit failed", "sync ok"])
    assert (len(under("LFS/pdfs/", hub.files)), under("import/", hub.files)) == (1, {})
    assert monitor.heard == ["fail"]


def test_outside_a_clone_and_without_a_dataset_the_work_is_done_and_both_are_named(me):
    me.publish(1)
    me.unset("GR_HF_REPO")
    typed = me.type("daily", "--no-prefect", "--publish")
    assert (typed.code, len(me.records)) == (2, 1)
    assert ("is not a git clone" in typed.err, "lack of a dataset: sync" in typed.err) == (True, True)


def test_a_dry_run_a_cancelled_run_and_a_skipped_run_publish_nothing(clone, remote, hub):
    before, context = hub.head, clone.context()
    assert steps(clone.daily(publish=True, dry_run=True)) == ["export ok", "commit ok", "sync ok"]
    clone.box.portal.on("pdf", lambda _: context.cancel())
    result = Workflow(context, "daily").run(RunOptions(publish=True))
    assert (result.status, steps(result)) == ("cancelled", [])
    assert steps(clone.run("monthly", "wayback", publish=True)) == []
    assert (remote.subjects, hub.head) == ([], before)
