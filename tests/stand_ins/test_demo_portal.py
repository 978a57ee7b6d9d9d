"""The demo's own portal, which the real client must be able to page through."""

from gr_pipeline.context import Context
from gr_pipeline.sandbox.box import Sandbox
from gr_pipeline.sandbox.documents import made_up_documents
from gr_pipeline.settings import Settings
from gr_pipeline.sources.maharashtra.departments import from_dropdown


def test_the_real_client_reads_a_department_page_by_page(tmp_path):
    documents = made_up_documents(50, ("05", "21"))
    with Sandbox() as box:
        box.portal.publish(*documents)
        source = Context(Settings.from_env(box.environment(), root=tmp_path)).source
        listing = source.listing(from_dropdown("21", box.portal.departments["21"]))
        pages = {number: listing.page(number).rows for number in (2, 3, 1)}
    assert [row.code for row in pages[1] + pages[2] + pages[3]] == [each.code for each in documents[1::2]]
