"""What it costs to import the published texts, and how long it takes until every GR has text."""

import logging
import math
import tarfile
from collections.abc import Callable
from datetime import date
from pathlib import Path

from benchmarks import corpus
from benchmarks.extraction import cpu_seconds
from benchmarks.extraction_samples import pdf_samples
from benchmarks.measure import cost_of
from gr_pipeline.text.document import extract
from gr_pipeline.text.ocr import ocr_languages

DATA = corpus.RECORDED.parent
_UNICODE_SINCE = date(2013, 4, 1)  # older GRs are taken to need OCR on every page
_OLD_KINDS = ("housing-charter.pdf", "legacylipi-input.pdf", "gazette-2019.pdf")  # scans and 8-bit fonts
_RUN_SECONDS, _CORES = 5 * 3600, 4  # a day's backfill on a GitHub runner
_SECONDS_TO_FETCH = 0.3  # the pause between two requests to the Hub


def measure(folder: Path, rows: int, report: Callable[..., None]) -> None:
    if not (DATA / "texts").exists():
        report("Texts", "not measured: the published texts are absent")
        return
    documents = corpus.documents(rows)
    corpus.write_ledger(folder / "archive/import/grinfo", documents)
    with tarfile.open(DATA / "texts/mahGRs.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    command = ["import-texts", "--source", str(folder / "mahGRs"), "--json"]
    cost = cost_of(command, {"GR_ROOT": str(folder / "archive")})
    imported, with_subject = cost.counters["imported"], cost.counters["with_subject"]
    report(f"`import-texts`, {imported:,} GRs", f"{cost.cpu:.0f} s", "120 s, 500 MiB", cost.mebibytes)
    report("Imported GRs with a subject", f"{with_subject / imported:.1%}", "95%")
    old = sum(document.date < _UNICODE_SINCE for document in documents)
    _days_to_read(old, len(documents) - old, report)


def _days_to_read(old: int, new: int, report: Callable[..., None]) -> None:
    """A projection from the cost of real pages, once the dataset has the PDFs."""
    if not ocr_languages():
        report("Days until every GR has text", "not measured: Tesseract is absent")
        return
    logging.disable(logging.WARNING)
    ordinary = [sample.path for sample in pdf_samples(DATA / "pdfs")]
    pages, seconds = _cost(ordinary)
    old_pages, old_seconds = _cost([DATA / "pdfs/hard" / name for name in _OLD_KINDS])
    report("Reading ordinary GRs, OCR included", f"{seconds / pages:.2f} s a page")
    report("Reading scans and 8-bit fonts", f"{old_seconds / old_pages:.2f} s a page")
    cpu = (new * seconds + old * pages * old_seconds / old_pages) / len(ordinary)
    days = math.ceil((cpu / _CORES + (old + new) * _SECONDS_TO_FETCH) / _RUN_SECONDS)
    work = f"Days until every GR has text: {old + new:,} GRs, {_CORES} cores for five hours a day"
    report(work, f"{days} days ({cpu / 3600:.0f} CPU hours)")


def _cost(paths: list[Path]) -> tuple[int, float]:
    start = cpu_seconds()
    pages = sum(len(extract(path.read_bytes(), ocr_seconds=3600).pages) for path in paths)
    return pages, cpu_seconds() - start
