"""Reading that was left undone, or whose result is lost, is done again without being asked."""

import gzip
import shutil
import threading
from dataclasses import replace

import pytest

from gr_pipeline import Reader
from gr_pipeline.ledger.facts import FactsStore
from gr_pipeline.stages.extract import Extract
from gr_pipeline.text import Method, PageText, PdfWorker
from gr_pipeline.text.ocr import ocr_languages
from tests.support.syncing import sync
from tests.text.synthetic import in_eight_bits


def give(me, *pdfs):
    """GRs with these PDFs, downloaded and unread. From now on, runs read PDFs."""
    documents = me.publish(len(pdfs))
    for document, pdf in zip(documents, pdfs, strict=True):
        if pdf:
            me.box.portal.withdraw(document)
            me.box.portal.publish(replace(document, pdf=pdf))
    me.run("daily", "gr-site")
    me.unset("GR_NO_EXTRACT")
    return documents


def facts(me):
    return list(FactsStore(me.workspace.facts))


def start_afresh(me):
    """As a job on GitHub Actions does."""
    shutil.rmtree(me.root / "LFS")


@pytest.fixture
def ocr(monkeypatch, no_worker_process):
    """Stands in for Tesseract, with one core. It lists the numbers of the pages that it was given."""
    numbers = []

    def read_by_ocr(_worker, _path, _extraction, number):
        numbers.append(number)
        return PageText(Method.OCR, f"Turn {len(numbers)}")

    monkeypatch.setattr(PdfWorker, "read_by_ocr", read_by_ocr)
    monkeypatch.setattr("gr_pipeline.text.due.ocr_languages", lambda: ("mar",))
    monkeypatch.setattr("gr_pipeline.text.worker.core_count", lambda: 1)
    return numbers


def test_first_pages_come_first_and_each_pdf_is_stored_once(me, ocr):
    give(me, in_eight_bits("one", "two", "three"), in_eight_bits("uno", "dos"))
    result = Extract(me.context()).run()
    assert (ocr, result.counters["ocr_pages"]) == ([1, 1, 2, 2, 3], 5)
    (path,) = me.root.glob("LFS/text/*/*")
    assert len(gzip.decompress(path.read_bytes()).splitlines()) == 2
    assert Extract(me.context()).run().counters["due"] == 0


def test_pages_that_lacked_time_are_read_by_backfill_on_another_machine_and_no_page_twice(
    me, ocr, monkeypatch
):
    (document,) = give(me, in_eight_bits("one", "two", "three"))
    context, read_by_ocr = me.context(), PdfWorker.read_by_ocr

    def use_up_the_time(*arguments):
        context.stop.deadline = context.stop.deadline - 5 * 3600
        return read_by_ocr(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(PdfWorker, "read_by_ocr", use_up_the_time)
        result = Extract(context).run()
    assert (result.status, result.counters["ocr_left"], facts(me)[0].ocr_due) == ("ok", 2, (2, 3))
    sync(me)
    start_afresh(me)
    assert me.run("backfill").counters["fetch_ocr_pages"] == 2
    assert Reader(me.context()).text(me.record(document)) == ["Turn 1", "Turn 2", "Turn 3"]
    assert list(me.root.rglob("*.pdf")) == []


@pytest.mark.skipif("eng" not in ocr_languages(), reason="Tesseract is not installed")
def test_a_page_that_lacked_tesseract_is_due_only_once_it_is_there(me, monkeypatch, tmp_path):
    (document,) = give(me, in_eight_bits("public library"))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        assert "make tesseract" in Extract(me.context()).run().warnings[0]
        assert (facts(me)[0].read, Extract(me.context()).run().counters["due"]) == (("unreadable",), 0)
    me.run("daily", "gr-site")
    assert Reader(me.context()).text(me.record(document)) == ["public library"]
    assert "Read by OCR" in me.type("show", document.code, "--text").out


def test_what_ocr_gave_an_older_extractor_stays_while_tesseract_is_absent(me, ocr, monkeypatch):
    (document,) = give(me, in_eight_bits("one"))
    Extract(me.context()).run()
    FactsStore(me.workspace.facts).put(
        me.record(document).partition, [facts(me)[0].model_copy(update={"extractor": 2})]
    )
    monkeypatch.setattr("gr_pipeline.text.due.ocr_languages", tuple)
    assert Extract(me.context()).run().counters["read"] == 1
    assert (Reader(me.context()).text(me.record(document)), facts(me)[0].ocr_due) == (["Turn 1"], (1,))


@pytest.mark.parametrize("cause", ["never read", "older extractor", "lost text"])
def test_backfill_fetches_from_the_dataset_what_is_due(me, no_worker_process, cause):
    (document,) = give(me, None)
    sync(me)
    if cause != "never read":
        Extract(me.context()).run()
    if cause == "older extractor":
        older = facts(me)[0].model_copy(update={"extractor": 2})
        FactsStore(me.workspace.facts).put(me.record(document).partition, [older])
        sync(me)
    start_afresh(me)
    downloads = me.box.portal.count("pdf")
    assert "fetch_read" not in me.run("backfill", limit=0).counters
    result = me.run("backfill")
    assert (result.counters["fetch_read"], me.box.portal.count("pdf")) == (1, downloads)
    assert [error.kind for error in result.errors] == ["text_lost"] * (cause == "lost text")
    assert document.code in Reader(me.context()).text(me.record(document))[0]
    result = me.run("backfill")
    assert (result.status, "fetch_read" in result.counters) == ("ok", False)


def test_a_text_file_is_lost_only_on_the_word_of_a_dataset_that_answers(me, no_worker_process):
    give(me, None)
    Extract(me.context()).run()
    sync(me)
    shutil.rmtree(me.root / "LFS/text")
    result = Extract(me.context()).run()
    assert (result.counters["due"], result.warnings) == (0, [])
    me.env["GR_HF_REPO"] += "-mistyped"
    result = Extract(me.context()).run()
    assert (result.status, result.counters["due"], "did not say" in result.warnings[0]) == ("ok", 0, True)
    me.unset("GR_HF_REPO")
    result = Extract(me.context()).run()
    assert (result.status, result.counters["read"], "are gone" in result.warnings[0]) == ("ok", 1, True)


def test_every_core_reads(me, ocr, monkeypatch):
    give(me, in_eight_bits("one", "two"), in_eight_bits("uno", "dos"))
    together = threading.Barrier(2, timeout=120)

    def read_by_ocr(*_):
        together.wait()
        return PageText(Method.OCR, "Together")

    monkeypatch.setattr("gr_pipeline.text.worker.core_count", lambda: 2)
    monkeypatch.setattr(PdfWorker, "read_by_ocr", read_by_ocr)
    assert Extract(me.context()).run().counters["ocr_pages"] == 4
