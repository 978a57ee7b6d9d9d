"""Small PDFs and a small Devanagari font, built for the tests."""

import io
import zlib

import pypdfium2
from fontTools.feaLib.builder import addOpenTypeFeaturesFromString
from fontTools.fontBuilder import FontBuilder
from fontTools.ttLib.tables._g_l_y_f import Glyph

LETTERS = {
    "space": " ", "ka": "क", "nna": "ण", "ta": "त", "na": "न", "pa": "प", "ya": "य", "ra": "र",
    "rra": "ऱ", "sa": "स", "aa": "ा", "i": "ि", "e": "े",
}  # fmt: skip
# As in Word's fonts, the virama and the digit have glyphs but are missing from `cmap`.
GLYPHS = [".notdef", *LETTERS, "virama", "reph", "rakar", "half_sa", "half_rra", "pra", "five", "stray"]
FEATURES = """
feature rphf { sub ra virama by reph; } rphf;
feature blwf { sub ra virama by rakar; } blwf;
feature half { sub sa virama by half_sa; sub rra virama by half_rra; } half;
feature vatu { sub pa rakar by pra; } vatu;
"""


def font_file():
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(GLYPHS)
    builder.setupCharacterMap({ord(char): name for name, char in LETTERS.items()})
    builder.setupGlyf({name: Glyph() for name in GLYPHS})
    builder.setupHorizontalMetrics(dict.fromkeys(GLYPHS, (500, 0)))
    builder.setupHorizontalHeader()
    builder.updateHead(created=3_000_000_000, modified=3_000_000_000)
    addOpenTypeFeaturesFromString(builder.font, FEATURES)
    builder.save(file := io.BytesIO())
    return file.getvalue()


FONT_FILE = font_file()


def marathi(names, y=700):
    """Instructions that draw the named glyphs."""
    codes = "".join(f"{GLYPHS.index(name):04X}" for name in names.split())
    return f"BT /M 12 Tf 72 {y} Td <{codes}> Tj ET "


def english(text, x=72, y=700, font="E"):
    return f"BT /{font} 12 Tf {x} {y} Td ({text}) Tj ET "


def stream(data, entries=""):
    data = data.encode("latin-1") if isinstance(data, str) else data
    return f"<< /Length {len(data)} {entries} >>\nstream\n".encode() + data + b"\nendstream"


def pdf(*pages, forms=(), catalog="", compress=False, font=("", "")):
    """A PDF with one page for each string of instructions. Forms are named X0, X1 and so on.

    `font` is the font named F: its entries, and the pairs of its text layer.
    """
    first_page = 9 + len(forms)
    form_names = " ".join(f"/X{number} {9 + number} 0 R" for number in range(len(forms)))
    kids = " ".join(f"{first_page + 2 * number} 0 R" for number in range(len(pages)))
    # The text layer is right about the digit and wrong about the letters, as in real GRs.
    layer = {"five": "0035", "i": "092D", "reph": "0917", "stray": "0915"}
    pairs = " ".join(f"<{GLYPHS.index(name):04X}> <{text}>" for name, text in layer.items())
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Font << /M 4 0 R /E << /Subtype /Type1 /BaseFont /Helvetica /Type /Font >> "
        "/Old << /Subtype /TrueType /BaseFont /ABCDEE+DVB-TTSurekh /Encoding /WinAnsiEncoding >> "
        "/Other << /Subtype /TrueType /BaseFont /Unheard /Encoding /WinAnsiEncoding >> "
        f"/F << /Type /Font {font[0]} /ToUnicode {first_page + 2 * len(pages)} 0 R >> >> "
        "/ExtGState << /Clear << /ca 0 >> /Half << /ca 0.5 >> >> "
        f"/XObject << /Scan 8 0 R {form_names} >> >>",
        "<< /Subtype /Type0 /BaseFont /Test /Encoding /Identity-H /DescendantFonts [5 0 R] "
        "/ToUnicode 7 0 R >>",
        "<< /Subtype /CIDFontType2 /DW 500 /FontDescriptor << /FontFile2 6 0 R >> >>",
        stream(FONT_FILE),
        stream(f"{len(layer)} beginbfchar {pairs} endbfchar"),
        stream(b"\xff", "/Subtype /Image /Width 1 /Height 1 /ColorSpace /DeviceGray /BitsPerComponent 8"),
        *(stream(form, "/Subtype /Form /BBox [0 0 600 800]") for form in forms),
    ]
    for number, page in enumerate(pages):
        contents = first_page + 2 * number + 1
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Resources 3 0 R "
            f"/Contents {contents} 0 R >>",
            stream(zlib.compress(page.encode()), "/Filter /FlateDecode") if compress else stream(page),
        ]
    objects.append(stream(f"1 beginbfchar {font[1]} endbfchar"))
    data, table = b"%PDF-1.7\n", ""
    for number, body in enumerate(objects, 1):
        table += f"{len(data):010} 00000 n \n"
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body.encode() if isinstance(body, str) else body)
    size = len(objects) + 1
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(data)}\n%%EOF\n"
    return data + f"xref\n0 {size}\n0000000000 65535 f \n{table}{trailer}".encode()


# It draws English and yields accented letters, as an 8-bit font draws Marathi.
EIGHT_BIT = (
    f"/Subtype /Type1 /BaseFont /Courier /FirstChar 32 /LastChar 126 /Widths [{'600 ' * 95}]",
    " ".join(f"<{code:02X}> <{code + 0x80:04X}>" for code in range(0x41, 0x7B)),
)


def in_eight_bits(*texts):
    """A PDF with one of these lines on each page, which only OCR can read."""
    return pdf(*(english(text, font="F") for text in texts), font=EIGHT_BIT)


def scanned(sentence, typed="", turn=0):
    """A PDF whose page has a picture of the sentence, under these instructions for typed text."""
    document = pypdfium2.PdfDocument(pdf(typed))
    drawn = pypdfium2.PdfDocument(pdf(english(sentence)))[0]
    crop = (50, 600, 250, 50)
    bitmap = drawn.render(scale=3, rotation=turn, crop=crop if turn == 0 else (0, 0, 0, 0))
    page, image = document[0], pypdfium2.PdfImage.new(document)
    image.set_bitmap(bitmap)
    image.set_matrix(pypdfium2.PdfMatrix().scale(450, 450 * bitmap.height / bitmap.width).translate(50, 200))
    page.insert_obj(image)
    page.gen_content()
    document.save(file := io.BytesIO())
    return file.getvalue()
