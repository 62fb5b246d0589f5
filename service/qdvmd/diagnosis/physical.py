"""The evidence that needs no model, from what the caller knows of the machine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import TypedDict

import numpy as np

from qdvmd.diagnosis.windows import Signal
from qdvmd.dsp.bearings import FaultOrders, catalogue_orders
from qdvmd.dsp.envelope import Envelope, analyse_envelope
from qdvmd.dsp.severity import Limits, Severity, assess_severity
from qdvmd.dsp.simulate import BEARING, simulate_bearing
from qdvmd.errors import InputError

_PARTS = tuple(part.name for part in fields(FaultOrders))
_GEOMETRY = ("elements", "element_diameter", "pitch_diameter")
_CONTACT_ANGLE = "contact_angle_deg"


class MachineFacts(TypedDict, total=False):
    """A mapping or a list may also be text, as in a query or on a command line: `outer=3.58,inner=5.42`."""

    rpm: float | None
    bearing: str | int | Mapping[str, float] | None
    orders: str | Mapping[str, float] | FaultOrders | None
    unit: str | None
    machine: str | None
    limits_mm_s: str | Sequence[float] | None


@dataclass(frozen=True)
class Physical:
    envelope: Envelope | None = None
    severity: Severity | None = None


NO_PHYSICAL = Physical()


def examine(signal: Signal, facts: MachineFacts) -> Physical:
    """Envelope analysis where the facts hold a speed and a bearing, and severity where they hold a unit."""
    if misspelt := facts.keys() - MachineFacts.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(misspelt)!r}")
    given = [name for name, value in facts.items() if value is not None]
    if not given:
        return NO_PHYSICAL
    if signal.sample_rate_hz is None or len(signal.channels) != 1:
        raise InputError(given[0], "expected one channel of vibration, which this model does not take")
    samples, rate_hz, rpm, unit = (
        signal.channels[0],
        signal.sample_rate_hz,
        facts.get("rpm"),
        facts.get("unit"),
    )
    orders, machine, limits = fault_orders(facts), facts.get("machine"), zone_limits(facts)
    if rpm is not None and not isinstance(rpm, Real):
        raise InputError("rpm", f"expected a number, got {rpm!r}")
    if orders and rpm is None:
        raise InputError("rpm", "expected the shaft speed, which a bearing's fault frequencies depend on")
    if unit is None and (machine is not None or limits):
        raise InputError("unit", "expected the samples' unit, such as g, to judge severity")
    if orders is None and unit is None:
        raise InputError("bearing", "expected a bearing, its orders or a unit to go with the speed")

    envelope = severity = None
    if orders and rpm is not None:
        envelope = analyse_envelope(samples, rate_hz, rpm, orders)
    if unit is not None:
        severity = assess_severity(samples, rate_hz, unit, rpm=rpm, machine=machine, limits_mm_s=limits)
    return Physical(envelope, severity)


def warm_up() -> None:
    """Compile every kernel that `examine` could need, so that no call waits for it."""
    rate_hz, rpm = 12000.0, 1770.0
    # It takes a fault to reach the last of them.
    samples = simulate_bearing("outer_race", duration_s=0.5, sample_rate_hz=rate_hz, rpm=rpm)
    for dtype in (np.float32, np.float64):
        examine(Signal(samples[np.newaxis].astype(dtype), rate_hz), {"rpm": rpm, "bearing": BEARING, "unit": "g"})


def fault_orders(facts: MachineFacts) -> FaultOrders | None:
    bearing, orders = facts.get("bearing"), facts.get("orders")
    if bearing is not None and orders is not None:
        raise InputError("orders", "expected a bearing or its orders, not both")
    if isinstance(orders, FaultOrders):
        return orders
    if orders is not None:
        return FaultOrders(**_named_numbers(orders, "orders", _PARTS))
    if bearing is None:
        return None
    if isinstance(bearing, int) or (isinstance(bearing, str) and "=" not in bearing):
        return catalogue_orders(str(bearing))
    geometry = _named_numbers(bearing, "bearing", (*_GEOMETRY, _CONTACT_ANGLE))
    if missing := [name for name in _GEOMETRY if name not in geometry]:
        raise InputError("bearing", f"expected {' and '.join(missing)} in its geometry")
    return FaultOrders.from_geometry(**geometry)  # type: ignore[arg-type]


def zone_limits(facts: MachineFacts) -> Limits | None:
    limits = facts.get("limits_mm_s")
    if limits is None:
        return None
    try:
        good, acceptable, tolerable = map(float, limits.split(",") if isinstance(limits, str) else limits)
    except (TypeError, ValueError):
        raise InputError("limits_mm_s", "expected three rising numbers, such as 1.4,2.8,4.5") from None
    return good, acceptable, tolerable


def _named_numbers(given: str | Mapping[str, float], field: str, names: Sequence[str]) -> dict[str, float]:
    problem = f"expected numbers named {', '.join(names)}, such as {names[0]}=9"
    try:
        pairs = [pair.split("=") for pair in given.split(",")] if isinstance(given, str) else given.items()
        numbers = {str(name).strip().lower(): float(value) for name, value in pairs}
    except (AttributeError, TypeError, ValueError):
        raise InputError(field, problem) from None
    if len(numbers) != len(pairs) or numbers.keys() - set(names):
        raise InputError(field, problem)
    return numbers
