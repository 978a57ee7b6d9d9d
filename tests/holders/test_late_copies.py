"""A copy that has never been seen is absent only two days after it was sent."""

import pytest

from gr_pipeline.legacy.adopt import Adopt
from gr_pipeline.pdfs.audit import Audit
from tests.pdfs.keeping import archived, canonical, confirm_on_hub
from tests.support.rows import inherited_upload, item_of, kinds


def audit(me):
    return Audit(me.context()).run(remote=True, repair=True)


def hide(me, gr, kind):
    if kind == "item_missing":
        item_of(me, gr).being_created = True
    elif kind == "archive_missing":
        item_of(me, gr).files.clear()
    elif kind == "wayback_missing":
        me.box.wayback.delete_capture(me.box.wayback.captures[0])
    else:
        me.box.hub.lose(canonical(gr))


def found(result):
    return [row["fault"] for row in result.tables.get("mended", ())] + kinds(result)


@pytest.mark.parametrize("kind", ["item_missing", "archive_missing", "wayback_missing"])
def test_the_audit_waits_two_days_for_a_new_copy(me, kind):
    (gr,) = archived(me, 1)
    hide(me, gr, kind)
    pending = "wayback_pending" if kind == "wayback_missing" else "archive_pending"
    for hours in (-1, 1, 47):  # first on a machine whose clock is behind
        me.wait(hours=hours)
        result = audit(me)
        assert (found(result), result.counters[pending], result.counters["hub_unsynced"]) == ([], 1, 1)
    me.wait(hours=2)
    assert found(audit(me)) == [kind]


@pytest.mark.parametrize("kind", ["item_missing", "archive_missing", "wayback_missing", "hub_missing"])
def test_a_copy_that_has_been_seen_is_missed_at_once(me, kind):
    gr, _ = archived(me, 2)
    confirm_on_hub(me)
    assert found(audit(me)) == []
    hide(me, gr, kind)
    assert found(audit(me)) == [kind]


def test_adopt_waits_too(me):
    (gr,) = archived(me, 1)
    hide(me, gr, "item_missing")
    assert kinds(Adopt(me.context()).run()) == []
    me.wait(days=2)
    assert kinds(Adopt(me.context()).run()) == ["item_missing"]


def test_a_link_that_found_no_item_does_not_make_the_audit_wait(me):
    (gr,) = me.publish(1)
    me.put(inherited_upload(me, gr))
    me.box.archive.items.clear()
    assert (kinds(me.weekly()), found(audit(me))) == (["item_missing"], ["item_missing"])


def test_a_link_waits_for_a_new_item_also_after_an_outage(me):
    (gr,) = me.publish(1)
    me.box.wayback.fail("save", 503)
    me.daily()
    hide(me, gr, "item_missing")
    me.box.archive.fail("metadata", 503, times=None)
    me.daily()
    me.box.clear_faults()
    result = me.daily()
    assert (result.errors, result.counters["archive_deferred"]) == ([], 1)
