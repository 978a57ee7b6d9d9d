import httpx
import pytest

from tests.stand_ins.clients import Client


@pytest.fixture
def http():
    with httpx.Client(trust_env=False, verify=False) as client:  # plain HTTP: skip loading certificates
        yield client


@pytest.fixture
def client(http, box):
    return Client(http, box)
