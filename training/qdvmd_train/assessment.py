"""`qdvmd-train evaluate`: one bundle against labelled data that it may never have seen."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from qdvmd.bundle.schema import UNKNOWN, SnapshotInput
from qdvmd.diagnosis import Diagnoser
from qdvmd.errors import InputError, TrainingError
from qdvmd_train.datasets import DataSpec, Record, read_records
from qdvmd_train.evaluation import Judged, judge, score_records
from qdvmd_train.wording import describe_score


@dataclass(frozen=True)
class Assessment:
    model: str
    verdicts: dict[str, Judged]
    """For `windows`, and but for a snapshot model, for whole `recordings`."""
    notes: list[str]

    def as_json(self) -> dict[str, Any]:
        scores = {name: judged.score().model_dump() for name, judged in self.verdicts.items()}
        return {"model": self.model, **scores, "confusion": self._confusion(), "notes": self.notes}

    def as_text(self) -> str:
        lines = [f"{name}: {describe_score(judged.score())}" for name, judged in self.verdicts.items()]
        for label, outcomes in self._confusion().items():
            lines.append(f"{label} -> {', '.join(f'{count} {fault}' for fault, count in outcomes.items())}")
        return "\n  ".join([self.model, *lines, *self.notes])

    def _confusion(self) -> dict[str, dict[str, int]]:
        judged = self.verdicts["windows"]
        labels = dict.fromkeys(judged.truth.tolist())
        return {label: dict(Counter(judged.faults[judged.truth == label].tolist()).most_common()) for label in labels}


def assess(diagnoser: Diagnoser, spec: DataSpec) -> Assessment:
    manifest = diagnoser.manifest
    is_snapshot = isinstance(manifest.input, SnapshotInput)
    spec = spec.model_copy(update={"kind": manifest.input.kind})
    scored, notes = [], []
    for record in read_records(spec, progress=True):
        try:
            scored += score_records(diagnoser, [_in_model_terms(record, diagnoser)])
        except InputError as error:
            if error.cause != "too_short":
                raise TrainingError(f"{record.source}: {error}") from None
            notes.append(f"Left out {record.source}: {error.problem}.")
    if not scored:
        raise TrainingError(f"no recording is as long as a window of {diagnoser.name}")
    if foreign := sorted({record.label for record in scored} - {*manifest.classes, UNKNOWN}):
        notes.append(f"The model has no class {', '.join(foreign)}, so every verdict on that counts as wrong.")
    sizes = {"windows": 1} if is_snapshot else {"windows": 1, "recordings": None}
    verdicts = {name: judge(scored, manifest.classes, manifest.calibration, size) for name, size in sizes.items()}
    return Assessment(diagnoser.name, verdicts, notes)


def _in_model_terms(record: Record, diagnoser: Diagnoser) -> Record:
    """The model's channels by name where the record has them all, and its spelling of the label."""
    manifest = diagnoser.manifest
    present = [name.casefold() for name in record.channel_names]
    wanted = [name.casefold() for name in manifest.input.channels]
    if present != wanted and set(wanted) <= set(present) and not wanted[0].isdigit():
        record = replace(record, samples=record.samples[[present.index(name) for name in wanted]])
    spelling = {name.casefold(): name for name in manifest.classes}
    return replace(record, label=spelling.get(record.label.casefold(), record.label))
