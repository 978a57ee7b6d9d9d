"""A row whose bytes are gone is due again, and a proof holds for one dataset only."""

import shutil

import pytest

from gr_pipeline import Status
from gr_pipeline.files import write_document
from tests.holders.rules.days import alarms, day, verified
from tests.support.rows import kinds
from tests.support.syncing import sync


@pytest.mark.parametrize(("mode", "job"), [("daily", "gr-site"), ("weekly", "archive"), ("backfill", None)])
def test_bytes_that_are_nowhere_fail_the_run_once_and_are_due_again(me, mode, job):
    gr, _ = me.publish(2)
    me.run("daily", "gr-site")
    lost = me.record(gr).download.sha256
    shutil.rmtree(me.workspace.lfs)
    me.box.portal.set_file(gr, None)
    me.wait(days=4)
    result = me.run(mode, job)
    pdf = me.record(gr).download
    assert (result.exit_code, "bytes_lost" in kinds(result)) == (1, True)
    assert (pdf.ok, pdf.sha256, pdf.lost_sha256, me.record(gr).lfs_path) == (False, None, (lost,), None)
    assert (me.type("validate").code, result.counters.get("archive_already_held", 0)) == (0, 0)
    me.box.portal.set_file(gr, gr.content)
    assert [day(me, "weekly").exit_code for _ in range(2)] == [0, 0]
    assert (verified(me), me.record(gr).download.lost_sha256) == ([3, 3], ())


def test_bytes_are_not_given_up_on_a_machine_that_cannot_ask_their_holder(me):
    (gr,) = me.publish(1)
    me.run("daily", "gr-site"), sync(me), me.run("daily", "gr-site")
    shutil.rmtree(me.workspace.lfs)
    me.box.portal.set_file(gr, None)
    me.unset("GR_HF_REPO")
    me.wait(days=4)
    assert (kinds(me.run("weekly", "archive")), me.record(gr).download.ok) == (["holder_not_set"], True)


@pytest.mark.parametrize("names_its_dataset", [True, False])
def test_the_copies_are_due_again_when_the_dataset_is_another(me, names_its_dataset):
    documents = me.publish(2)
    day(me), day(me)
    assert verified(me) == [3, 3]
    earlier = "someone/earlier" if names_its_dataset else None
    write_document(me.workspace.crawl_state, me.state.model_copy(update={"dataset": earlier}))
    for record in me.records.values():
        me.box.hub.lose(record.lfs_path)
    if names_its_dataset:
        assert (Status(me.context()).run().counters["verified_3"], alarms(me)) == (0, ["other_dataset"])
    assert "all due again" in day(me, "backfill").warnings[0]
    assert {gr.content for gr in documents} <= {*me.box.hub.files.values()}
    assert (verified(me), alarms(me)) == ([3, 3], [])


def test_a_mistyped_dataset_makes_no_proof_lapse(me):
    me.publish(2)
    day(me), day(me)
    me.env["GR_HF_REPO"] += "x"
    assert "was not found" in me.daily().warnings[0]
    assert verified(me) == [3, 3]


def test_no_hash_is_given_up_while_the_portal_denies_every_pdf(me):
    me.publish(3)
    me.run("daily", "gr-site")
    shutil.rmtree(me.workspace.lfs)
    me.box.portal.fail("pdf", 404, times=None)
    assert kinds(me.run("daily", "gr-site")) == ["no_proof"] * 3
    assert all(record.download.sha256 for record in me.records.values())
