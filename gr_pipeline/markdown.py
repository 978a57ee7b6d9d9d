"""A result as Markdown, in which any text stays text."""

import re

from gr_pipeline.result import Result, Table

_MOST_LISTED = 20
_LONGEST_TABLE = 100
# An underscore within a word is no markup, and escaping it would hide names from a search of the file.
_MARKUP = re.compile(r"[\\`*\[\]|~#!$]|(?<![^\W_])_|_(?![^\W_])")


def escaped(value: object) -> str:
    text = " ".join(shown(value).split())
    return _MARKUP.sub(r"\\\g<0>", text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def shown(value: object) -> str:
    if value is None:
        return ""
    if type(value) is int:
        return f"{value:,}"
    return str(value)


def heading_of(name: str) -> str:
    words = re.sub(r"\b(pdf|lfs|gr|url)(?=s?\b)", lambda word: word[0].upper(), name.replace("_", " "))
    return words[:1].upper() + words[1:]


def table(rows: Table) -> str:
    columns = list(rows[0])
    lines = [
        [escaped(heading_of(column)) for column in columns],
        ["--:" if type(rows[0][column]) is int else "---" for column in columns],
        *([escaped(row.get(column)) for column in columns] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def summary(result: Result) -> str:
    """A result's counters that are not zero, its tables and its first few errors."""
    parts = [f"## {escaped(result.command)}: {result.status}", *map(escaped, result.notes)]
    counters = [{"counter": name, "value": value} for name, value in result.counters.items() if value]
    if counters:
        parts.append(table(counters))
    for title, entries in (("Errors", result.errors), ("Warnings", result.warnings)):
        lines = [f"- {escaped(entry)}" for entry in entries[:_MOST_LISTED]]
        if len(entries) > _MOST_LISTED:
            lines.append(f"- and {len(entries) - _MOST_LISTED:,} more")
        if lines:
            parts += [f"### {title}", "\n".join(lines)]
    for name, rows in result.tables.items():
        if 0 < len(rows) <= _LONGEST_TABLE:
            parts += [f"### {heading_of(name)}", table(rows)]
    return "\n\n".join(parts) + "\n"
