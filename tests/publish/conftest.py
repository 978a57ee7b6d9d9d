import os

import pytest

from tests.support.clones import PLAIN_GIT, Remote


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
