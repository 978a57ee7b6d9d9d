"""No PDF can hang, exhaust or crash the worker's caller, or spoil the next PDF."""

import os
import signal
import sys
import threading
from pathlib import Path

import pytest

from gr_pipeline.text import EXTRACTOR_VERSION, Method, PdfWorker
from tests.text.synthetic import english, marathi, pdf

GOOD = pdf(marathi("i na nna reph ya"))
# Each form draws the next ten times, so the last is drawn a million million times.
ENDLESS = pdf("/X0 Do", forms=[*(f"/X{number} Do " * 10 for number in range(1, 13)), ""])


def saved(data):
    path = Path("निर्णय\n1.pdf")
    path.write_bytes(data)
    return path


def test_one_process_serves_good_and_broken_pdfs_and_ends_with_the_worker():
    with PdfWorker() as worker:
        assert worker.read(saved(GOOD)).texts == ["निर्णय"]
        process = worker._process
        for broken in (b"", b"<html>Not found</html>", GOOD[:100], pdf()):
            assert worker.read(saved(broken)).error.startswith("broken: ")
        assert worker.read(Path("absent.pdf")).error.startswith("unavailable: ")
        assert worker.read(saved(GOOD)).row_fields() == {
            "extractor": EXTRACTOR_VERSION,
            "machine_extracted": True,
            "pages": 1,
            "read": ["glyphs"],
            "ocr_due": [],
            "signatures": [],
            "error": None,
        }
        assert worker._process is process
    assert process.poll() is not None


def test_an_endless_pdf_is_stopped_in_time():
    with PdfWorker(seconds=0.2) as worker:
        assert worker.read(saved(ENDLESS)).error == "timeout: it takes more than 0.2 seconds"
        worker._seconds = 180
        assert worker.read(saved(GOOD)).texts == ["निर्णय"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_a_pdf_that_unpacks_beyond_the_memory_cap_is_stopped():
    with PdfWorker(memory_mb=160) as worker:
        greedy = pdf(" " * 70_000_000, compress=True)
        assert worker.read(saved(greedy)).error == "memory: it needs more than 160 MB"
        assert worker.read(saved(GOOD)).texts == ["निर्णय"]


def test_a_killed_process_is_reported_and_replaced():
    with PdfWorker() as worker:
        worker.read(saved(GOOD))
        threading.Timer(0.3, os.kill, (worker._process.pid, signal.SIGKILL)).start()
        assert worker.read(saved(ENDLESS)).error.startswith("crashed: ")
        assert worker.read(saved(GOOD)).texts == ["निर्णय"]


def test_a_worker_that_cannot_start_gives_a_reason(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/absent/python")
    assert PdfWorker().read(saved(GOOD)).error.startswith("unavailable: the worker did not start")


def test_without_tesseract_an_unreadable_first_page_stays_due(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with PdfWorker() as worker:
        result = worker.read(saved(pdf(english("egkjk fnukad", font="Old"), english("Two"))))
    assert [page.method for page in result.pages] == [Method.UNREADABLE, Method.LAYER]
    assert result.ocr_due == [1]
