from contextlib import closing

import httpx
import pytest

from qdvmd.monitoring import Monitor
from tests.monitoring.machines import LEARN_S, ONE_MODEL, Sensor, declared
from tests.serving import running_service

ASSETS_FILE = """
[assets.from-file]
name = "Feed pump"
rpm = 1770

[assets.from-file.points.drive-end]
sample_rate_hz = 12000
axes = ["x", "y"]
unit = "g"
bearing = 6205
"""


@pytest.fixture
def monitor():
    with closing(Monitor()) as monitor:
        yield monitor


@pytest.fixture
def sensor(monitor):
    """Of a commissioned point with no bearing, unit or classifier."""
    sensor = Sensor(monitor.declare("pump", declared()))
    assert sensor.run(LEARN_S) == "normal"
    return sensor


@pytest.fixture(scope="package")
def plant_state(tmp_path_factory):
    return tmp_path_factory.mktemp("state")


@pytest.fixture(scope="package")
def plant(plant_state, tmp_path_factory):
    """A client of a real service."""
    assets = tmp_path_factory.mktemp("settings") / "assets.toml"
    assets.write_text(ASSETS_FILE)
    with (
        running_service(*ONE_MODEL, "--state", plant_state, "--assets", assets) as service,
        httpx.Client(base_url=service.url, trust_env=False, timeout=120) as client,
    ):
        yield client
        assert "Traceback" not in service.log
