"""Each version of a GR has its own capture, and the loss of one leaves the others alone."""

import pytest

from gr_pipeline.ledger.versions import versions_of
from gr_pipeline.pdfs.audit import Audit
from tests.stand_ins import made_up_pdf
from tests.support.rows import item_of


@pytest.mark.parametrize("change", ["reupload", "replace_file"])
def test_the_second_version_keeps_its_capture_when_that_of_the_first_is_lost(me, change):
    me.unset("GR_HF_REPO")
    me.box.now = me.clock.now
    (gr,) = me.publish(1)
    me.daily()
    getattr(me.box.portal, change)(gr, made_up_pdf("corrected", 90_000))
    for _ in range(2):
        me.wait(days=1)
        me.daily()
    link = versions_of(me.record(gr))[1].capture.url
    me.box.wayback.delete_capture(me.box.wayback.captures[0])
    Audit(me.context()).run(remote=True, repair=True)
    first, second = versions_of(me.record(gr))
    assert (first.capture.ok, second.capture.url, "wayback" in second.verified) == (False, link, True)
    me.weekly()
    assert (len(me.box.wayback.captures), item_of(me, gr).metadata["wayback_url"]) == (1, link)
