import pytest


@pytest.fixture(autouse=True)
def _one_calendar(me):
    me.box.now = me.clock.now
