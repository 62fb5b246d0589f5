"""Time responses in the Universal File Format, datasets 58 and 58b."""

import math
import os
import tempfile
from pathlib import Path
from typing import Any

import pyuff  # type: ignore[import-untyped]

from qdvmd.recordings.channels import Channel
from qdvmd.recordings.clock import seconds_per_unit
from qdvmd.recordings.columns import Column
from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.rates import StatedRate, rate_from_step, rate_from_times
from qdvmd.recordings.series import Values

_DELIMITER = b"    -1"
_PADDING = b" \r\n\0\x1a"
_FUNCTION_DATASET = 58
_GENERAL_FUNCTION, _TIME_RESPONSE = 0, 1
_TIME_ABSCISSA = 17
_EVEN_SPACING = 1
_STEP_DECIMALS = 5  # The step is written as E13.5.


def read(path: Path, limit: Limit) -> list[Channel[Values]]:
    limit.check_text(path.stat().st_size)
    ending = _ending(path)
    if not ending.rstrip(_PADDING).endswith(_DELIMITER):  # pyuff would pass over the unfinished dataset.
        raise ContentError("is cut short or not UFF: the last dataset does not end with -1")
    if ending.rpartition(_DELIMITER)[2][:1] in b"\r\n":
        functions = _functions(path, limit)
    else:  # pyuff misses a last delimiter with padding after it, unless a full line of it follows.
        with tempfile.NamedTemporaryFile() as trimmed:
            trimmed.write(path.read_bytes().rstrip(_PADDING))
            trimmed.flush()
            functions = _functions(Path(trimmed.name), limit)
    responses = [function for function in functions if _is_time_response(function)]
    if not responses:
        raise ContentError("holds no time signal (dataset 58, function type 1); a spectrum cannot be diagnosed")
    return [_channel(number, response) for number, response in enumerate(responses, start=1)]


def _functions(path: Path, limit: Limit) -> list[dict[str, Any]]:
    file = pyuff.UFF(str(path))
    positions = [at for at, kind in enumerate(file.get_set_types()) if kind == _FUNCTION_DATASET]
    if limit.max_samples is not None:
        limit.check(sum(abs(file.read_sets(at, header_only=True)["num_pts"]) for at in positions))
    return [file.read_sets(at) for at in positions]


def _ending(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1024))
        return file.read()


def _is_time_response(function: dict[str, Any]) -> bool:
    over_time = function["func_type"] == _TIME_RESPONSE or (
        function["func_type"] == _GENERAL_FUNCTION and function["abscissa_spec_data_type"] == _TIME_ABSCISSA
    )
    return bool(over_time and function["data"].dtype.kind == "f")


def _channel(number: int, response: dict[str, Any]) -> Channel:
    name = _label(response, "id1") or _label(response, "rsp_ent_name") or str(number)
    values, declared = response["data"], response["num_pts"]
    if len(values) < declared:
        raise ContentError(f"is cut short: {name!r} has {len(values)} of its {declared} samples")
    rate = _rate(response)
    return Channel(name, values[:declared], _label(response, "ordinate_axis_units_lab"), (rate,) if rate else ())


def _label(response: dict[str, Any], key: str) -> str | None:
    text = response.get(key, "").strip()
    return None if text.upper() in ("", "NONE") else text


def _rate(response: dict[str, Any]) -> StatedRate | None:
    times = Column("time", response["x"], _label(response, "abscissa_axis_units_lab"))
    unit_s = seconds_per_unit(times) or 1.0
    if response["abscissa_spacing"] != _EVEN_SPACING:
        return rate_from_times(times.values * unit_s)
    step_s = response["abscissa_inc"] * unit_s
    if step_s <= 0:
        return None
    return rate_from_step(step_s, 0.5 * 10 ** (math.floor(math.log10(step_s)) - _STEP_DECIMALS))
