"""Follows a page's drawing instructions, and those of its forms, to find the text that a reader sees."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from pypdf import PageObject
from pypdf.generic import ContentStream

from gr_pipeline.text.fonts import Font, elements, entry, load_font

Colour = tuple[float, ...]  # red, green and blue, from 0 to 1
WHITE: Colour = (1, 1, 1)
BLACK: Colour = (0, 0, 0)
_SAME_COLOUR = 0.04
_THINNEST = 3  # points; anything thinner is a rule
_BAND, _MOST_BANDS = 20, 1000  # fills are filed by their height on the page, in bands of so many points


class Box(NamedTuple):
    """An upright rectangle on the page, in points."""

    left: float
    bottom: float
    right: float
    top: float

    @classmethod
    def around(cls, points: Iterable[tuple[float, float]]) -> Self:
        across, up = zip(*points, strict=True)
        return cls(min(across), min(up), max(across), max(up))

    @property
    def area(self) -> float:
        return max(0, self.right - self.left) * max(0, self.top - self.bottom)

    def within(self, other: "Box") -> "Box":
        """The part that the two share. Its sides are the wrong way round if there is none."""
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def touches(self, other: "Box") -> bool:
        is_beside = min(self.right, other.right) < max(self.left, other.left)
        return not is_beside and max(self.bottom, other.bottom) <= min(self.top, other.top)


class _Fill(NamedTuple):
    box: Box
    colour: Colour | None
    is_opaque: bool
    turn: int


class Canvas:
    """The areas that a page has painted, in turn, which tell whether a reader can see a word."""

    def __init__(self) -> None:
        self.turn = 0
        self._bands: dict[int, list[_Fill]] = defaultdict(list)

    def paint(self, box: Box, colour: Colour | None = None, *, is_opaque: bool = False) -> None:
        """`is_opaque` means that nothing shows through anywhere in the box. Only then is its colour known."""
        if min(box.right - box.left, box.top - box.bottom) < _THINNEST:
            return
        if not is_opaque:
            colour = None
        self.turn += 1
        for band in range(int(box.bottom // _BAND), int(box.top // _BAND) + 1)[:_MOST_BANDS]:
            self._bands[band].append(_Fill(box, colour, is_opaque, self.turn))

    def shows(self, box: Box, colour: Colour | None, turn: int) -> bool:
        """Whether a word that was drawn at that turn is neither covered nor the colour of its ground."""
        grounds: list[Colour | None] = []
        for fill in reversed(self._bands.get(int((box.bottom + box.top) / 2 // _BAND), ())):
            if not fill.box.touches(box):
                continue
            is_whole = fill.is_opaque and fill.box.within(box) == box
            if fill.turn <= turn:
                grounds.append(fill.colour)
                if is_whole:
                    break
            elif is_whole:
                return False
        else:
            grounds.append(WHITE)
        return not all(_is_same(colour, ground) for ground in grounds)


def colour_of(values: list[float]) -> Colour | None:
    """From grey, RGB or CMYK."""
    if len(values) == 1:
        return (values[0],) * 3
    if len(values) == 4:
        return tuple((1 - ink) * (1 - values[3]) for ink in values[:3])
    if len(values) == 3:
        return tuple(values)
    return None


def _is_same(first: Colour | None, second: Colour | None) -> bool:
    if first is None or second is None:
        return False
    return all(abs(one - other) < _SAME_COLOUR for one, other in zip(first, second, strict=True))


Matrix = tuple[float, ...]
Point = tuple[float, float]
_IDENTITY: Matrix = (1, 0, 0, 1, 0, 0)
_FILLED = (0, 4)  # the rendering modes that draw no outline
_INVISIBLE = (3, 7)  # those of a scanner's own OCR
_DEEPEST_FORM = 16
_PLAIN_COLOUR_SPACES = ("/DeviceGray", "/DeviceRGB", "/DeviceCMYK", "/CalGray", "/CalRGB", "/ICCBased")
_MASKS = ("/Mask", "/SMask", "/ImageMask", "/SMaskInData", "/OC")
# Distances in font sizes.
_WORD_GAP = 0.5  # a jump within a string that parts two words
_SAME_PLACE = 0.1  # text that is drawn again this near only looks bolder
_LETTER_HEIGHT = 0.5


class Run(NamedTuple):
    """A word, a part of one, or a space. Positions are measured along and across its direction."""

    text: str
    start: float
    end: float
    baseline: float
    size: float
    degrees: int
    font: Font


class _Drawn(NamedTuple):
    run: Run
    box: Box | None  # a space has none
    colour: Colour | None
    turn: int


@dataclass
class Drawing:
    """What a page draws: text, and the images and curves that may be pictures of text."""

    runs: list[Run] = field(default_factory=list)
    image_share: float = 0  # of the page's area
    curves: int = 0


@dataclass
class _State:
    """The part of the graphics state that `q` saves and text depends on."""

    clip: Box
    is_clip_exact: bool = True  # or else `clip` is only a box around it
    matrix: Matrix = _IDENTITY
    colour: Colour | None = BLACK
    has_plain_colours: bool = True
    opacity: float = 1
    is_blended: bool = False
    font: Font = field(default_factory=Font)
    size: float = 1
    character_spacing: float = 0
    word_spacing: float = 0
    scale: float = 100
    leading: float = 0
    mode: float = 0

    @property
    def covers(self) -> bool:
        """Whether a rectangle that is painted now hides all that lies in its box."""
        is_upright = self.matrix[1:3] == (0, 0)
        return is_upright and self.is_clip_exact and self.opacity == 1 and not self.is_blended


_SETTINGS = {
    b"Tc": "character_spacing",
    b"Tw": "word_spacing",
    b"Tz": "scale",
    b"TL": "leading",
    b"Tr": "mode",
}
_PATH_PARTS = {b"re", b"m", b"l", b"c", b"v", b"y", b"W", b"W*"}
_FILLS = {b"f", b"F", b"f*", b"B", b"B*", b"b", b"b*"}
_PATH_ENDS = _FILLS | {b"n", b"S", b"s"}
_COLOURINGS = {b"g", b"rg", b"k", b"cs", b"sc", b"scn", b"gs"}


def _multiply(first: Matrix, second: Matrix) -> Matrix:
    a, b, c, d, e, f = first
    g, h, i, j, k, m = second
    return (a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j, e * g + f * i + k, e * h + f * j + m)


def _shift(matrix: Matrix, x: float, y: float) -> Matrix:
    return _multiply((1, 0, 0, 1, x, y), matrix)


def _box_on_page(points: list[Point], matrix: Matrix) -> Box:
    a, b, c, d, e, f = matrix
    return Box.around([(a * x + c * y + e, b * x + d * y + f) for x, y in points])


def _corners(left: float, bottom: float, right: float, top: float) -> list[Point]:
    return [(left, bottom), (left, top), (right, bottom), (right, top)]


class ContentReader:
    """Reads the pages of one PDF, loading each of its fonts once."""

    def __init__(self) -> None:
        self._fonts: dict[int, tuple[Any, Font]] = {}  # holding the source keeps its id from being reused

    def read(self, page: PageObject) -> Drawing:
        self._drawing, self._canvas = Drawing(), Canvas()
        self._drawn: list[_Drawn] = []
        self._page = _box_on_page(_corners(*map(float, page.cropbox)), _IDENTITY)
        contents = page.get_contents()
        if contents is not None:
            self._follow(contents, entry(page, "/Resources"), _State(self._page), depth=0)
        elif "/Contents" in page:
            raise ValueError("the page's contents are missing")
        seen = (
            run for run, box, colour, turn in self._drawn if not box or self._canvas.shows(box, colour, turn)
        )
        self._drawing.runs = list(_without_overprints(seen))
        return self._drawing

    def _follow(self, stream: ContentStream, resources: Any, state: _State, depth: int) -> None:
        saved: list[_State] = []
        path: list[tuple[Any, bytes]] = []
        line = cursor = _IDENTITY
        operands: Any
        for operands, operator in stream.operations:
            match operator:
                case b"q":
                    saved.append(copy(state))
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
                    self._add_image(state, has_mask=True)
                case b"sh":
                    self._canvas.paint(state.clip)
                case _ if operator in _PATH_PARTS:
                    path.append((operands, operator))
                    self._drawing.curves += operator in (b"c", b"v", b"y")
                case _ if operator in _PATH_ENDS:
                    self._end_path(path, state, is_filled=operator in _FILLS)
                    path = []
                case _ if operator in _COLOURINGS:
                    _set_colour(state, operator, operands, resources)
                case _ if operator in _SETTINGS:
                    setattr(state, _SETTINGS[operator], float(operands[0]))

    def _font(self, source: Any) -> Font:
        if id(source) not in self._fonts:
            self._fonts[id(source)] = (source, load_font(source))
        return self._fonts[id(source)][1]

    def _place(self, xobject: Any, resources: Any, state: _State, depth: int) -> None:
        if entry(xobject, "/Subtype") != "/Form":
            self._add_image(state, has_mask=any(entry(xobject, key) not in (None, False) for key in _MASKS))
            return
        if depth >= _DEEPEST_FORM:
            raise ValueError("forms are nested too deeply")
        inner = copy(state)
        matrix = tuple(map(float, elements(entry(xobject, "/Matrix")))) or _IDENTITY
        inner.matrix = _multiply(matrix, state.matrix)
        inner.is_blended |= state.opacity < 1  # a group keeps this opacity, whatever it sets itself
        bounds = elements(entry(xobject, "/BBox"))
        if bounds:
            inner.clip = state.clip.within(_box_on_page(_corners(*map(float, bounds)), inner.matrix))
        self._follow(ContentStream(xobject, None), entry(xobject, "/Resources", resources), inner, depth + 1)

    def _add_image(self, state: _State, *, has_mask: bool) -> None:
        box = state.clip.within(_box_on_page(_corners(0, 0, 1, 1), state.matrix))
        self._drawing.image_share += box.area / (self._page.area or 1)
        self._canvas.paint(box, is_opaque=state.covers and not has_mask)

    def _end_path(self, path: list[tuple[Any, bytes]], state: _State, *, is_filled: bool) -> None:
        parts = [(list(map(float, operands)), operator) for operands, operator in path if operands]
        is_clip = len(parts) < len(path)
        if not (parts and (is_filled or is_clip)):
            return
        points: list[Point] = []
        for numbers, operator in parts:
            if operator == b"re":
                x, y, width, height = numbers
                points += _corners(x, y, x + width, y + height)
            else:
                points += zip(numbers[::2], numbers[1::2], strict=False)
        box = state.clip.within(_box_on_page(points, state.matrix))
        is_upright = state.matrix[1:3] == (0, 0)
        is_exact = state.is_clip_exact and is_upright and [operator for _, operator in parts] == [b"re"]
        if is_filled:
            self._canvas.paint(
                box, state.colour, is_opaque=is_exact and state.covers and state.colour is not None
            )
        if is_clip:
            state.clip, state.is_clip_exact = box, is_exact

    def _show(self, items: list[Any], state: _State, cursor: Matrix) -> Matrix:
        """Record the text of one instruction, and return the cursor behind it."""
        pieces, advance = _words_and_spaces(items, state)
        if pieces and state.mode not in _INVISIBLE and (state.opacity or state.mode not in _FILLED):
            self._add_runs(pieces, state, _multiply(cursor, state.matrix))
        return _shift(cursor, advance * state.scale / 100, 0)

    def _add_runs(self, pieces: list["_Piece"], state: _State, matrix: Matrix) -> None:
        a, b, c, d, x, y = matrix
        angle, scale, height = math.atan2(b, a), state.scale / 100, _LETTER_HEIGHT * state.size
        # The instruction is judged whole, since a font that gives no widths puts its last words too far out.
        if not state.clip.touches(_box_on_page([(0, 0), (pieces[-1].end * scale, height)], matrix)):
            return
        origin = x * math.cos(angle) + y * math.sin(angle)
        baseline = y * math.cos(angle) - x * math.sin(angle)
        stretch, size = scale * math.hypot(a, b), abs(state.size) * math.hypot(c, d)
        colour = state.colour if state.mode in _FILLED else None
        for piece in pieces:
            start, end = origin + piece.start * stretch, origin + piece.end * stretch
            run = Run(piece.text, start, end, baseline, size, round(math.degrees(angle)), state.font)
            box = None
            if piece.text != " ":
                box = _box_on_page([(piece.start * scale, 0), (piece.end * scale, height)], matrix)
            self._drawn.append(_Drawn(run, box, colour, self._canvas.turn))


@dataclass(slots=True)
class _Piece:
    text: str
    start: float
    end: float


def _words_and_spaces(items: list[Any], state: _State) -> tuple[list[_Piece], float]:
    """The words and spaces of one instruction, and how far it moves the cursor."""
    font, size, advance = state.font, abs(state.size), 0.0
    pieces: list[_Piece] = []
    last_code, last_place = -1, 0.0
    for item in items:
        if isinstance(item, int | float):
            advance -= float(item) * state.size / 1000
            reach = pieces[-1].end if pieces else 0.0
            if advance - reach > _WORD_GAP * size:
                pieces.append(_Piece(" ", reach, advance))
            continue
        for code in font.codes(item.original_bytes):
            text, place = font.texts.get(code, font.missing), advance
            width = font.widths.get(code, font.default_width) * state.size / 1000
            advance += width + state.character_spacing
            if code == 0x20 and not font.two_byte:
                advance += state.word_spacing
            if code == last_code and abs(place - last_place) < _SAME_PLACE * abs(width):
                continue
            last_code, last_place = code, place
            if text.isspace():
                pieces.append(_Piece(" ", place, advance))
            elif pieces and pieces[-1].text != " ":
                pieces[-1].text += text
                # The cursor steps back to place a vowel sign, so the word can end beyond it.
                pieces[-1].end = max(pieces[-1].end, advance)
            else:
                pieces.append(_Piece(text, place, advance))
    return pieces, advance


def _set_colour(state: _State, operator: bytes, operands: list[Any], resources: Any) -> None:
    if operator == b"gs":
        settings = entry(entry(resources, "/ExtGState"), operands[0])
        state.opacity = float(entry(settings, "/ca", state.opacity))
        state.is_blended |= entry(settings, "/BM", "/Normal") != "/Normal"
        state.is_blended |= entry(settings, "/SMask", "/None") != "/None"
    elif operator == b"cs":
        space = entry(entry(resources, "/ColorSpace"), operands[0], operands[0])
        state.has_plain_colours = (elements(space) or [space])[0] in _PLAIN_COLOUR_SPACES
        state.colour = None
    elif operator in (b"sc", b"scn") and not state.has_plain_colours:
        state.colour = None
    else:
        state.colour, state.has_plain_colours = colour_of(list(map(float, operands))), True


def _without_overprints(runs: Iterator[Run]) -> Iterator[Run]:
    """Leave out what is drawn again in the same place, as is done to make a font look bold."""
    earlier: dict[tuple[str, int, int], list[Run]] = defaultdict(list)
    for run in runs:
        near, row = _SAME_PLACE * run.size, round(run.baseline / 4)
        others = (
            other for step in (-1, 0, 1) for other in earlier.get((run.text, run.degrees, row + step), ())
        )
        if not any(
            abs(it.start - run.start) < near and abs(it.baseline - run.baseline) < near for it in others
        ):
            earlier[run.text, run.degrees, row].append(run)
            yield run
