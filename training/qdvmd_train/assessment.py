"""`qdvmd-train evaluate`: one bundle against labelled data that it may never have seen."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from qdvmd.bundle.schema import UNKNOWN, SnapshotInput
from qdvmd.diagnosis import Diagnoser
from qdvmd.diagnosis.files import telling_names
from qdvmd.errors import InputError, TrainingError
from qdvmd.recordings import Column
from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.selection import select_channels
from qdvmd_train.datasets import DataSpec, Record, read_records
from qdvmd_train.evaluation import Judged, Scored, judge, score_records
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
        return "\n  ".join([self.model, *self.notes, *lines])

    def _confusion(self) -> dict[str, dict[str, int]]:
        judged = self.verdicts["windows"]
        labels = dict.fromkeys(judged.truth.tolist())
        return {label: dict(Counter(judged.faults[judged.truth == label].tolist()).most_common()) for label in labels}


def assess(diagnoser: Diagnoser, spec: DataSpec) -> Assessment:
    manifest = diagnoser.manifest
    is_snapshot = isinstance(manifest.input, SnapshotInput)
    spec = spec.model_copy(update={"kind": manifest.input.kind})
    scored: list[Scored] = []
    notes: list[str] = []
    for record in read_records(spec, notes, progress=True):
        try:
            scored += score_records(diagnoser, [_in_model_terms(record, diagnoser, spec)])
        except InputError as error:
            if error.cause != "too_short":
                raise TrainingError(f"{record.source}: {error}") from None
            notes.append(f"Left out {record.source}: {error.problem}.")
    if not scored:
        raise TrainingError(f"no recording is as long as a window of {diagnoser.name}")
    if foreign := sorted({record.label for record in scored} - {*manifest.classes, UNKNOWN}):
        notes.append(
            f"The model has no class {', '.join(foreign)}, so every verdict on that counts as wrong. Its classes are "
            f"{', '.join(manifest.classes)}; a recipe's [data.labels] can rename yours."
        )
    sizes = {"windows": 1} if is_snapshot else {"windows": 1, "recordings": None}
    verdicts = {name: judge(scored, manifest.classes, manifest.calibration, size) for name, size in sizes.items()}
    return Assessment(diagnoser.name, verdicts, notes)


def _in_model_terms(record: Record, diagnoser: Diagnoser, spec: DataSpec) -> Record:
    """The channels that `qdvmd diagnose` would take, and the model's spelling of the label."""
    manifest = diagnoser.manifest
    wanted = manifest.input.channels
    if not spec.channels:
        columns = list(map(Column, record.channel_names, record.samples))
        try:
            chosen = select_channels(columns, (), len(wanted), telling_names(wanted))
        except ContentError as error:
            raise TrainingError(f"{record.source}: {error}") from None
        record = replace(record, samples=record.samples[list(map(columns.index, chosen))])
    spelling = {name.casefold(): name for name in manifest.classes}
    return replace(record, label=spelling.get(record.label.casefold(), record.label))
