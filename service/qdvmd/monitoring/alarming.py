"""From a reading each second to one alarm: what is wrong, and whether it has been wrong for long enough."""

from dataclasses import dataclass

from pydantic import BaseModel

from qdvmd.monitoring.inspection import fault_strength_db
from qdvmd.monitoring.reports import Level, Reading, Source

DANGER_RATIO = 3.0

_CALM_RATIO = 0.8
_CALM_SHARE_OF_LIMIT = 0.9
_CALM_PERSISTENCES = 10
_FORGIVEN_PER_GOOD_FRAME = 0.5  # so what shows in more than a third of the frames adds up
_ACCEPTED_GROWTH_DB = 6.0
_LEVEL_OF_ZONE: dict[str, Level] = {"C": "warning", "D": "danger"}


@dataclass(frozen=True)
class Finding:
    """With no level, it is too near a threshold to count as well."""

    level: Level | None = None
    reason: str = ""


class Accepted(BaseModel, frozen=True):
    """Findings that the operator has called normal."""

    envelope_db: dict[str, float] = {}
    classes: list[str] = []

    def plus(self, evidence: Reading) -> "Accepted":
        envelope_db, classes = dict(self.envelope_db), set(self.classes)
        if evidence.envelope and (part := evidence.envelope.fault):
            limit_db = fault_strength_db(evidence.envelope) + _ACCEPTED_GROWTH_DB
            envelope_db[part] = max(limit_db, envelope_db.get(part, 0))
        if evidence.classification and evidence.classification.is_fault:
            classes.add(evidence.classification.fault)
        return Accepted(envelope_db=envelope_db, classes=sorted(classes))


def findings_of(reading: Reading, accepted: Accepted, extending: bool) -> dict[Source, Finding]:
    """Empty when all is well. The most telling come first."""
    found: dict[Source, Finding] = {}
    envelope, severity, verdict, anomaly = (
        reading.envelope,
        reading.severity,
        reading.classification,
        reading.anomaly,
    )
    if envelope and envelope.fault and fault_strength_db(envelope) >= accepted.envelope_db.get(envelope.fault, 0):
        found["envelope"] = Finding("warning", envelope.summary)
    if severity and severity.zone and severity.limits_mm_s:
        if level := _LEVEL_OF_ZONE.get(severity.zone):
            found["severity"] = Finding(level, severity.summary)
        elif (severity.velocity_rms_mm_s or 0) > _CALM_SHARE_OF_LIMIT * severity.limits_mm_s[1]:
            found["severity"] = Finding()
    # An extension is there to learn what the baseline would warn of.
    if anomaly and anomaly.ratio >= (DANGER_RATIO if extending else 1):
        changes = f": {'; '.join(anomaly.changes)}" if anomaly.changes else ""
        reason = f"Unlike its normal on {anomaly.axis}, at {anomaly.ratio:.1f} times the threshold{changes}."
        found["baseline"] = Finding("danger" if anomaly.ratio >= DANGER_RATIO else "warning", reason)
    elif anomaly and anomaly.ratio >= _CALM_RATIO:
        found["baseline"] = Finding()
    if verdict and verdict.is_fault and verdict.fault not in accepted.classes:
        found["classifier"] = Finding("warning", f"The model {verdict.model} says {verdict.fault}.")
    return found


def could_judge(reading: Reading, source: Source) -> bool:
    """An alarm must not end only because what raised it cannot see."""
    if source == "baseline":
        return reading.anomaly is not None
    if source == "envelope" and reading.envelope:
        return reading.envelope.needed_duration_s is None
    if source == "severity" and reading.severity and reading.severity.limits_mm_s:
        return reading.severity.zone is not None
    return True


class Persistence(BaseModel):
    """Counts in frames, not by the clock, so that bursts add up as a stream does."""

    bad_frames: dict[Level, dict[Source, float]] = {"warning": {}, "danger": {}}
    calm_frames: int = 0

    @property
    def is_clear(self) -> bool:
        return not self.bad_frames["warning"]

    def count(self, findings: dict[Source, Finding], needed_frames: int) -> dict[Source, Level]:
        """The level that each source has now kept up for long enough."""
        lasting: dict[Source, Level] = {}
        for level, counts in self.bad_frames.items():
            bad = [source for source, finding in findings.items() if finding.level in (level, "danger")]
            for source in bad:
                counts[source] = min(counts.get(source, 0) + 1, needed_frames)
                if counts[source] == needed_frames:
                    lasting[source] = level
            for source in counts.keys() - bad:
                counts[source] -= _FORGIVEN_PER_GOOD_FRAME
                if counts[source] <= 0:
                    del counts[source]
        if findings:
            self.calm_frames = 0
        return lasting

    def count_calm(self, needed_frames: int) -> bool:
        """Whether the signal has now been well for long enough to end an alarm."""
        self.calm_frames += 1
        return self.calm_frames >= _CALM_PERSISTENCES * needed_frames
