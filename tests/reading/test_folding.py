"""The one rule for folding words. The catalogue's script is checked against the same vectors."""

import json
from pathlib import Path

import pytest

from gr_pipeline.values import plain_words

VECTORS = json.loads(Path(__file__).with_name("folding.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("vector", VECTORS, ids=range(len(VECTORS)))
def test_words_are_folded_as_the_vectors_say(vector):
    assert plain_words(vector["text"]) == vector["words"]
