"""Wayback captures a PDF's address once a day, so a run asks for it once."""

import pytest

from gr_pipeline.services.spn_replies import AlreadyCaptured
from tests.support.rows import row_of


def test_two_grs_with_one_address_share_one_capture(me):
    (gr,) = me.publish(1)
    row = row_of(gr)
    me.put(row, row.with_changes(unique_code="202603020000000105"))
    me.box.wayback.cdx_lag = True
    me.run("weekly", "gr-site")
    me.run("weekly", "wayback")
    assert [record.wayback.ok for record in me.records.values()] == [True, True]
    assert (me.box.wayback.count("save"), me.box.wayback.limits_broken) == (1, {})


def test_a_second_new_capture_waits_for_another_day(me):
    (gr,) = me.publish(1)
    wayback, url = me.context().captures, me.box.portal.url_of(gr)
    wayback.capture(url)
    with pytest.raises(AlreadyCaptured):
        wayback.capture(url, fresh=True)
    assert me.box.wayback.count("save") == 1
