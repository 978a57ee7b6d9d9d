"""The public option classes can be stored and passed around like any dataclass."""

import json
import pickle
from dataclasses import asdict, replace

import pytest

from gr_pipeline import RunOptions, Selection
from gr_pipeline.domain.conventions import conventions_of


@pytest.mark.parametrize("kind", [RunOptions, Selection])
def test_options_survive_json_and_pickle(kind):
    options = kind(departments=("mahfin",))
    assert json.loads(json.dumps(asdict(options)))["departments"] == ["mahfin"]
    assert kind(**asdict(options)) == pickle.loads(pickle.dumps(options)) == options


@pytest.mark.parametrize("kind", [RunOptions, Selection])
def test_a_changed_copy_still_reads_departments_as_its_source_does(kind):
    options = kind(departments=("rule",), rules=conventions_of("federal-register"))
    assert replace(options, departments=("notice",)).departments == ("notice",)
