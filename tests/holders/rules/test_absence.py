"""Absence needs a witness."""

from datetime import timedelta

import pytest

from gr_pipeline.legacy.adopt import Adopt
from tests.holders.rules.days import day, inherit
from tests.sources.sites import keeping
from tests.stand_ins import Reply, made_up_pdf
from tests.stand_ins.federal_register import FederalRegisterSite
from tests.support.rows import item_of, kinds

NOTHING = Reply.json({})


def test_nothing_is_uploaded_while_archive_org_shows_no_item_at_all(me):
    documents = me.publish(6)
    for gr in documents:
        me.box.archive.add_item(f"in.gov.maharashtra.gr.{gr.code}", {f"{gr.code}.pdf": made_up_pdf(gr.code)})
    me.box.archive.fail("metadata", NOTHING, times=None)
    assert (day(me).status, me.box.archive.uploads) == ("partial", [])
    me.box.clear_faults()
    day(me)
    for gr in documents:
        assert list(item_of(me, gr).files.values()) == [made_up_pdf(gr.code), gr.content]


def test_an_item_that_is_listed_without_its_file_is_not_written_over(me):
    (gr,) = me.publish(1)
    item = me.box.archive.add_item(f"in.gov.maharashtra.gr.{gr.code}", {f"{gr.code}.pdf": b"%PDF first"})
    me.box.archive.fail("metadata", Reply.json({"metadata": item.metadata, "files": []}), times=None)
    assert (kinds(day(me)), me.box.archive.uploads) == (["short_listing"], [])


@pytest.mark.parametrize("count", [1, 8])
def test_adopt_reports_no_item_missing_while_archive_org_shows_none(me, count):
    inherit(me, count)
    me.box.archive.fail("metadata", NOTHING, times=None)
    me.box.archive.fail("scrape", Reply.json({"items": [], "total": 0}), times=None)
    result = Adopt(me.context()).run()
    assert (result.status, kinds(result)) == ("partial", ["all_copies_missing"])


def test_no_item_is_made_on_an_empty_search_while_the_collection_does_not_show(me):
    archive, today = me.box.archive, me.clock.today()
    archive.add_item("org.example.made-up.old", {"scan.pdf": made_up_pdf("old")}, {"collection": "made-up"})
    archive.fail("scrape", Reply.json({"items": [], "count": 0, "total": 0}), times=None)
    archive.fail("metadata", NOTHING, times=None, when=lambda _: archive.count("scrape") > 0)
    with FederalRegisterSite() as site:
        keeping(me, site, "archive.org", more=f"since = {today - timedelta(days=5)}")
        site.publish(1, today)
        assert (kinds(me.daily()), archive.uploads) == (["all_copies_missing"], [])
        me.box.clear_faults()
        assert (kinds(me.daily()), archive.uploads) == (["items_to_adopt"], [])
