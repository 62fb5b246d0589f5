import httpx
import pytest


@pytest.fixture
def client(shipped_service):
    with httpx.Client(base_url=shipped_service.url, trust_env=False, timeout=120) as client:
        yield client
