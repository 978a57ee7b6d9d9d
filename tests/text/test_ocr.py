"""What OCR makes of scans, and of words that no font yields."""

import io
import shutil
from dataclasses import replace

import pytest
from pypdf import PdfWriter

from benchmarks.extraction import GARBAGE, score
from benchmarks.extraction_samples import pdf_samples
from benchmarks.scans import FORMS
from gr_pipeline.sources.maharashtra.first_page import read_facts
from gr_pipeline.text import Method, PageText
from gr_pipeline.text.document import extract
from gr_pipeline.text.ocr import ocr_languages, sure_lines, words_of
from tests.support.real_data import real
from tests.text.synthetic import EIGHT_BIT, english, pdf, scanned

SURE = ("शासन निर्णय क्रमांक चार पाच सहा सात आठ नऊ दहा अकरा बारा तेरा", 96)
SENTENCE = "The library opens on Monday morning"
needs_tesseract = pytest.mark.skipif("eng" not in ocr_languages(), reason="Tesseract is not installed")


def table(*blocks, box=(90, 30)):
    """Tesseract's table. Each block is one line: its top, its text and the confidence of its words."""
    rows = [
        (5, 1, number, 1, 1, place, 0, top, *box, confidence, word)
        for number, (top, text, confidence) in enumerate(blocks)
        for place, word in enumerate(text.split())
    ]
    return "\n".join(["heading", *("\t".join(map(str, row)) for row in rows)])


def text_of(found):
    return "\n".join(text for _, text in sure_lines(words_of(found)))


def read(data):
    return extract(data, ocr_seconds=3600).pages


def real_page(name, number):
    writer = PdfWriter()
    writer.append(real("pdfs/hard") / name, pages=[number - 1])
    writer.write(file := io.BytesIO())
    return file.getvalue()


def test_a_heading_in_the_margin_stays_under_the_subject():
    assert (
        text_of(table((700, "प्रस्तावना", 90), (50, "विषय", 90), (750, "मजकूर", 90))) == "विषय\nप्रस्तावना\nमजकूर"
    )


def test_the_emblem_is_not_text_and_a_line_that_cannot_be_read_is_marked():
    read = text_of(table((10, "मप रप्मे", 21), (50, *SURE), (90, "७५५७४ ७५॥॥९//॥/॥)", 5)))
    assert read == f"{SURE[0]}\n\ufffd"


@pytest.mark.parametrize("found", [table(), table((0, SURE[0], 49)), table((0, *SURE), box=(30, 90))])
def test_a_page_that_is_blank_doubtful_or_on_its_side_gives_no_text(found):
    assert text_of(found) == ""


def test_of_a_doubtful_page_only_the_sure_lines_are_read():
    assert text_of(table((50, *SURE), (90, SURE[0], 60), (130, SURE[0], 35))) == f"{SURE[0]}\n\ufffd\n\ufffd"


@needs_tesseract
@pytest.mark.parametrize(
    "garbage", ["egkjk fnukad foHkkx ljdkj", "+\xc9\xe4i\xc9\xda\xae\xfa 2 \xb4\xd6\xc6\xfc"]
)
def test_an_8_bit_font_that_is_not_embedded_shows_garbage_which_ocr_does_not_publish(garbage):
    assert read(pdf(english(garbage, font="Other"))) == (PageText(Method.UNREADABLE),)


@needs_tesseract
def test_a_picture_of_garbage_is_not_published():
    assert read(scanned("egkjk fnukad foHkkx ljdkj dzekad")) == (PageText(Method.UNREADABLE),)


def test_a_doubtful_word_that_is_unlike_marathi_is_marked():
    found = table((50, *SURE)).replace("96\tचार", "12\t1[0)/॥").replace("96\tपाच", "12\tपाच")
    assert text_of(found) == SURE[0].replace("चार", "\ufffd")
    assert text_of(table((50, "Total §,000 Lakhs}", 90))) == "Total \ufffd \ufffd"


@needs_tesseract
def test_a_picture_is_read_between_the_typed_lines_which_stay_exact():
    header = ["Government of Maharashtra, Finance Department, No. Il1/O0"] * 4
    typed = "".join(english(line, y=780 - 14 * place) for place, line in enumerate(header))
    (page,) = read(scanned(SENTENCE, typed + english("Page 1", y=30)))
    assert page == PageText(Method.OCR, "\n".join([*header, SENTENCE, "Page 1"]))


@needs_tesseract
def test_a_blank_picture_adds_nothing_to_a_typed_page():
    lines = ["Government of Maharashtra, Finance Department, No. Il1/O0"] * 4
    typed = "".join(english(line, y=780 - 14 * place) for place, line in enumerate(lines))
    assert read(scanned("", typed)) == (PageText(Method.LAYER, "\n".join(lines)),)


@needs_tesseract
@pytest.mark.parametrize("turn", ["", "0 1 -1 0 800 100 cm ", "0 -1 1 0 -200 700 cm "])
def test_the_words_of_a_failed_font_are_read_in_their_place_on_any_page(turn):
    line = english("Il1/O0") + english("public library", x=130, font="F") + english("2,500", x=300)
    writer = PdfWriter(clone_from=io.BytesIO(pdf(english("First"), turn + line, font=EIGHT_BIT)))
    writer.pages[1].rotate(90 * bool(turn)).cropbox.lower_left = (20, 30)
    writer.write(file := io.BytesIO())
    assert read(file.getvalue())[1] == PageText(Method.OCR, "Il1/O0 public library 2,500")


@pytest.mark.slow
@needs_tesseract
@pytest.mark.parametrize(
    ("name", "number", "words"),
    [
        ("202508211854436921.pdf", 60, "Z.P."),
        ("202403141244407704.pdf", 20, "तालुका कल्याण पिन कोड 421301"),
        ("202403152118569221.pdf", 30, "विद्यार्थ्यांना वाचनाची"),
        ("legacylipi-input.pdf", 5, "महाराष्ट्र राजभाषा अधिनियम, 1964"),
        ("gp-schemes-dopdf.pdf", 2, "ग्रामीण विकास योजना"),
    ],
)
def test_a_real_page_in_a_rare_or_8_bit_font_is_read_without_garbage(name, number, words):
    (page,) = read(real_page(name, number))
    assert (page.method, words in page.text, GARBAGE.findall(page.text)) == (Method.OCR, True, [])


@pytest.mark.slow
@needs_tesseract
def test_a_real_worn_scan_gives_its_subject_and_no_date_that_cannot_be():
    (page,) = read(real_page("housing-charter.pdf", 2))
    facts = read_facts([page.text])
    assert (page.method, "नागरिकांची सनद" in facts.subject) == (Method.OCR, True)
    assert [cited.date for cited in facts.cites if cited.date] == ["2006-11-03"]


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
