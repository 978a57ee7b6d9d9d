"""A runner has the ledger and no PDFs."""

import shutil

import pytest

from gr_pipeline.ledger.paths import beside
from tests.stand_ins import made_up_pdf
from tests.support.rows import item_of
from tests.support.syncing import sync


@pytest.fixture
def document(me):
    (document,) = me.publish(1)
    me.run("daily", "gr-site")
    return document


def change_runner(me):
    shutil.rmtree(me.workspace.lfs)
    me.box.portal.requests.clear()


def archived(me, document):
    me.run("daily", "wayback")
    assert me.run("daily", "archive").status == "ok"
    return item_of(me, document).files[f"{document.code}.pdf"]


def test_the_archive_job_gets_its_pdfs_from_the_hub(me, hub, document):
    sync(me)
    change_runner(me)
    assert archived(me, document) == document.content
    assert (me.box.portal.count("pdf"), me.record(document).download.on_hub) == (0, True)


def test_other_bytes_on_the_hub_are_not_archived_and_the_next_sync_puts_ours_beside_them(me, hub, document):
    path = me.record(document).lfs_path
    hub.seed({path: made_up_pdf("another GR")})
    change_runner(me)
    assert (archived(me, document), me.record(document).download.on_hub) == (document.content, None)
    assert "may be an earlier version" in sync(me).warnings[0]
    ours = beside(path, me.record(document).download.sha256)
    assert (hub.files[path], hub.files[ours]) == (made_up_pdf("another GR"), document.content)
    me.weekly()
    assert me.record(document).download.hub_path == ours


@pytest.mark.parametrize(("mode", "days"), [("daily", 1), ("weekly", 60)])
def test_a_pdf_that_never_reached_the_hub_is_stored_by_a_later_run(me, hub, document, mode, days):
    change_runner(me)
    me.wait(days=days)
    assert me.run(mode, "gr-site").counters["download_restored_for_hub"] == 1
    assert not me.record(document).download.on_hub
    sync(me)
    assert hub.files[me.record(document).lfs_path] == document.content
    change_runner(me)
    assert me.run(mode, "gr-site").counters["download_confirmed_on_hub"] == 1
    assert (me.box.portal.count("pdf"), me.record(document).download.on_hub) == (0, True)


def test_a_hub_that_is_down_is_not_taken_for_one_that_lacks_the_pdfs(me, hub, document):
    change_runner(me)
    before = me.ledger_bytes
    hub.fail("paths_info", 503, times=None)
    assert "could not be checked" in me.run("daily", "gr-site").warnings[0]
    assert (me.box.portal.count("pdf"), me.ledger_bytes) == (0, before)
