"""A page gives the text that a reader sees, or is called unreadable."""

import io
import random

import pypdfium2
import pytest
from pypdf import PdfWriter

from gr_pipeline.text import Method, PageText, Signature
from gr_pipeline.text.devanagari import REPH, logical_order
from gr_pipeline.text.document import extract
from gr_pipeline.text.ocr import ocr_languages
from gr_pipeline.text.to_unicode import parse_to_unicode
from tests.extraction.synthetic import GLYPHS, english, marathi, pdf

SCAN = "q 600 0 0 800 0 0 cm /Scan Do Q "
needs_tesseract = pytest.mark.skipif("eng" not in ocr_languages(), reason="Tesseract is not installed")


def read(*pages, **options):
    return list(extract(pdf(*pages, **options), ocr_seconds=0).pages)


@pytest.mark.parametrize(
    ("glyphs", "text"),
    [
        ("i na nna reph ya", "निर्णय"),
        ("pra i ta", "प्रति"),
        ("i half_sa ta", "स्ति"),
        ("ka ra nna aa half_rra ya aa", "करणाऱ्या"),
        ("ka aa e nna", "कोण"),
        ("ka space five", "क 5"),
    ],
)
def test_glyphs_are_spelt_from_the_font_and_digits_from_the_layer(glyphs, text):
    assert read(marathi(glyphs)) == [PageText(Method.GLYPHS, text)]


@pytest.mark.parametrize(
    ("drawn", "text"),
    [
        (f"आि{REPH}थक", "आर्थिक"),
        ("िंशदे", "शिंदे"),
        (f"वषा{REPH}ंत", "वर्षांत"),
        (f"वत्स{REPH}", "वर्त्स"),
        ("नांेद", "नोंद"),
        ("अाॅगस्ट", "ऑगस्ट"),
        (f"मुंबइ{REPH}", "मुंबई"),
    ],
)
def test_drawing_order_becomes_unicode_order(drawn, text):
    assert logical_order(drawn) == text


def test_an_unknown_glyph_is_marked_rather_than_dropped_or_guessed():
    assert read(marathi("ka " * 60 + "stray"))[0].text == "क" * 60 + "\ufffd"


@pytest.mark.parametrize(
    "page",
    [
        marathi("ka stray ta stray"),
        marathi("aa ka space e ta space aa na"),
        english("qwerty", font="Old"),
        english("\xb4\xd6\xc6\xfc\xd6\xb8", font="Other"),
        english("no such font", font="Missing"),
        SCAN,
        SCAN + english("Page 2"),
        SCAN + "3 Tr " + english("a scanner's guess " * 20),
        "1 1 2 2 3 3 c " * 600,
        "1 2 cm " + english("bad instruction"),
    ],
    ids=range(10),
)
def test_each_page_is_judged_by_itself(page):
    assert read(english("Before"), page, "") == [
        PageText(Method.LAYER, "Before"),
        PageText(Method.UNREADABLE),
        PageText(Method.EMPTY),
    ]


def test_text_in_a_form_is_read_at_its_place():
    (page,) = read(english("Body", y=500) + "1 0 0 1 0 600 cm /X0 Do", forms=[marathi("pra i ta", y=100)])
    assert page.text == "प्रति\nBody"


def test_a_form_that_draws_itself_makes_the_page_unreadable():
    assert read("/X0 Do", forms=["/X0 Do"]) == [PageText(Method.UNREADABLE)]


def test_lines_are_in_reading_order_and_table_cells_stay_whole():
    cells = english("a1", y=600) + english("a2", y=586) + english("b1", 300, 600) + english("b2", 300, 586)
    top = english("Right", 300) + english("Le") + english("ft", 84)
    assert read(english("Footer", y=30) + cells + top)[0].text == "Left Right\na1\na2\nb1\nb2\nFooter"


def test_a_vowel_sign_placed_by_a_step_back_does_not_split_its_word():
    ka, e, ta = (f"<{GLYPHS.index(name):04X}>" for name in ("ka", "e", "ta"))
    assert read(f"BT /M 12 Tf [{ka} 900 {e}] TJ 6 0 Td [{ta} -900 {ta}] TJ ET")[0].text == "केत त"


def test_both_kinds_of_range_in_a_layer_are_read():
    layer = b"2 beginbfrange <01> <02> <0966> <05> <06> [<00660069> <0000>] endbfrange"
    assert parse_to_unicode(layer) == {1: "०", 2: "१", 5: "fi"}


@needs_tesseract
def test_only_a_scanned_first_page_is_read_by_ocr():
    sentence = "The library opens on Monday morning"
    scanned = pypdfium2.PdfDocument.new()
    bitmap = pypdfium2.PdfDocument(pdf(english(sentence)))[0].render(scale=2, crop=(50, 680, 250, 70))
    for _ in range(2):
        page, image = scanned.new_page(300, 50), pypdfium2.PdfImage.new(scanned)
        image.set_bitmap(bitmap)
        image.set_matrix(pypdfium2.PdfMatrix().scale(300, 50))
        page.insert_obj(image)
        page.gen_content()
    scanned.save(file := io.BytesIO())
    assert extract(file.getvalue()).pages == (PageText(Method.OCR, sentence), PageText(Method.UNREADABLE))


def signed():
    value = (
        "/Name (ASHA  PATIL) /M (D:20250102030405+05'30') /ByteRange [0 AAAAA BBBBB CCCCC] /Contents <00ff>"
    )
    fields = f"<< /FT /Sig >> << /Kids [<< /FT /Sig /V << {value} >> >>] >>"
    data = pdf(english("Signed"), catalog=f"/AcroForm << /Fields [{fields}] >>")
    gap = data.index(b"<00ff>")
    return data.replace(b"AAAAA BBBBB CCCCC", b"%05d %05d %05d" % (gap, gap + 6, len(data) - gap - 6))


@pytest.mark.parametrize(("added", "covers"), [(b"", True), (b"% added later\n", False)])
def test_a_signature_covers_the_file_until_something_is_added(added, covers):
    assert extract(signed() + added).signatures == (
        Signature("ASHA PATIL", "2025-01-02T03:04:05+05:30", covers),
    )


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-128"])
@pytest.mark.parametrize(
    ("password", "texts", "error"), [("", ["Open"], None), ("x", [], "encrypted: it needs a password")]
)
def test_an_encrypted_pdf_is_read_only_if_it_opens_without_a_password(algorithm, password, texts, error):
    writer = PdfWriter(clone_from=io.BytesIO(pdf(english("Open"))))
    writer.encrypt(password, "owner", algorithm=algorithm)
    writer.write(file := io.BytesIO())
    result = extract(file.getvalue())
    assert (result.texts, result.error) == (texts, error)


def test_a_mutated_pdf_gives_the_same_pages_or_reason_each_time():
    original = pdf(marathi("i na nna reph ya") + "/X0 Do", english("Two"), forms=[english("Form", y=600)])
    generator, outcomes = random.Random(1), set()
    for _ in range(300):
        data = bytearray(generator.choice([original, signed()]))
        for _ in range(generator.randint(1, 6)):
            place = generator.randrange(len(data))
            data[place : place + generator.choice([1, 1, 1, 30])] = generator.randbytes(1)
        result = extract(bytes(data), ocr_seconds=0)
        assert result == extract(bytes(data), ocr_seconds=0)
        assert bool(result.pages) != bool(result.error)
        for page in result.pages:
            assert bool(page.text.encode()) == (page.method in (Method.GLYPHS, Method.LAYER))
        outcomes |= {page.method for page in result.pages} or {result.error.split(":")[0]}
    assert outcomes >= {"broken", Method.GLYPHS, Method.LAYER, Method.UNREADABLE}
