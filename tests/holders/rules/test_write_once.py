"""No document at a holder is ever replaced."""

from gr_pipeline.ledger.paths import beside
from tests.holders.rules.days import day, verified
from tests.pdfs.keeping import canonical, put_on_hub
from tests.stand_ins import made_up_pdf
from tests.support.syncing import sync

OTHER = made_up_pdf("other bytes")


def test_a_pdf_whose_row_never_reached_main_is_kept_beside_the_corrected_one(me):
    (gr,) = me.publish(1)
    me.run("daily", "gr-site")
    sync(me, ledger=False)
    for path in (*me.workspace.ledger.iterdir(), me.workspace.crawl_state):
        path.unlink()
    me.box.portal.replace_file(gr, OTHER)
    day(me), day(me)
    pdf, files = me.record(gr).download, me.box.hub.files
    assert pdf.hub_path == beside(canonical(gr), pdf.sha256)
    assert (files[canonical(gr)], files[pdf.hub_path], verified(me)) == (gr.content, OTHER, [3])


def test_another_writers_commit_between_the_lookup_and_ours_means_looking_again(me):
    (gr,) = me.publish(1)
    me.run("daily", "gr-site")
    put_on_hub(me, {})
    hub = me.box.hub
    hub.on("preupload", lambda _: canonical(gr) in hub.files or hub.seed({canonical(gr): OTHER}))
    result = sync(me, ledger=False)
    ours = beside(canonical(gr), me.record(gr).download.sha256)
    assert (result.status, hub.files[canonical(gr)], hub.files[ours]) == ("ok", OTHER, gr.content)


def test_an_items_other_bytes_are_kept_and_reported(me):
    (gr,) = me.publish(1)
    item = me.box.archive.add_item(f"in.gov.maharashtra.gr.{gr.code}", {f"{gr.code}.pdf": OTHER})
    (warning,) = me.daily().warnings
    (ours,) = me.record(gr).archive.files
    assert item.files == {f"{gr.code}.pdf": OTHER, ours.name: gr.content}
    assert "may be an earlier version" in warning
