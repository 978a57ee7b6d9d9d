"""Every list of the holders has them all."""

from importlib.resources import files

import pytest

from gr_pipeline.holders import fetcher
from gr_pipeline.holders.registry import BACKFILL_COPY_STAGES, COPY_STAGES, HOLDER_KINDS
from gr_pipeline.ledger.holders import ENTRY_OF, HOLDERS
from gr_pipeline.ledger.record import STAGES, Download
from gr_pipeline.settings import Settings


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_holder_is_asked_fetched_from_and_explained(holder):
    (kind,) = (it for it in HOLDER_KINDS if it.name == holder)
    assert {f"{kind.label}_missing", f"{kind.label}_mismatch"} <= kind.explanations.keys()
    for places in (fetcher._FOR_RECORDED_BYTES, fetcher._FOR_A_NEW_GR, fetcher._FOR_AN_INHERITED_GR):
        assert holder in places


@pytest.mark.parametrize("holder", HOLDERS)
def test_its_entry_names_fields_and_stages_that_exist(holder):
    entry = ENTRY_OF[holder]
    assert hasattr(Settings(), entry.setting)
    assert {entry.proof, *entry.other_fields} <= Download.model_fields.keys()
    for stages in (COPY_STAGES, BACKFILL_COPY_STAGES):
        assert entry.stage == next((it.name for it in stages if it.holder == holder), None)
    assert entry.stage in (None, *STAGES)


def test_the_status_page_can_show_a_copy_at_every_holder():
    assets = files("gr_pipeline.reading.catalogue") / "assets"
    assert f"verified{len(HOLDERS)}:" in (assets / "en.js").read_text(encoding="utf-8")
    assert f".level{len(HOLDERS)} " in (assets / "style.css").read_text(encoding="utf-8")
