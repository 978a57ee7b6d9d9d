import pytest

from gr_pipeline.text import PdfWorker
from gr_pipeline.text.document import extract


@pytest.fixture
def no_worker_process(monkeypatch):
    """Workers read in this process and without OCR, since starting another costs more than most tests."""
    monkeypatch.setattr(PdfWorker, "read", lambda _worker, path: extract(path.read_bytes(), ocr_seconds=0))
