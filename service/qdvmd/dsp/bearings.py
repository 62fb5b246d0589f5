"""How often each part of a rolling bearing is struck, in multiples of shaft speed."""

import math
import re
from dataclasses import asdict, dataclass
from typing import Self

from qdvmd.errors import InputError

_LOWEST_ORDER = 0.1
_HIGHEST_ORDER = 200.0


@dataclass(frozen=True)
class FaultOrders:
    """Fault frequencies over shaft speed, for a turning inner ring. A part left as None is not looked for.

    `ball` is the defect frequency, twice the ball's spin: a pit strikes both races in each turn.
    `cage` follows from `outer` and `inner` where it is not given.
    """

    outer: float | None = None
    inner: float | None = None
    ball: float | None = None
    cage: float | None = None

    def __post_init__(self) -> None:
        given = {part: order for part, order in asdict(self).items() if order is not None}
        if not given:
            raise InputError("orders", "give at least one of outer, inner, ball and cage")
        for part, order in given.items():
            highest = 1.0 if part == "cage" else _HIGHEST_ORDER
            if not _LOWEST_ORDER <= order < highest:
                raise InputError(
                    "orders",
                    f"{part} is {order:g}, but must be at least {_LOWEST_ORDER:g} and below {highest:g}: "
                    "a multiple of shaft speed, not a frequency",
                )
        if self.outer is None or self.inner is None:
            return
        if self.outer >= self.inner:
            raise InputError("orders", "outer must be below inner; are they swapped?")
        if self.cage is None:
            object.__setattr__(self, "cage", self.outer / (self.outer + self.inner))

    @classmethod
    def from_geometry(
        cls, *, elements: int, element_diameter: float, pitch_diameter: float, contact_angle_deg: float = 0.0
    ) -> Self:
        """The orders of a row of `elements` balls or rollers; both diameters are in any one unit."""
        if not (elements >= 3 and float(elements).is_integer()):
            raise InputError("elements", f"must be a whole number, 3 or more, not {elements}")
        if not 0 < element_diameter < pitch_diameter < math.inf:
            raise InputError("element_diameter", "must be above 0 and below pitch_diameter")
        if not 0 <= contact_angle_deg < 90:
            raise InputError("contact_angle_deg", f"must be from 0 to below 90, not {contact_angle_deg:g}")
        ratio = element_diameter / pitch_diameter * math.cos(math.radians(contact_angle_deg))
        return cls(
            outer=elements / 2 * (1 - ratio),
            inner=elements / 2 * (1 + ratio),
            ball=pitch_diameter / element_diameter * (1 - ratio**2),
        )


CATALOGUE = {
    # SKF's, in inches, as the Case Western Reserve University Bearing Data Center gives them.
    "6203": FaultOrders.from_geometry(elements=8, element_diameter=0.2656, pitch_diameter=1.122),
    "6205": FaultOrders.from_geometry(elements=9, element_diameter=0.3126, pitch_diameter=1.537),
    # LDK's, in millimetres, as given with the XJTU-SY data set.
    "UER204": FaultOrders.from_geometry(elements=8, element_diameter=7.92, pitch_diameter=34.55),
    # Rexnord's, in inches, as given with the IMS data set.
    "ZA-2115": FaultOrders.from_geometry(
        elements=16, element_diameter=0.331, pitch_diameter=2.815, contact_angle_deg=15.17
    ),
}


def catalogue_orders(name: str) -> FaultOrders:
    """Look a bearing up, whatever its maker's name and its seal or clearance suffix: "SKF 6205-2RS"."""
    matches = [
        orders
        for designation, orders in CATALOGUE.items()
        # A further digit makes another bearing (62052, 16205), unless it opens a seal code (62052RS).
        if re.search(rf"(?<!\d){designation.replace('-', '[- ]?')}(?=$|\D|2[RZ])", name.upper())
    ]
    if len(matches) != 1:
        raise InputError("bearing", f"{name!r} is not one of {', '.join(CATALOGUE)}; give its fault orders instead")
    return matches[0]
