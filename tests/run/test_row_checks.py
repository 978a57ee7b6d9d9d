"""A row is checked on writing as on reading."""

import pytest

from gr_pipeline.ledger.reader import Ledger
from gr_pipeline.ledger.writer import LedgerWriter
from tests.support.rows import new_row


@pytest.mark.parametrize(
    ("changes", "named"),
    [({"status": "sucess"}, "sucess"), ({"on_hubb": 1}, "on_hubb"), ({"size": "big"}, "big")],
)
def test_a_wrong_value_or_field_is_refused(changes, named):
    with pytest.raises(ValueError, match=named):
        new_row().download.with_changes(**changes)


@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
@pytest.mark.parametrize("way", ["put", "update"])
def test_an_invalid_row_never_reaches_the_file(tmp_path, way):
    row, writer = new_row(), LedgerWriter(Ledger(tmp_path))
    writer.put(row)
    writer.save()
    before = (tmp_path / "2026.jsonl").read_bytes()
    invalid = row.model_copy(update={"download": row.download.model_copy(update={"status": "sucess"})})

    with pytest.raises(ValueError, match="sucess"):
        writer.put(invalid) if way == "put" else writer.update(row.unique_code, lambda _: invalid)
    writer.save()

    assert (tmp_path / "2026.jsonl").read_bytes() == before
    assert writer.get(row.unique_code) == row
