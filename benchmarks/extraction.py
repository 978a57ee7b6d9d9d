"""Measures text extraction on real GRs, against their reference texts.

    python -m benchmarks.extraction ../shared/data/pdfs
    python -m benchmarks.extraction ../shared/data/pdfs --citations 50
    python -m benchmarks.extraction ../shared/data/pdfs --scans
    python -m benchmarks.extraction ../shared/data/pdfs --hard

Use `--training-only` while changing rules, so that the held-out third stays unseen.
"""

import argparse
import logging
import os
import random
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import cycle
from pathlib import Path

from benchmarks.extraction_samples import PdfSample, TextSample, pdf_samples, text_samples
from benchmarks.scans import FORMS, Form, scan
from gr_pipeline.ledger.facts import CitationIndex
from gr_pipeline.sources.maharashtra.first_page import Citation, read_facts
from gr_pipeline.text import Method, PageText
from gr_pipeline.text.document import extract
from gr_pipeline.text.results import unread_share

SAME_SUBJECT = 0.9  # the similarity, by characters, at which two subjects count as one
GARBAGE = re.compile(r"\S*(?:[¡-¯´-¶¸-º¿-ÖØ-öø-\u02ff]|[A-Za-z][{}$^~`])\S*")
OCR_SECONDS = 600  # ample, so that a busy machine gives the same text


@dataclass(frozen=True)
class Score:
    """How one PDF's first page compares with its reference, and what the whole PDF cost."""

    sample: PdfSample
    words: int
    reference_words: int
    shared_words: int
    number_agrees: bool | None  # None if the index gives no number
    subject_agrees: bool
    reference_cut: bool
    pages: int
    unreadable: int
    seconds: float


def words(text: str) -> list[str]:
    """Runs of letters and of digits. The reference writes most digits in Devanagari, so digits are folded."""
    text = re.sub("[\u200c\u200d]", "", unicodedata.normalize("NFC", text)).casefold()
    return re.findall("[a-z\u0900-\u0963\u0972\ufffd]+|[0-9]+", re.sub(r"\d", lambda d: str(int(d[0])), text))


def figures(number: str | None) -> list[int]:
    return [int(figure) for figure in re.findall(r"\d+", number or "")]


def cpu_seconds() -> float:
    """With those of Tesseract."""
    return sum(os.times()[:4])


def score(sample: PdfSample, form: Form | None = None) -> Score:
    """With a form, the first page is made into such a scan, and read by OCR."""
    data = scan(sample.path.read_bytes(), form) if form else sample.path.read_bytes()
    start = cpu_seconds()
    result = extract(data, ocr_seconds=OCR_SECONDS if form else 0)
    facts = read_facts(result.texts)
    seconds = cpu_seconds() - start
    reference = sample.reference_pages()
    ours, theirs = Counter(words("".join(result.texts[:1]))), Counter(words(reference[0]))
    subject, expected = (" ".join(words(each.subject or "")) for each in (facts, read_facts(reference)))
    similarity = SequenceMatcher(None, subject, expected, autojunk=False).ratio()
    return Score(
        sample,
        words=ours.total(),
        reference_words=theirs.total(),
        shared_words=(ours & theirs).total(),
        number_agrees=figures(facts.number) == figures(sample.number) if sample.number else None,
        subject_agrees=bool(subject) and similarity >= SAME_SUBJECT,
        # The reference stops at the line that names the portal, and omits the signature and addressees.
        reference_cut="maharashtra.gov.in" in reference[0].replace(" ", ""),
        pages=len(result.pages),
        unreadable=sum(page.method is Method.UNREADABLE for page in result.pages),
        seconds=seconds,
    )


def table_row(name: str, scores: list[Score]) -> str:
    shared, pages = sum(each.shared_words for each in scores), sum(each.pages for each in scores)
    numbers = [each.number_agrees for each in scores if each.number_agrees is not None]
    cells = (
        name,
        len(scores),
        f"{shared / max(1, sum(each.words for each in scores)):.1%}",
        f"{shared / sum(each.reference_words for each in scores):.1%}",
        f"{sum(numbers)}/{len(numbers)}",
        f"{sum(each.subject_agrees for each in scores)}/{len(scores)}",
        f"{sum(each.unreadable for each in scores)}/{pages}",
        f"{sum(each.seconds for each in scores) / max(1, pages):.3f}",
    )
    return f"| {' | '.join(map(str, cells))} |"


def report_pdfs(title: str, samples: list[PdfSample]) -> None:
    scores = [score(sample) for sample in samples if sample.reference_pages()]
    print(f"\n{title} ({len(samples) - len(scores)} left out for want of a reference)\n")
    print("| Font | PDFs | Precision | Recall | Numbers | Subjects | Unreadable | CPU s/page |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for font in sorted({each.sample.font for each in scores}):
        print(table_row(font, [each for each in scores if each.sample.font == font]))
    print(table_row("All", scores))
    print(table_row("All with a whole reference page", [each for each in scores if not each.reference_cut]))


def report_scans(title: str, samples: list[PdfSample], held_out: bool) -> None:
    """Each held-out page is scanned in every form. To save time, the others take the forms in turn."""
    dealt = [pair for pair in zip(samples, cycle(FORMS), strict=False) if pair[0].reference_pages()]
    print(f"\n{title}, as scans\n")
    print("| Form | Scans | Precision | Recall | Numbers | Subjects | Unreadable | CPU s/page |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    every: list[Score] = []
    for form in FORMS:
        scores = [score(sample, form) for sample, its in dealt if held_out or its == form]
        print(table_row(f"{form.encoding}, {form.dpi} dpi", scores), flush=True)
        every += scores
    print(table_row("All", every))
    print(table_row("All with a whole reference page", [each for each in every if not each.reference_cut]))


def report_citations(samples: list[TextSample], held_out: bool, show: int) -> None:
    """Resolve one part's citations among all the reference texts, and print `show` of them to be read."""
    read = {sample.code: (sample, read_facts(sample.pages)) for sample in samples}
    index = CitationIndex((code, facts.number, gr.gr_date.isoformat()) for code, (gr, facts) in read.items())
    part = {code: facts for code, (gr, facts) in read.items() if gr.held_out == held_out}
    resolved: list[tuple[str, Citation, str]] = [
        (code, cite, target)
        for code, facts in part.items()
        for cite in facts.cites
        if (target := index.resolve(cite.number, cite.date, cited_by=code))
    ]
    print(
        f"\nOf {len(part)} reference texts, {sum(bool(each.subject) for each in part.values())} give a "
        f"subject and {sum(bool(each.number) for each in part.values())} a number. Of their "
        f"{sum(len(each.cites) for each in part.values())} citations, {len(resolved)} resolve."
    )
    one_per_target = {target: (code, cite, target) for code, cite, target in resolved}
    for code, cite, target in random.Random(1).sample(list(one_per_target.values()), show):
        gr, facts = read[target]
        print(f"\n{code}: {read[code][1].subject}\n  cites {cite.text}")
        print(f"  = {target}, {facts.number}, {gr.gr_date}: {facts.subject}")


def report_hard(folder: Path) -> None:
    """Documents in rare or 8-bit fonts, or scanned. Garbage is a word with a letter of an 8-bit font."""
    print("| Document | Pages with text | Words unread | Words of garbage | CPU s |\n|---|--:|--:|--:|--:|")
    every: list[PageText] = []
    first = cpu_seconds()
    for path in sorted(folder.glob("*.pdf")):
        start = cpu_seconds()
        pages = list(extract(path.read_bytes(), ocr_seconds=100 * OCR_SECONDS).pages)
        print(hard_row(path.name, pages, cpu_seconds() - start), flush=True)
        every += pages
    print(hard_row("All", every, cpu_seconds() - first))


def hard_row(name: str, pages: list[PageText], seconds: float) -> str:
    text = " ".join(page.text for page in pages)
    with_text = f"{sum(bool(it.text) for it in pages)}/{sum(it.method is not Method.EMPTY for it in pages)}"
    return (
        f"| {name} | {with_text} | {unread_share(text):.1%} | {len(GARBAGE.findall(text))} | {seconds:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure text extraction on real GRs.")
    parser.add_argument("folder", type=Path, help="the PDFs, their reference texts and index.jsonl")
    parser.add_argument("--training-only", action="store_true", help="leave the held-out third out")
    parser.add_argument("--citations", type=int, default=0, help="print this many held-out citations")
    parser.add_argument("--scans", action="store_true", help="measure OCR, on scans made of the first pages")
    parser.add_argument("--hard", action="store_true", help="read the documents in its folder hard/")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    if options.hard:
        report_hard(options.folder / "hard")
        return
    pdfs, texts = pdf_samples(options.folder), text_samples(options.folder)
    for held_out in (False,) if options.training_only else (False, True):
        title = "The held-out third" if held_out else "The training part"
        part = [sample for sample in pdfs if sample.held_out == held_out]
        if options.scans:
            report_scans(title, part, held_out)
        else:
            report_pdfs(title, part)
            report_citations(texts, held_out, options.citations if held_out else 0)


if __name__ == "__main__":
    main()
