"""National Instruments' TDMS, scaled to the channels' units."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile  # type: ignore[import-untyped]

from qdvmd.recordings.channels import Channel, channels_among
from qdvmd.recordings.columns import Column
from qdvmd.recordings.rates import UNSET_LABVIEW_STEP_S, rate_from_step


def read(path: Path) -> list[Channel]:
    with path.open("rb") as file:
        groups = [group for group in TdmsFile.read(file).groups() if group.channels()]
    side_by_side: dict[tuple[str, int, float], list[Column]] = defaultdict(list)
    for group in groups:
        for stored in group.channels():
            if len(stored) and stored.properties.get("wf_xunit_string") != "Hz":
                name = f"{group.name}/{stored.name}" if len(groups) > 1 else stored.name
                step_s = stored.properties.get("wf_increment") or UNSET_LABVIEW_STEP_S
                side_by_side[group.name, len(stored), step_s].append(_column(name, stored))
    return [
        channel
        for (_, _, step_s), columns in side_by_side.items()
        for channel in channels_among(
            [column for column in columns if column.is_numeric],
            [] if step_s == UNSET_LABVIEW_STEP_S else [rate_from_step(step_s)],
        )
    ]


def _column(name: str, stored: Any) -> Column:
    values = stored[:]
    if values.dtype.kind == "M":
        return Column("time", (values - values[0]) / np.timedelta64(1, "s"), "s")
    return Column(name, values, stored.properties.get("unit_string") or None)
