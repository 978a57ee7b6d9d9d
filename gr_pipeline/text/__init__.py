"""Reads a PDF's text and signatures. `PdfWorker` does so in a process with time and memory caps."""

from gr_pipeline.text.results import EXTRACTOR_VERSION, Extraction, Method, PageText, Signature
from gr_pipeline.text.worker import PdfWorker

__all__ = ["EXTRACTOR_VERSION", "Extraction", "Method", "PageText", "PdfWorker", "Signature"]
