"""Extraction keeps its quality on real GRs. The held-out third is left out, so that nobody tunes on it."""

import json

import pytest

from benchmarks.extraction import score
from benchmarks.extraction_samples import pdf_samples
from benchmarks.glyph_tables import TABLES, derive
from gr_pipeline.sources.maharashtra.first_page import read_facts
from gr_pipeline.text import PdfWorker
from gr_pipeline.text.document import extract
from tests.support.real_data import real


@pytest.fixture
def training():
    return [sample for sample in pdf_samples(real("pdfs")) if not sample.held_out]


def test_one_pdf_of_each_font_agrees_with_its_reference(training):
    for sample in {sample.font: sample for sample in training}.values():
        result = score(sample)
        assert result.shared_words >= 0.94 * result.reference_words, sample
        assert result.subject_agrees, sample


def test_a_worker_gives_the_same_result_as_this_process(training):
    path = training[0].path
    with PdfWorker() as worker:
        result = worker.read(path)
    assert result == extract(path.read_bytes())
    assert path.stem in read_facts(result.texts).codes
    assert result.signatures[-1].covers_whole_file


@pytest.mark.slow
def test_the_glyph_tables_are_what_the_training_part_gives(training):
    assert derive([sample.path for sample in training]) == json.loads(TABLES.read_bytes())
