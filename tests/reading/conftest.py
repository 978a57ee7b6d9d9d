import pytest


@pytest.fixture
def kept(me):
    """Six GRs of two departments that have been crawled and downloaded."""
    documents = me.publish(6, departments=("05", "07"))
    me.monthly()
    assert me.run("weekly", "gr-site").counters["download_downloaded"] == 6
    return documents
