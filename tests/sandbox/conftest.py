import httpx
import pytest

from gr_pipeline.sandbox import Sandbox


@pytest.fixture
def box():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def http():
    with httpx.Client(trust_env=False, verify=False) as client:  # plain HTTP: skip loading certificates
        yield client
