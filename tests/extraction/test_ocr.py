"""What OCR makes of a scanned first page."""

import shutil
from dataclasses import replace

import pytest

from benchmarks.extraction import score
from benchmarks.extraction_samples import pdf_samples
from benchmarks.scans import FORMS
from gr_pipeline.text.ocr import ocr_languages, text_of
from tests.support.real_data import real

SURE = ("शासन निर्णय क्रमांक चार पाच सहा सात आठ नऊ दहा अकरा बारा तेरा", 96)


def table(*blocks, box=(90, 30)):
    """Tesseract's table. Each block is one line: its top, its text and the confidence of its words."""
    rows = [
        (5, 1, number, 1, 1, place, 0, top, *box, confidence, word)
        for number, (top, text, confidence) in enumerate(blocks)
        for place, word in enumerate(text.split())
    ]
    return "\n".join(["heading", *("\t".join(map(str, row)) for row in rows)])


def test_a_heading_in_the_margin_stays_under_the_subject():
    assert (
        text_of(table((700, "प्रस्तावना", 90), (50, "विषय", 90), (750, "मजकूर", 90))) == "विषय\nप्रस्तावना\nमजकूर"
    )


def test_the_emblem_is_not_text_and_a_line_that_cannot_be_read_is_marked():
    read = text_of(table((10, "मप रप्मे", 21), (50, *SURE), (90, "७५५७४ ७५॥॥९//॥/॥)", 5)))
    assert read == f"{SURE[0]}\n\ufffd"


@pytest.mark.parametrize("found", [table(), table((0, SURE[0], 69)), table((0, *SURE), box=(30, 90))])
def test_a_page_that_is_blank_doubtful_or_on_its_side_gives_no_text(found):
    assert text_of(found) == ""


@pytest.mark.slow
@pytest.mark.skipif(not (ocr_languages() and shutil.which("pdftoppm")), reason="Needs Tesseract and poppler")
@pytest.mark.parametrize(
    ("code", "form"),
    [
        ("202606041547035412", FORMS[2]),  # a memorandum under the emblem
        ("202406131535025912", FORMS[1]),  # in English
        ("202409121223002515", FORMS[0]),  # with a heading in the margin
        ("202409121223002515", replace(FORMS[1], turn=90)),
    ],
)
def test_a_scan_of_a_real_gr_gives_its_subject_and_number(code, form):
    (sample,) = (it for it in pdf_samples(real("pdfs")) if it.path.stem == code and not it.held_out)
    result = score(sample, form)
    assert (result.subject_agrees, result.number_agrees) == (True, True)
    assert result.shared_words >= 0.85 * result.reference_words
