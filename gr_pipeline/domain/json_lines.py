"""One value as one line of a JSON Lines file."""

import json

# JSON allows these unescaped, but some readers end a line at them.
_LINE_BREAKS = {chr(point): f"\\u{point:04x}" for point in (0x85, 0x2028, 0x2029)}


def json_line(value: object, *, sort_keys: bool = True) -> str:
    """With unescaped letters, and without the line end."""
    text = json.dumps(value, sort_keys=sort_keys, ensure_ascii=False)
    for character, escape in _LINE_BREAKS.items():  # far quicker than `translate`
        text = text.replace(character, escape)
    return text
