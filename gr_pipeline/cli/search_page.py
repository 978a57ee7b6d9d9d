"""A search's results laid out for a person."""

from collections.abc import Iterator
from typing import Any

from gr_pipeline.cli.pages import wrapped
from gr_pipeline.ledger.source import Source
from gr_pipeline.result import Result

_ORDERS = {"best": "best", "newest": "newest", "oldest": "oldest", "cited": "most cited"}
_BARS = "▁▂▃▄▅▆▇█"
_MOST_YEARS, _MOST_DEPARTMENTS, _YEARS_IN_CHART = 6, 4, 30


def search_page(rules: Source, result: Result) -> Iterator[str]:
    rows, shown = result.tables["records"], result.counters["shown"]
    for place, row in enumerate(rows):
        if place == shown:
            yield "These have only some of the words:\n"
        yield from _gr(row)
    matches = result.counters["matches"]
    total = f"{matches:,} {rules.worded('GR')}{'' if matches == 1 else 's'}"
    if shown < matches:
        yield f"The {_ORDERS[result.tables['query'][0]['sort']]} {shown:,} of {total}; --limit shows more."
    elif result.counters["partial"]:
        yield f"{total} found with every word."
    else:
        yield f"{total} found."
    yield from _counts(result.tables["years"], result.tables["departments"])
    if rows:
        yield "`gr-pipeline show CODE` says where to read one."


def _gr(row: dict[str, Any]) -> Iterator[str]:
    facts = (str(row["gr_date"] or "undated"), row["unique_code"], row["department_code"], row["gone"])
    yield wrapped("  ".join(filter(None, facts)))
    yield wrapped(row["title"], "  ")
    yield from (wrapped(row[field], "  ") for field in ("subject", "number") if row[field])
    if row["sentence"]:
        pieces = [f"*{piece}*" if piece in row["marked"] else piece for piece in row["sentence"].split()]
        yield wrapped(" ".join(pieces), "  > ")
    if row["lacks"]:
        yield wrapped(f"Lacks: {', '.join(row['lacks'])}", "  ")
    yield ""


def _counts(years: list[dict[str, Any]], departments: list[dict[str, Any]]) -> Iterator[str]:
    dated = {int(row["year"]): row["matches"] for row in years if row["year"].isdecimal()}
    if len(dated) > 1:
        span = range(max(min(dated), max(dated) - _YEARS_IN_CHART), max(dated) + 1)
        chart = "".join(_bar(dated.get(year, 0), max(dated.values())) for year in span)
        yield f"  {span[0]} {chart} {span[-1]}"
        yield wrapped(_some(years, "year", _MOST_YEARS), "  --since, --until  ")
    if len(departments) > 1:
        yield wrapped(_some(departments, "department_code", _MOST_DEPARTMENTS), "  --department      ")


def _bar(count: int, most: int) -> str:
    if not count:
        return " "
    return _BARS[(len(_BARS) - 1) * count // most]


def _some(rows: list[dict[str, Any]], name: str, most: int) -> str:
    counts = [f"{row[name]} ({row['matches']:,})" for row in rows[:most]]
    if len(rows) > most:
        counts.append(f"others ({sum(row['matches'] for row in rows[most:]):,})")
    return ", ".join(counts)
