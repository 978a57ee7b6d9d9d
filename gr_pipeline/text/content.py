"""Follows a page's drawing instructions, and those of its forms, to find its text and where it stands."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from pypdf import PageObject
from pypdf.generic import ContentStream

from gr_pipeline.text.fonts import Font, load_font
from gr_pipeline.text.objects import elements, entry
from gr_pipeline.text.results import UNKNOWN

Matrix = tuple[float, ...]
_IDENTITY: Matrix = (1, 0, 0, 1, 0, 0)
_INVISIBLE = (3, 7)  # the rendering modes of a scanner's own OCR
_DEEPEST_FORM = 16
_WORD_GAP = 0.5  # a jump within a string, in font sizes, that parts two words


@dataclass(frozen=True)
class Run:
    """Text drawn in one go, in drawing order. Positions are measured along and across its direction."""

    text: str
    start: float
    end: float
    baseline: float
    size: float
    degrees: int


@dataclass
class Drawing:
    """What a page draws: text, and the images and curves that may be pictures of text."""

    runs: list[Run] = field(default_factory=list)
    image_area: float = 0
    curves: int = 0


@dataclass
class _State:
    """The part of the graphics state that `q` saves and text depends on."""

    matrix: Matrix = _IDENTITY
    font: Font = field(default_factory=Font)
    size: float = 1
    character_spacing: float = 0
    word_spacing: float = 0
    scale: float = 100
    leading: float = 0
    mode: float = 0


_SETTINGS = {
    b"Tc": "character_spacing",
    b"Tw": "word_spacing",
    b"Tz": "scale",
    b"TL": "leading",
    b"Tr": "mode",
}


def _multiply(first: Matrix, second: Matrix) -> Matrix:
    a, b, c, d, e, f = first
    g, h, i, j, k, m = second
    return (a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j, e * g + f * i + k, e * h + f * j + m)


def _shift(matrix: Matrix, x: float, y: float) -> Matrix:
    return _multiply((1, 0, 0, 1, x, y), matrix)


class ContentReader:
    """Reads the pages of one PDF, loading each of its fonts once."""

    def __init__(self) -> None:
        self._fonts: dict[int, tuple[Any, Font]] = {}  # holding the source keeps its id from being reused
        self._drawing = Drawing()

    def read(self, page: PageObject) -> Drawing:
        self._drawing = Drawing()
        contents = page.get_contents()
        if contents is not None:
            self._follow(contents, entry(page, "/Resources"), _State(), depth=0)
        elif "/Contents" in page:
            raise ValueError("the page's contents are missing")
        return self._drawing

    def _follow(self, stream: ContentStream, resources: Any, state: _State, depth: int) -> None:
        saved: list[_State] = []
        line = cursor = _IDENTITY
        operands: Any
        for operands, operator in stream.operations:
            match operator:
                case b"q":
                    saved.append(replace(state))
                case b"Q" if saved:
                    state = saved.pop()
                case b"cm":
                    state.matrix = _multiply(tuple(map(float, operands)), state.matrix)
                case b"BT":
                    line = cursor = _IDENTITY
                case b"Tm":
                    line = cursor = tuple(map(float, operands))
                case b"Td" | b"TD":
                    line = cursor = _shift(line, float(operands[0]), float(operands[1]))
                    if operator == b"TD":
                        state.leading = -float(operands[1])
                case b"Tf":
                    state.font = self._font(entry(entry(resources, "/Font"), operands[0]))
                    state.size = float(operands[1])
                case b"TJ":
                    cursor = self._show(operands[0], state, cursor)
                case b"Tj":
                    cursor = self._show(operands, state, cursor)
                case b"T*" | b"'" | b'"':
                    if operator == b'"':
                        state.word_spacing, state.character_spacing = map(float, operands[:2])
                    line = _shift(line, 0, -state.leading)
                    cursor = self._show(operands[-1:], state, line)
                case b"Do":
                    self._place(entry(entry(resources, "/XObject"), operands[0]), resources, state, depth)
                case b"INLINE IMAGE":
                    self._add_image(state)
                case b"c" | b"v" | b"y":
                    self._drawing.curves += 1
                case _ if operator in _SETTINGS:
                    setattr(state, _SETTINGS[operator], float(operands[0]))

    def _font(self, source: Any) -> Font:
        if id(source) not in self._fonts:
            self._fonts[id(source)] = (source, load_font(source))
        return self._fonts[id(source)][1]

    def _place(self, xobject: Any, resources: Any, state: _State, depth: int) -> None:
        if entry(xobject, "/Subtype") != "/Form":
            self._add_image(state)
            return
        if depth >= _DEEPEST_FORM:
            raise ValueError("forms are nested too deeply")
        matrix = tuple(map(float, elements(entry(xobject, "/Matrix")))) or _IDENTITY
        inner = replace(state, matrix=_multiply(matrix, state.matrix))
        self._follow(ContentStream(xobject, None), entry(xobject, "/Resources", resources), inner, depth + 1)

    def _add_image(self, state: _State) -> None:
        a, b, c, d = state.matrix[:4]
        self._drawing.image_area += abs(a * d - b * c)

    def _show(self, items: list[Any], state: _State, cursor: Matrix) -> Matrix:
        """Record the text of one instruction, and return the cursor behind it."""
        font, pieces, advance = state.font, [], 0.0
        reach = 0.0  # the cursor steps back to place a vowel sign, so the text can end beyond it
        for item in items:
            if isinstance(item, int | float):
                advance -= float(item) * state.size / 1000
                if advance - reach > _WORD_GAP * abs(state.size):
                    pieces.append(" ")
                continue
            for code in font.codes(item.original_bytes):
                pieces.append(font.texts.get(code, UNKNOWN))
                advance += font.widths.get(code, font.default_width) * state.size / 1000
                advance += state.character_spacing
                reach = max(reach, advance)
                if code == 0x20 and not font.two_byte:
                    advance += state.word_spacing
        advance, reach = advance * state.scale / 100, reach * state.scale / 100
        if pieces and state.mode not in _INVISIBLE:
            a, b, c, d, x, y = _multiply(cursor, state.matrix)
            angle = math.atan2(b, a)
            start = x * math.cos(angle) + y * math.sin(angle)
            baseline = y * math.cos(angle) - x * math.sin(angle)
            end, size = start + reach * math.hypot(a, b), abs(state.size) * math.hypot(c, d)
            self._drawing.runs.append(
                Run("".join(pieces), start, end, baseline, size, round(math.degrees(angle)))
            )
        return _shift(cursor, advance, 0)
