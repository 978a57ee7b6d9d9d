"""The public option classes can be stored and passed around like any dataclass."""

import json
import pickle
from dataclasses import asdict, replace

import pytest

from gr_pipeline import GRError, RunOptions, Selection
from gr_pipeline.ledger.source import conventions_of


@pytest.mark.parametrize("kind", [RunOptions, Selection])
def test_options_survive_json_and_pickle(kind):
    options = kind(departments=("mahfin",))
    assert json.loads(json.dumps(asdict(options)))["departments"] == ["mahfin"]
    assert kind(**asdict(options)) == pickle.loads(pickle.dumps(options)) == options


@pytest.mark.parametrize("kind", [RunOptions, Selection])
def test_departments_stay_as_typed_until_a_source_reads_them(kind):
    options = kind(departments=("RULE",))
    assert replace(options, codes=("a",)).departments == ("RULE",)
    read = options.read_by(conventions_of("federal-register"))
    assert getattr(read, "selection", read).departments == ("rule",)
    with pytest.raises(GRError, match="No department is called"):
        options.read_by(conventions_of())
