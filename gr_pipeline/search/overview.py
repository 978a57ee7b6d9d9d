"""Counts a search's GRs by year and by department."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable

from gr_pipeline.search.index import Index


def by_year(index: Index, ranks: Iterable[int]) -> dict[str, int]:
    """Newest first, and only the years that have any."""
    ranks = sorted(ranks)
    counts = {
        year: bisect_left(ranks, end) - bisect_left(ranks, start)
        for year, start, end in index.summary["years"]
    }
    return {year: count for year, count in counts.items() if count}


def by_department(index: Index, ranks: Iterable[int]) -> dict[str, int]:
    """The one with the most GRs first."""
    counts, codes = Counter(map(index.departments.__getitem__, ranks)), index.summary["departments"]
    return {codes[place]: count for place, count in counts.most_common() if place < len(codes)}


def year_spans(years: Iterable[str]) -> str:
    """The years in a line, with those in a row given as the first and the last."""
    spans: list[list[int]] = []
    for year in sorted(int(year) for year in years if year.isdecimal()):
        if spans and spans[-1][-1] == year - 1:
            spans[-1][1:] = [year]
        else:
            spans.append([year])
    return ", ".join("–".join(map(str, span)) for span in spans)
