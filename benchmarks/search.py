"""Search at full size: its ranking on the recorded texts, and its costs with a text for every GR."""

import os
import shutil
import statistics
import tarfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import corpus, made_texts, ranking, site
from benchmarks.browser import CHROMIUM
from benchmarks.measure import cost_of
from gr_pipeline.context import Context
from gr_pipeline.search.years import cache_folder
from gr_pipeline.settings import Settings
from gr_pipeline.workspace.folders import Workspace

Report = Callable[..., None]
A_DAY = 100  # GRs
_REPEATS = 3


def measure(folder: Path, rows: int, report: Report) -> None:
    if not ranking.TEXTS.exists():
        report("Search", "not measured: the recorded texts are absent")
        return
    real, later, made = (Workspace(folder / name) for name in ("real", "later", "made"))
    write_real(real, rows)
    write_later(real, later)
    measure_ranking(real, [name for name in ranking.TARGETS if name != "across"], "", report)
    measure_ranking(later, ["across"], ranking.BEFORE_THE_TEXTS, report)

    archive = made_texts.MadeArchive(real, made)
    total = len(archive.records)
    archive.add(range(total - A_DAY))
    measure_update(made, "The whole index", "600 s, 2,048 MiB", report)
    archive.add(range(total - A_DAY, total))
    measure_update(made, f"The index, after {A_DAY} more GRs", "30 s", report)
    measure_searches(made, report)
    site.measure_build(made.root, "text for all", report)
    site.measure_visits(made.root / "export/site", report)


def write_real(workspace: Workspace, rows: int) -> None:
    """The recorded rows, with the recorded texts."""
    corpus.write_ledger(workspace.ledger, corpus.documents(rows))
    folder = workspace.root.parent
    with tarfile.open(ranking.TEXTS / "mahGRs.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    cost_of(["import-texts", "--source", str(folder / "mahGRs")], _settings(workspace))


def write_later(real: Workspace, later: Workspace) -> None:
    """The same, as if only the later GRs had been read."""
    shutil.copytree(real.root, later.root, copy_function=os.link)
    for path in later.facts.iterdir():
        if path.stem <= ranking.BEFORE_THE_TEXTS[:4]:
            path.unlink()


def measure_ranking(workspace: Workspace, names: list[str], until: str, report: Report) -> None:
    context = Context(Settings.from_env({}, root=workspace.root))
    cost_of(["site", "--json"], _settings(workspace))
    for name in names:
        typed = [words for _, words in ranking.queries(name)]
        pages = ranking.first_pages(context, typed, until)
        tuned, tested = ranking.shares(context, name, pages)
        report(
            f"`{name}` in the first 20", f"{tested:.0f}% (tuning half {tuned:.0f}%)", ranking.TARGETS[name]
        )
        if CHROMIUM:
            of_site = ranking.first_pages_of_site(workspace.root / "export/site", typed, until)
            same = sum(ours == theirs for ours, theirs in zip(pages, of_site, strict=True))
            report(f"`{name}`, same first page in Chromium", f"{same} of {len(typed)}", "all")


def measure_update(workspace: Workspace, label: str, target: str, report: Report) -> None:
    cost = cost_of(["search", "pension", "--json"], _settings(workspace))
    size = sum(path.stat().st_size for path in cache_folder(workspace).rglob("*"))
    report(label, f"{cost.cpu:.0f} s; the cache has {size / 1e6:,.0f} MB", target, cost.mebibytes)


def measure_searches(workspace: Workspace, report: Report) -> None:
    for words in site.QUERIES:
        costs = [cost_of(["search", words, "--json"], _settings(workspace)) for _ in range(_REPEATS)]
        seconds = statistics.median(cost.cpu for cost in costs)
        report(f"`search {words}`", f"{seconds:.2f} s", "0.5 s, 200 MiB", costs[0].mebibytes)


def _settings(workspace: Workspace) -> dict[str, str]:
    return {"GR_ROOT": str(workspace.root)}
