"""A recent GR that changes on the portal reaches three verified copies without waiting for weekly."""

import pytest

from gr_pipeline.ledger.versions import versions_of
from tests.stand_ins import made_up_pdf, replies

CORRECTED = made_up_pdf("corrected", 90_000)
CHANGES = {
    "moved": lambda portal, gr: portal.reupload(gr, gr.content),
    "re-uploaded": lambda portal, gr: portal.reupload(gr, CORRECTED),
    "replaced in place": lambda portal, gr: portal.replace_file(gr, CORRECTED),
}


def next_daily(me):
    me.wait(days=1)
    return me.daily()


@pytest.mark.parametrize("how", CHANGES)
def test_daily_finishes_a_gr_that_changed_while_wayback_was_down(me, how):
    (gr,) = me.publish(1)
    me.box.wayback.fail("save", replies.SPN_UNREACHABLE, times=None)
    me.daily()
    me.box.clear_faults()
    CHANGES[how](me.box.portal, gr)
    next_daily(me)
    next_daily(me)
    assert set(versions_of(me.record(gr))[-1].verified) >= {"archive.org", "wayback"}
    assert [change.kind for change in me.changes] == ["reuploaded"]


@pytest.mark.parametrize("how", CHANGES)
def test_daily_fetches_an_older_grs_change_too(me, how):
    (gr,) = me.publish(1)
    me.unset("GR_HF_REPO")
    me.daily()
    me.wait(days=14)
    CHANGES[how](me.box.portal, gr)
    next_daily(me)
    assert len(me.record(gr).versions) == (1 if how == "moved" else 2)
    assert me.record(gr).revisions[0].download.ok


def test_daily_tries_a_new_address_of_a_gr_that_gave_404(me):
    (gr,) = me.publish(1)
    me.box.portal.set_file(gr, None)
    me.daily()
    me.box.portal.reupload(gr, CORRECTED)
    next_daily(me)
    assert me.record(gr).item_has_document


def test_daily_does_not_ask_again_at_a_new_address_that_gave_404(me):
    gr, _ = me.publish(2)
    me.daily()
    me.box.portal.set_file(me.box.portal.reupload(gr, CORRECTED), None)
    assert [next_daily(me).counters["download_failed"] for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("how", ["re-uploaded", "replaced in place"])
def test_a_notice_at_every_address_is_not_taken_for_the_only_change_of_a_run(me, how):
    gr, _ = me.publish(2)
    me.daily()
    CHANGES[how](me.box.portal, gr)
    me.box.portal.file_everywhere = made_up_pdf("Closed for maintenance", 9000)
    next_daily(me)
    me.weekly()
    assert len(versions_of(me.record(gr))) == 1
