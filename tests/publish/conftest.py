import os

import pytest

from tests.stand_ins import Sandbox
from tests.support.archivist import Archivist
from tests.support.clones import PLAIN_GIT, Remote
from tests.support.syncing import sync


@pytest.fixture(scope="session")
def dataset_after(tmp_path_factory):
    """Gives the files that a first sync of some rows leaves, for tests that start from there."""

    def first_sync(*rows):
        with Sandbox() as box:
            me = Archivist(tmp_path_factory.mktemp("first-sync"), box)
            me.put(*rows)
            assert sync(me).status == "ok"
            return {path: bytes(content) for path, content in box.hub.files.items()}

    return first_sync


@pytest.fixture(autouse=True)
def _few_likely_years(monkeypatch):
    """A dataset without a manifest is asked for each of them by name, which is slow for two centuries."""
    monkeypatch.setattr("gr_pipeline.publish.manifest.LIKELY_YEARS", range(2025, 2027))


@pytest.fixture
def hub(box):
    os.environ |= {"HF_XET_CLIENT_RETRY_MAX_ATTEMPTS": "1", "HF_XET_CLIENT_RETRY_BASE_DELAY": "10ms"}
    yield box.hub
    assert box.hub.unknown == []


@pytest.fixture
def remote(box, tmp_path):
    os.environ |= PLAIN_GIT
    return Remote(tmp_path, box)
