import pytest

from qdvmd.errors import InputError
from qdvmd.monitoring import read_assets
from qdvmd.monitoring.declaration import MAX_ASSETS, MAX_PLANT_AXES
from tests.monitoring.machines import declared

POINT_TABLE = "[assets.a.points.p]\nsample_rate_hz = 12000\n"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[assets.a", "cannot be read as TOML"),
        ("[assets.a.points.p]\nrate = 12000", "assets.a.points.p.rate: Extra"),
        (POINT_TABLE + "bearing = '6205'", "expected the asset's speed"),
        (POINT_TABLE + "unit = 'furlongs'", "furlongs"),
        (POINT_TABLE + "axes = ['x', 'X']", "each name once"),
        (POINT_TABLE + "frame_s = 0.05", "frame_s"),
        ("[assets.a]\nmachine = 'medium_rigid'\n" + POINT_TABLE, "expected the samples' unit"),
        ("[assets.'a/b'.points.p]\nsample_rate_hz = 12000", "pattern"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, complaint):
    (tmp_path / "assets.toml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        read_assets(tmp_path / "assets.toml")


def test_a_slow_shaft_gets_a_longer_frame():
    asset = declared(rpm=120)
    assert asset.frame_samples(*asset.points.values()) == 5 * 12000


@pytest.mark.parametrize(("axes", "fit"), [("x", MAX_ASSETS), ("wxyz", MAX_PLANT_AXES // 4)])
def test_the_plant_has_limits(monitor, axes, fit):
    asset = declared({"axes": list(axes)})
    for number in range(fit):
        monitor.declare(f"pump-{number}", asset)
    with pytest.raises(InputError, match="one service takes"):
        monitor.declare("one-more", asset)
    monitor.declare("pump-0", declared({"axes": list(axes)}, name="changed in place"))


def test_a_change_keeps_the_baseline_unless_the_signal_changes_and_that_is_allowed(sensor, monitor):
    monitor.declare("pump", declared({"bearing": "6205"}, name="Renamed"))
    assert sensor.run(1) == "normal"
    with pytest.raises(InputError, match="forget=true"):
        monitor.declare("pump", declared({"unit": "g"}))
    assert sensor.run(1) == "normal"
    monitor.declare("pump", declared({"unit": "g"}), forget=True)
    assert sensor.run(1) == "learning"
