import httpx
import pytest


@pytest.fixture
def http():
    with httpx.Client(trust_env=False, verify=False) as client:  # plain HTTP: skip loading certificates
        yield client
