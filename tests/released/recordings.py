"""The files recorded from commit adb1882, and how today's values are compared with them."""

import json
from pathlib import Path

FOLDER = Path(__file__).with_name("recorded")


def read(name):
    return json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))


def write(name, value):
    (FOLDER / f"{name}.json").write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", "utf-8")


def lost(released, today, where=""):
    """What `released` has and `today` lacks or has changed, one line each. Additions are not reported."""
    if isinstance(released, dict) and isinstance(today, dict):
        return [
            line
            for key, value in released.items()
            for line in (lost(value, today[key], f"{where}/{key}") if key in today else [f"{where}/{key}"])
        ]
    if isinstance(released, list) and isinstance(today, list):
        return [f"{where}: {item}" for item in released if all(lost(item, other) for other in today)]
    return [] if released == today else [f"{where}: was {released!r}, is {today!r}"]
