import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.serving import running_service

SHARED_DATA = Path(os.environ.get("QDVMD_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public recordings, which the repository may not hold."""
    if not SHARED_DATA.is_dir():
        pytest.skip(f"needs the public recordings in {SHARED_DATA} (or set QDVMD_TEST_DATA)")
    return SHARED_DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With the recordings at hand there is no reason to skip, so a skip would only hide a fault."""
    report = yield
    if report.skipped and SHARED_DATA.is_dir():
        report.outcome = "failed"
        report.longrepr = f"skipped although {SHARED_DATA} exists: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shipped_service():
    """One `qdvmd serve` with its defaults, for the tests that change nothing in it."""
    with running_service() as service:
        yield service
