"""For a while the portal's links name another host, with the same paths. Then they are put back."""

from datetime import UTC, datetime

import pytest

from gr_pipeline.ledger.setbacks import setbacks
from tests.stand_ins import made_up_pdf
from tests.support.rows import item_of, row_of


@pytest.fixture(autouse=True)
def _the_day_of_the_grs(me):
    me.clock.ahead = datetime(2026, 3, 2, 12, tzinfo=UTC) - me.clock.now()


def on_another_host(page):
    return page.replace('href="../Site/', 'href="https://elsewhere.invalid/Site/')


def with_wrong_links(me, run):
    me.box.portal.rewrite = on_another_host
    run()
    me.box.portal.rewrite = None


def assert_archived(me, documents):
    for gr in documents:
        item, url = item_of(me, gr), me.box.portal.url_of(gr)
        assert (me.record(gr).item_has_document, item.metadata["url"]) == (True, url)
        assert len(me.box.wayback.captures_of(url)) == 1
    assert me.changes == []


def test_the_next_daily_reads_back_to_them_behind_known_grs(me):
    me.publish(10, per_day=10)
    me.run("daily", "gr-site", limit=0)
    documents = me.publish(3, per_day=3, seed=1)  # on page 2, since a date's newest rows come last
    with_wrong_links(me, lambda: me.daily(limit=0))
    me.wait(days=1)
    assert me.daily().counters["crawl_readdressed"] == 3
    assert_archived(me, documents)
    assert me.daily(limit=0).counters["crawl_pages"] == 1


def test_the_next_daily_archives_those_that_failed(me):
    documents = me.publish(2)
    with_wrong_links(me, me.daily)
    assert {row.download.error_code for row in me.records.values()} == {"foreign_host"}
    me.wait(days=1)
    assert me.daily().errors == []
    assert_archived(me, documents)


@pytest.mark.parametrize("mode", ["daily", "monthly"])
def test_they_are_archived_also_after_weeks_of_failures(me, mode):
    documents = me.publish(1)
    with_wrong_links(me, me.daily)
    for _ in range(4):
        me.wait(weeks=1)
        me.weekly()
    me.run(mode)
    me.weekly()
    for gr in documents:
        assert me.record(gr).item_has_document
        assert me.record(gr).wayback.url.endswith(me.box.portal.url_of(gr))
    assert me.changes == []


def test_a_wrong_address_of_a_later_version_is_retracted(me):
    (gr,) = me.publish(1)
    me.daily()
    later = me.box.portal.reupload(gr, made_up_pdf("Corrected"))
    with_wrong_links(me, me.daily)
    before = me.record(gr)
    assert me.daily().errors == []
    row = me.record(gr)
    assert (row.urls[1:], len(row.archive.files)) == ([me.box.portal.url_of(later)], 2)
    assert list(setbacks(before, row, me.clock.now())) == []


def test_a_right_address_is_not_given_up_for_another_host(me):
    me.put(*map(row_of, me.publish(2)))
    with_wrong_links(me, me.monthly)
    me.monthly(restart=True)
    assert [row.revisions for row in me.records.values()] == [(), ()]
