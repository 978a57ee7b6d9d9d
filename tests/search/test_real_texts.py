"""Searches that failed readers, on a part of the recorded rows and texts."""

import tarfile

import pytest

from benchmarks import corpus
from gr_pipeline.reading.search import Search
from gr_pipeline.text.import_texts import ImportTexts
from tests.reading.catalogue.conftest import context_for
from tests.support.real_data import real

pytestmark = pytest.mark.slow
WITH_TEXT = {"30": "2024", "05": "2023", "01": "2025"}  # dropdown values, and the first year with texts
FOUNDING = "202406281814018230"


@pytest.fixture(scope="module")
def documents():
    real("rows.jsonl.gz")
    return [
        it
        for it in corpus.documents(200_000)
        if str(it.date.year) >= WITH_TEXT.get(it.department, "9") or str(it.date).startswith("2017-01")
    ]


@pytest.fixture(scope="module")
def search(documents, tmp_path_factory):
    folder, codes = tmp_path_factory.mktemp("real"), {it.code[:18] for it in documents}
    corpus.write_ledger(folder / "archive/import/grinfo", documents)
    with tarfile.open(real("texts/mahGRs.tar.xz"), "r|xz") as archive:
        for member in archive:
            if member.name.rpartition("/")[2][:18] in codes:
                archive.extract(member, folder, filter="data")
    context = context_for(folder / "archive")
    ImportTexts(context).run(folder / "mahGRs")

    def search(words, limit=20):
        rows = Search(context).run(words, limit=limit).tables["records"]
        return [row["unique_code"] for row in rows if not row["lacks"]]

    return search


def titled(documents, *parts):
    codes = {it.code[:18] for it in documents if any(part in it.title.lower() for part in parts)}
    assert codes
    return codes


@pytest.mark.parametrize("typed", ["9 January 2017", "९ जानेवारी २०१७", "09/01/2017"])
def test_a_day_gives_its_grs(search, documents, typed):
    assert len(search(typed, None)) == sum(str(it.date) == "2017-01-09" for it in documents) > 30


@pytest.mark.parametrize("typed", ["ladki bahin", "ladki bahin yojana", "ladki bahin gr", "लाडकी बहीण"])
def test_a_scheme_gives_its_founding_gr_and_its_fund_releases(search, documents, typed):
    assert FOUNDING in search(typed)
    assert titled(documents, "beloved sister", "dear sister") - set(search(typed, None)) == set()


@pytest.mark.parametrize("typed", ["old pension scheme", "juni pension yojana"])
def test_the_old_pension_scheme(search, typed):
    assert "202402021829458605" in search(typed)


@pytest.mark.parametrize("typed", ["pik vima", "crop insurance"])
def test_crop_insurance_is_found_under_its_hindi_name(search, documents, typed):
    assert titled(documents, "fasal bima") - set(search(typed, None)) == set()


def test_a_budget_head_is_found_however_the_texts_space_it(search):
    assert len(search("2235D631")) >= 9


def test_a_whole_reference(search):
    line = "महिला व बाल विकास विभाग, शा.नि.क्र. मबावि-2024/प्र.क्र.96/का-2, दि. 28.06.2024"
    assert search(line) == [FOUNDING]
