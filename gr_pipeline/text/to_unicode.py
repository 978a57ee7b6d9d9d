"""Parses a font's `ToUnicode` map, which is the source of a PDF's text layer."""

import re

_HEX = rb"<([0-9A-Fa-f\s]*)>"
_PAIR = re.compile(_HEX + rb"\s*" + _HEX)
_RANGE = re.compile(_HEX + rb"\s*" + _HEX + rb"\s*(?:" + _HEX + rb"|\[([^\]]*)\])")
_LAST_CODE = 0xFFFF


def parse_to_unicode(data: bytes) -> dict[int, str]:
    """The text for each character code. Entries that hold no usable text are left out."""
    targets: dict[int, bytes] = {}
    for kind, body in re.findall(rb"(?s)beginbf(char|range)(.*?)endbf", data):
        if kind == b"char":
            targets |= {int.from_bytes(_bytes(code)): _bytes(text) for code, text in _PAIR.findall(body)}
            continue
        for low, high, first, listed in _RANGE.findall(body):
            codes = range(int.from_bytes(_bytes(low)), min(int.from_bytes(_bytes(high)), _LAST_CODE) + 1)
            if listed:
                targets |= zip(codes, map(_bytes, re.findall(_HEX, listed)), strict=False)
            else:
                start = _bytes(first)
                last = int.from_bytes(start[-2:])
                for code, unit in zip(codes, range(last, _LAST_CODE + 1), strict=False):
                    targets[code] = start[:-2] + unit.to_bytes(2)
    texts = {code: text.rjust(2, b"\0").decode("utf-16-be", "replace") for code, text in targets.items()}
    return {code: text for code, text in texts.items() if min(text) >= " " or text.isspace()}


def _bytes(digits: bytes) -> bytes:
    text = "".join(digits.decode().split())
    return bytes.fromhex(text + "0" * (len(text) % 2))
