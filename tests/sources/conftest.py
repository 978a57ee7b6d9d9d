from datetime import UTC, datetime, timedelta

import pytest

from tests.sources.sites import SITES, CkanSite, keeping
from tests.stand_ins.federal_register import FederalRegisterSite


@pytest.fixture
def today():
    return datetime.now(UTC).date()


@pytest.fixture(params=SITES, ids=lambda site: site.source)
def site(request, me, today):
    """Each source in turn, with `me` as its archivist."""
    with request.param() as started:
        keeping(me, started, more=f"since = {today - timedelta(days=60)}")
        yield started


@pytest.fixture
def ckan(me):
    with CkanSite() as started:
        keeping(me, started)
        yield started


@pytest.fixture
def register(me, today):
    with FederalRegisterSite() as started:
        keeping(me, started, more=f"since = {today - timedelta(days=30)}")
        yield started
