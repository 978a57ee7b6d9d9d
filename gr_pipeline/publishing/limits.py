"""Warnings as the dataset nears the Hub's limits."""

from collections import Counter
from collections.abc import Iterator

from gr_pipeline.domain.quantities import readable_size
from gr_pipeline.holders.hub.editor import DatasetEditor
from gr_pipeline.publishing.local import LedgerFacts

MOST_FILES = 100_000
MOST_IN_A_FOLDER = 10_000
FREE_STORAGE = 100 * 1000**3
_NEAR = 0.9


def nearing_limits(dataset: DatasetEditor, facts: LedgerFacts, paths: list[str]) -> Iterator[str]:
    """Counts what the ledger and this machine name, since listing a full dataset takes 170 requests."""
    files = facts.sha256_of.keys() | paths
    if len(files) >= MOST_FILES * _NEAR:
        yield (
            f"The dataset is to hold {len(files):,} files or more, and Hugging Face advises under "
            f"{MOST_FILES:,}. Tell them about it before uploads are refused."
        )
    if facts.pdf_bytes >= FREE_STORAGE * _NEAR:
        yield (
            f"The ledger's PDFs take {readable_size(facts.pdf_bytes)}. A free private dataset ends at "
            f"{readable_size(FREE_STORAGE)}, and a public one has no guarantee. Check the account's quota."
        )
    entries = Counter(path.rpartition("/")[0] for path in files)
    # Each run adds a folder to one of these, and only the dataset has them all.
    for folder in sorted({path.rsplit("/", 2)[0] for path in paths if path.startswith("LFS/runs/")}):
        entries[folder] = max(entries[folder], len(dataset.hub.folder(folder, dataset.head)))
    for folder, count in sorted(entries.items()):
        if count >= MOST_IN_A_FOLDER * _NEAR:
            yield (
                f"{folder}/ has {count:,} entries, and Hugging Face refuses more than "
                f"{MOST_IN_A_FOLDER:,}. Move the older ones into a subfolder."
            )
