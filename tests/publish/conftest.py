import os

import pytest

from tests.support.clones import PLAIN_GIT, Remote
from tests.support.github import GitHub


@pytest.fixture
def hub(box):
    os.environ |= {"HF_XET_CLIENT_RETRY_MAX_ATTEMPTS": "1", "HF_XET_CLIENT_RETRY_BASE_DELAY": "10ms"}
    yield box.hub
    assert box.hub.unknown == []


@pytest.fixture
def remote(box, tmp_path):
    os.environ |= PLAIN_GIT
    return Remote(tmp_path, box)


@pytest.fixture
def github():
    with GitHub() as started:
        yield started
    assert started.unknown == []
