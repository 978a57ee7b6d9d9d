"""Keeps track of what a page has painted, to tell which of its words a reader can see."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, Self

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
    """The areas that were painted, in turn."""

    def __init__(self) -> None:
        self.turn = 0
        self._bands: dict[int, list[_Fill]] = defaultdict(list)

    def paint(self, box: Box, colour: Colour | None = None, *, is_opaque: bool = False) -> None:
        """`is_opaque` means that nothing shows through anywhere in the box. Only then is its colour known."""
        if min(box.right - box.left, box.top - box.bottom) < _THINNEST:
            return
        self.turn += 1
        for band in range(int(box.bottom // _BAND), int(box.top // _BAND) + 1)[:_MOST_BANDS]:
            self._bands[band].append(_Fill(box, colour if is_opaque else None, is_opaque, self.turn))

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
