"""What follows an audit: its repairs end the alarm, and a wrong clock does not put a GR last for good."""

from gr_pipeline.pdfs.audit import Audit, Checks
from gr_pipeline.reading.status import Status
from tests.pdfs.keeping import archived, canonical, confirm_on_hub
from tests.support.syncing import sync


def test_the_next_daily_confirms_an_older_pdf_that_was_put_back_on_the_hub(me):
    (gr,) = archived(me, 1)
    confirm_on_hub(me)
    me.wait(days=20)
    me.box.hub.lose(canonical(gr))
    assert Audit(me.context()).run(remote=True, repair=True).counters["mended"] == 1
    sync(me)
    me.publish(1, seed=1)
    me.daily()
    assert Status(me.context()).run(check=True).errors == []


def test_a_gr_that_was_verified_in_the_future_is_audited_first(me, monkeypatch):
    archived(me, 1)
    confirm_on_hub(me), me.weekly()
    me.wait(days=400)
    (misdated,) = me.publish(1, seed=1)
    me.daily(), confirm_on_hub(me), me.weekly()
    me.wait(days=-390)
    order = []
    monkeypatch.setattr(Checks, "local", lambda _, rows: order.extend(row.unique_code for row in rows))
    Audit(me.context()).run(remote=True)
    assert (order[0], len(order)) == (misdated.code, 2)
