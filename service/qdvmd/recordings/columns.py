"""A named series of values, and how its name is read."""

import re
from dataclasses import dataclass
from typing import Any, Generic

from numpy.typing import NDArray
from typing_extensions import TypeVar

from qdvmd.recordings.series import Values

Stored = TypeVar("Stored", bound=Values, default=NDArray[Any], covariant=True)

_BRACKETED_UNIT = re.compile(r"(.+?)\s*[(\[]\s*([^()\[\]]*[^\d\s()\[\]][^()\[\]]*?|\d/\w+)\s*[)\]]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")


@dataclass(frozen=True, eq=False)
class Column(Generic[Stored]):
    """In a `Table`, numbers are float64 with NaN for an empty cell, and text has "" for one."""

    name: str
    values: Stored
    unit: str | None = None

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind in "biuf"

    def loaded(self) -> "Column":
        return Column(self.name, self.values[:], self.unit)


def split_unit(heading: str) -> tuple[str, str | None]:
    """ "accel (g)" is "accel" in "g"; "accel[0]" has no unit."""
    match = _BRACKETED_UNIT.fullmatch(heading)
    return (match[1], match[2].strip()) if match else (heading, None)


def words(name: str) -> list[str]:
    """The lower-case words of a name in any style: "X105_DE_time", "sampleRate", "Fault Label"."""
    return [word.lower() for word in _WORD.findall(name)]


def plain_name(name: str) -> str:
    """One spelling for "Ia", "I_a" and "i A"."""
    return "".join(words(name)) or name


def own_name(name: str) -> str:
    """The name without the structs or groups that hold it."""
    return re.split(r"[./](?=.)", name)[-1]


def distinct(names: list[str]) -> list[str]:
    """Numbers the repeats, so that each can be asked for: "Ia", "Ia #2"."""
    seen: dict[str, int] = {}
    result = []
    for name in names:
        seen[name] = seen.get(name, 0) + 1
        result.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return result
