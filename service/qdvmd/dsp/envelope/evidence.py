"""What envelope analysis reports. Every value is plain Python, ready for JSON."""

from dataclasses import dataclass
from typing import Literal

Part = Literal["outer_race", "inner_race", "ball", "cage"]
Pattern = Literal["harmonics", "sidebands", "bursts"]


@dataclass(frozen=True)
class Line:
    """A peak of the envelope spectrum, at `harmonic` times the fault frequency.

    `sideband` counts steps away from there: of cage speed for a ball, and of shaft speed for a race.
    `strength_db` is over the noise floor; `depth` is the amplitude over the mean of the squared envelope.
    """

    harmonic: int
    sideband: int
    frequency_hz: float
    strength_db: float
    depth: float


@dataclass(frozen=True)
class Evidence:
    """What was seen of one part, in the band that shows it best.

    `pattern` names the test that the lines passed, and is None where they are too few or too faint to
    accuse the part. `found_hz` and `strength_db`, that of the strongest harmonic, are None with no line.
    """

    part: Part
    pattern: Pattern | None
    expected_hz: float
    found_hz: float | None
    band_hz: tuple[float, float]
    strength_db: float | None
    harmonics: tuple[Line, ...]
    sidebands: tuple[Line, ...]


@dataclass(frozen=True)
class Envelope:
    """The finding for a whole signal, with the evidence from its most telling segment, `span_s`.

    `evidence` has one entry for each part whose order is known, the likeliest first. `rpm` is the speed
    measured in that segment where `rpm_refined`, and otherwise the one given. The two `needed_` fields
    are set only where the signal fell short of either, and so was not analysed.
    """

    fault: Part | None
    summary: str
    rpm: float
    rpm_refined: bool = False
    evidence: tuple[Evidence, ...] = ()
    span_s: tuple[float, float] | None = None
    segments: int = 0
    segments_with_fault: int = 0
    needed_duration_s: float | None = None
    needed_sample_rate_hz: float | None = None
