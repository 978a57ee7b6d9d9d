"""The recordings beside the checkout, which are read in place. Without them, their tests skip."""

import gzip
import json
import os
import tarfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("REAL_DATA", CHECKOUT.parent / "shared" / "data"))


def real(name):
    if not (DATA / name).exists():
        pytest.skip(f"the recorded data ({name}) is not in ../shared/data")
    return DATA / name


def real_lines(name):
    path = real(name)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        return [json.loads(line) for line in file]


def unpack_real_ledger(root):
    with tarfile.open(real("ledger.tar.gz")) as archive:
        archive.extractall(root, filter="data")
