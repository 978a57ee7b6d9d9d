"""`status --copies`: how well each department and year is held, and how the sources perform."""

from collections import Counter, defaultdict
from typing import get_args

from gr_pipeline.domain.quantities import readable_size
from gr_pipeline.domain.record import Place
from gr_pipeline.domain.result import Result
from gr_pipeline.domain.tally import copies
from gr_pipeline.domain.versions import verified_copies
from gr_pipeline.storage.ledger import Ledger
from gr_pipeline.storage.run_files import RunFiles
from gr_pipeline.storage.workspace import Workspace


def report_copies(workspace: Workspace, result: Result) -> None:
    wanted = workspace.config.wanted
    columns = [
        *(f"copies_{number}" for number in range(len(wanted) + 1)),
        *(f"verified_{number}" for number in range(len(wanted) + 1)),
        "bytes_held",
    ]
    groups: dict[tuple[str, str], dict[str, int]] = defaultdict(lambda: dict.fromkeys(columns, 0))
    came_from: Counter[str | None] = Counter()
    for record in (
        row for row in Ledger(workspace.ledger) if not row.has_no_file and workspace.config.permits(row)
    ):
        group = groups[record.department, record.partition]
        group[f"copies_{copies(record, wanted)}"] += 1
        group[f"verified_{verified_copies(record, wanted)}"] += 1
        for version in record.versions:
            if version.sha256:  # any other size is the listing's estimate, or Wayback's compressed one
                group["bytes_held"] += version.size or 0
                came_from[version.source] += 1
    result.tables["copies"] = [
        {"department": department, "year": year, **group}
        for (department, year), group in sorted(groups.items())
    ]
    result.count("bytes_held", sum(group["bytes_held"] for group in groups.values()))
    tries = Counter(
        (entry.get("source"), entry.get("outcome") == "ok")
        for run in RunFiles.all(workspace)
        for entry in run.downloads()
        if entry.get("outcome") != "interrupted"  # by a signal or a budget, which says nothing of the source
    )
    result.tables["sources"] = [
        {
            "source": source,
            "pdfs_in_ledger": came_from[source],
            "tries_succeeded": tries[source, True],
            "tries_failed": tries[source, False],
        }
        for source in get_args(Place)
    ]
    result.note(
        f"{readable_size(result.counters['bytes_held'])} are held in {came_from.total():,} hashed "
        f"{workspace.conventions.worded('PDFs')}. "
        "A copy on Hugging Face counts once a later run has seen it there; tries are this machine's."
    )
