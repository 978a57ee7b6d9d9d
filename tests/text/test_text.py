"""A page gives the text that a reader sees, or is called unreadable."""

import io
import random

import pytest
from pypdf import PdfWriter

from gr_pipeline.text import Method, PageText, Signature
from gr_pipeline.text.document import extract
from gr_pipeline.text.fonts import parse_to_unicode
from gr_pipeline.text.spelling import REPH, logical_order
from tests.text.synthetic import GLYPHS, english, marathi, pdf

SCAN = "q 600 0 0 800 0 0 cm /Scan Do Q "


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
    assert read(marathi("ka space ta space ka stray")) == [
        PageText(Method.GLYPHS, "क त क\ufffd", needs_ocr=True)
    ]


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
        PageText(Method.UNREADABLE, needs_ocr=True),
        PageText(Method.EMPTY),
    ]


def test_text_in_a_form_is_read_at_its_place():
    (page,) = read(english("Body", y=500) + "1 0 0 1 0 600 cm /X0 Do", forms=[marathi("pra i ta", y=100)])
    assert page.text == "प्रति\nBody"


def test_a_form_that_draws_itself_makes_the_page_unreadable():
    assert read("/X0 Do", forms=["/X0 Do"]) == [PageText(Method.UNREADABLE, needs_ocr=True)]


def test_lines_are_in_reading_order_and_table_cells_stay_whole():
    cells = english("a1", y=600) + english("a2", y=586) + english("b1", 300, 600) + english("b2", 300, 586)
    top = english("Right", 300) + english("Le") + english("ft", 84)
    assert read(english("Footer", y=30) + cells + top)[0].text == "Left Right\na1\na2\nb1\nb2\nFooter"


def test_a_vowel_sign_placed_by_a_step_back_does_not_split_its_word():
    ka, e, ta = (f"<{GLYPHS.index(name):04X}>" for name in ("ka", "e", "ta"))
    assert read(f"BT /M 12 Tf [{ka} 900 {e}] TJ 6 0 Td [{ta} -900 {ta}] TJ ET")[0].text == "केत त"


@pytest.mark.parametrize(
    "hidden",
    [
        english("Above the edge", y=820),
        english("Beside the page", x=-300),
        "1 g " + english("White", y=750) + "0 g ",
        "0 0 0 0 k " + english("No ink", y=750) + "0 g ",
        "/DeviceRGB cs 1 1 1 sc " + english("White", y=750) + "0 g ",
        "60 740 200 30 re f " + english("Black on black", y=750),
        english("Covered", y=750) + "1 g 60 740 200 30 re f 0 g ",
        english("Under a picture", y=750) + "q 200 0 0 30 60 740 cm /Scan Do Q ",
        "q /Clear gs " + english("Transparent", y=750) + "Q ",
        "q 0 0 10 10 re W n " + english("Clipped", y=750) + "Q ",
    ],
)
def test_text_that_a_reader_cannot_see_is_left_out(hidden):
    assert read(hidden + english("Seen")) == [PageText(Method.LAYER, "Seen")]


@pytest.mark.parametrize(
    "page",
    [
        "0 0 0.5 rg 60 690 200 30 re f 1 g " + english("Seen"),
        "60 690 m 260 690 l 260 720 l 60 720 l f 1 g " + english("Seen"),
        "q 200 0 0 30 60 690 cm /Scan Do Q 1 g " + english("Seen"),
        "1 g 2 Tr " + english("Seen"),
        english("Seen") + "/Half gs 1 1 0 rg 60 690 200 30 re f",
        english("Seen") + "0 0 600 800 re 20 20 560 760 re f*",
        english("Seen") + "0 0 10 10 re W n 0 0 600 800 re f",
    ],
)
def test_white_on_dark_and_text_under_a_highlight_or_in_a_frame_stay(page):
    assert read(page) == [PageText(Method.LAYER, "Seen")]


def test_bold_that_is_made_by_drawing_twice_is_read_once():
    again = "1 0 0 1 0.3 0.3 cm "
    line = english("Grant No. 11/22") + marathi("i na nna reph ya", y=680)
    assert read(line + again + line)[0].text == "Grant No. 11/22\nनिर्णय"
    assert read("BT /E 12 Tf 72 700 Td [(a) 480 (a) (l) 480 (l) (l) 480 (l)] TJ ET")[0].text == "all"


def test_a_soft_hyphen_at_the_end_of_a_line_joins_its_word():
    page = english("for the imple\xad", font="Other") + english(
        "mentation in 2023\xad24", y=686, font="Other"
    )
    assert read(page)[0].text == "for the implementation\nin 2023-24"


def test_a_figure_that_is_typed_in_both_scripts_has_one():
    layer = "<32> <0032> <30> <0030> <35> <096B> <20> <0020>"
    (page,) = read(english("2025 2020", font="F"), font=("/Subtype /TrueType", layer))
    assert page.text == "२०२५ 2020"


ENGLISH = "The grant for Ralegan Siddhi is paid through MahaDBT and GeM at 25\xb0 (see item iii)"


@pytest.mark.parametrize(
    "garbage",
    [
        "+\xc9\xe4i\xc9\xda\xae\xfa",
        "egkjk\"V 'kklu",
        "fnukad foHkkx ljdkj",
        "maharaYT/ Saasana ivaBaaga",
        "{d^mJ emgZ `moOZm",
    ],
)
def test_one_line_in_an_8_bit_font_is_marked_whatever_the_font_is_called(garbage):
    (page,) = read(english(ENGLISH, font="Old") + english(f"12 {garbage}", y=680, font="Other"))
    marks = " ".join("\ufffd" for _ in garbage.split())
    assert page == PageText(Method.LAYER, f"{ENGLISH}\n12 {marks}", needs_ocr=True)


@pytest.mark.parametrize("text", ["N-11/2024-HFA-MoHUA", "(GeM)", "www.mahadbt.gov.in/eKYC", "xxiv) 5kW"])
def test_a_font_that_draws_only_a_name_or_a_number_does_not_fail(text):
    escaped = text.replace("(", "\\(").replace(")", "\\)")
    assert read(english(escaped, font="Other")) == [PageText(Method.LAYER, text)]


def test_garbage_that_was_pasted_in_a_sound_font_is_marked():
    (page,) = read(english(ENGLISH, font="Other") + english("No. \xb4\xd6\xc6 E\xf2", y=680, font="Other"))
    assert page.text == f"{ENGLISH}\nNo. \ufffd \ufffd"


def test_a_font_is_judged_by_the_whole_document():
    pages = read(
        english("egkjk fnukad", font="Other"), english("The word") + english("on", y=680, font="Other")
    )
    assert pages[1].text == "The word\n\ufffd"


def test_a_latin_letter_without_width_is_a_vowel_sign():
    font = ("/Subtype /TrueType /Encoding /WinAnsiEncoding /FirstChar 97 /Widths [0 500 500 500 500]", "")
    assert read(english("dace", font="F"), font=font)[0].method is Method.UNREADABLE


def renumbered(*letters, narrow=""):
    """The page of a font that tells nothing of itself, and has these letters in its text layer."""
    glyphs = list(dict.fromkeys(letters))
    layer = " ".join(
        f"<{code:02X}> <{glyph.rstrip('*').encode('utf-16-be').hex()}>" for code, glyph in enumerate(glyphs)
    )
    widths = " ".join("250" if glyph == narrow else "600" for glyph in glyphs)
    string = bytes(map(glyphs.index, letters)).hex()
    font = (f"/Subtype /TrueType /FirstChar 0 /Widths [{widths}]", layer)
    return read(f"BT /F 12 Tf 72 700 Td <{string}> Tj ET", font=font)[0]


@pytest.mark.parametrize("letters", [("ि", "न", "ण", "र्", "य"), ("न", "ि", "र्", "ण", "य")])
def test_a_renumbered_font_is_read_from_a_sound_layer_in_either_order(letters):
    assert renumbered(*letters, narrow="ि") == PageText(Method.LAYER, "निर्णय")


def test_the_wrong_layer_that_word_writes_is_not_believed_of_a_renumbered_font():
    assert renumbered("भ", "न", "ण", "य", narrow="भ").method is Method.UNREADABLE
    assert renumbered("न*", "न", "ण", "य").method is Method.UNREADABLE


def test_a_picture_under_a_typed_header_is_marked_until_ocr_reads_it():
    header = "".join(
        english("Government of Maharashtra, Finance Department", y=780 - 14 * n) for n in range(5)
    )
    (page,) = read(header + "q 500 0 0 300 50 200 cm /Scan Do Q")
    assert (page.text.splitlines()[-1], page.needs_ocr) == ("\ufffd", True)


def test_both_kinds_of_range_in_a_layer_are_read():
    layer = b"2 beginbfrange <01> <02> <0966> <05> <06> [<00660069> <0000>] endbfrange"
    assert parse_to_unicode(layer) == {1: "०", 2: "१", 5: "fi"}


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
    originals = [original, signed()]
    for _ in range(150):
        data = bytearray(generator.choice(originals))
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
