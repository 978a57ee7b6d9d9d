"""Makes a PDF's first page into what a scanner gives: a picture, slightly askew, blurred and grainy.

It needs poppler's `pdftoppm`. The same page and form always give the same picture.
"""

import io
import random
import struct
import subprocess
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy
from pypdf import PdfWriter, Transformation
from pypdf.generic import DictionaryObject, NameObject, StreamObject, read_object

_MOST_SKEW, _INK, _PAPER, _GRAIN = 1.5, 35, 235, 12  # degrees; then levels of grey, of 255
_WHITE_ABOVE = 160


@dataclass(frozen=True)
class Form:
    """How a scanner stores a page."""

    encoding: str  # jpeg, ccitt or jbig2
    dpi: int
    turn: int = 0  # degrees by which the sheet was fed the wrong way


FORMS = (Form("jpeg", 150), Form("ccitt", 200), Form("jbig2", 300))
Strip = tuple[str, bytes, int]  # an image's entries, its data and its height


def scan(pdf: bytes, form: Form) -> bytes:
    """A PDF of one page that holds nothing but the picture."""
    seed = zlib.crc32(pdf)
    grey = _with_grain(_drawn_askew(pdf, form, random.Random(seed).uniform(-_MOST_SKEW, _MOST_SKEW)), seed)
    height, width = grey.shape
    if form.encoding != "jpeg":
        grey = numpy.where(grey > _WHITE_ABOVE, 255, 0).astype(numpy.uint8)
    plain = _pdf_of([("/BitsPerComponent 8", grey.tobytes(), height)], width, 72)  # a point for each pixel
    if form.encoding == "jpeg":
        jpeg = _pdftoppm(plain, "-r", "72", "-gray", "-jpeg", "-jpegopt", "quality=50")
        entries = "/BitsPerComponent 8 /Filter /DCTDecode /ColorSpace /DeviceRGB"
        return _pdf_of([(entries, jpeg, height)], width, form.dpi)
    strips = _strips(_pdftoppm(plain, "-r", "72", "-mono", "-tiff", "-tiffcompression", "ccittfax4"), height)
    if form.encoding == "jbig2":
        entries = "/BitsPerComponent 1 /Filter /JBIG2Decode /Decode [1 0]"
        return _pdf_of([(entries, _jbig2(strips, width, height), height)], width, form.dpi)
    entries = f"/BitsPerComponent 1 /Filter /CCITTFaxDecode /DecodeParms << /K -1 /Columns {width} >>"
    return _pdf_of([(f"{entries} /Decode [1 0]", *strip) for strip in strips], width, form.dpi)


def _drawn_askew(pdf: bytes, form: Form, degrees: float) -> numpy.ndarray:
    writer = PdfWriter(clone_from=io.BytesIO(pdf))
    page = writer.pages[0]
    x, y = float(page.mediabox.width) / 2, float(page.mediabox.height) / 2
    page.add_transformation(Transformation().translate(-x, -y).rotate(degrees).translate(x, y))
    page.rotate(form.turn)
    writer.write(file := io.BytesIO())
    _, size, _, pixels = _pdftoppm(file.getvalue(), "-r", str(form.dpi), "-gray").split(b"\n", 3)
    return numpy.frombuffer(pixels, numpy.uint8).reshape(-1, int(size.split()[0]))


def _with_grain(grey: numpy.ndarray, seed: int) -> numpy.ndarray:
    light = grey.astype(numpy.float32) / 255
    for axis in (0, 1):
        light = (numpy.roll(light, 1, axis) + 6 * light + numpy.roll(light, -1, axis)) / 8
    grain = numpy.random.default_rng(seed).normal(0, _GRAIN, grey.shape)
    return (_INK + (_PAPER - _INK) * light + grain).clip(0, 255).astype(numpy.uint8)


def _pdftoppm(pdf: bytes, *options: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        command = ["pdftoppm", "-singlefile", *options, "-", f"{folder}/page"]
        subprocess.run(command, input=pdf, capture_output=True, check=True)
        return next(Path(folder).iterdir()).read_bytes()


def _strips(tiff: bytes, height: int) -> list[tuple[bytes, int]]:
    """The fax-coded strips of a little-endian TIFF, each with its height."""
    (start,) = struct.unpack_from("<I", tiff, 4)
    tags = {}
    for entry in range(start + 2, start + 2 + 12 * struct.unpack_from("<H", tiff, start)[0], 12):
        tag, kind, count, place = struct.unpack_from("<HHII", tiff, entry)
        layout = f"<{count}{'H' if kind == 3 else 'I'}"
        tags[tag] = struct.unpack_from(layout, tiff, place if struct.calcsize(layout) > 4 else entry + 8)
    offsets, (rows,), sizes = tags[273], tags[278], tags[279]
    return [
        (tiff[offset : offset + size], min(rows, height - top))
        for offset, size, top in zip(offsets, sizes, range(0, height, rows), strict=True)
    ]


def _jbig2(strips: list[tuple[bytes, int]], width: int, height: int) -> bytes:
    """A page of generic regions, which may be fax-coded. It has no dictionary of symbols."""
    segments, top = [(48, struct.pack(">IIIIBH", width, height, 0, 0, 0, 0))], 0
    for data, rows in strips:
        segments.append((38, struct.pack(">IIIIBB", width, rows, 0, top, 0, 1) + data))
        top += rows
    return b"".join(
        struct.pack(">IBBBI", number, kind, 0, 1, len(data)) + data
        for number, (kind, data) in enumerate(segments)
    )


def _pdf_of(strips: list[Strip], width: int, dpi: int) -> bytes:
    writer, images, left = PdfWriter(), DictionaryObject(), sum(rows for _, _, rows in strips)
    page = writer.add_blank_page(width * 72 / dpi, left * 72 / dpi)
    drawing = f"{72 / dpi} 0 0 {72 / dpi} 0 0 cm "
    for number, (entries, data, rows) in enumerate(strips):
        colours = "" if "/ColorSpace" in entries else "/ColorSpace /DeviceGray"
        image = _stream(f"/Subtype /Image /Width {width} /Height {rows} {colours} {entries}", data)
        images[NameObject(f"/I{number}")] = writer._add_object(image)
        left -= rows
        drawing += f"q {width} 0 0 {rows} 0 {left} cm /I{number} Do Q "
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/XObject"): images})
    page[NameObject("/Contents")] = writer._add_object(_stream("", drawing.encode()))
    writer.write(file := io.BytesIO())
    return file.getvalue()


def _stream(entries: str, data: bytes) -> StreamObject:
    text = b"<< /Length %d %s >>\nstream\n%s\nendstream " % (len(data), entries.encode(), data)
    return read_object(io.BytesIO(text), None)
