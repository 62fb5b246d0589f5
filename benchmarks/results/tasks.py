"""The experiments: a recipe, the splits that it is scored on, and under which conditions."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from qdvmd_train.datasets import Split, split_dataset
from qdvmd_train.recipe import make_recipe

ROOT = Path(__file__).parents[2]
LOADS = ("1hp", "2hp", "3hp")
DIAMETERS = ("007", "014", "021")


@dataclass(frozen=True)
class Condition:
    windows: int | None = 1
    """None pools a whole recording."""
    snr_db: float | None = None
    precision: str = "float32"
    may_refuse: bool = True


def own_split(dataset, spec, window):
    return [(dataset, split_dataset(dataset, spec, window))]


@dataclass(frozen=True)
class Task:
    recipe: str
    overrides: dict = field(default_factory=dict)
    folds: Callable = own_split
    conditions: dict = field(default_factory=lambda: {"clean": Condition()})
    hop: int | None = None
    """Between test windows, where a published baseline overlaps them."""

    def make_recipe(self, data, seed, **overrides):
        return make_recipe(ROOT / self.recipe, self.overrides | {"seed": seed} | overrides, data)


def _trained_on(records, spec, window, dataset, test):
    """All of `records` trains or validates, and `test` tests."""
    dataset = replace(dataset, records=records)
    split = split_dataset(dataset, spec.model_copy(update={"by": "time", "test": 0, "test_groups": ()}), window)
    split.test = test
    return dataset, split


def one_load(dataset, spec, window):
    return [
        _trained_on(
            [record for record in dataset.records if record.group == load],
            spec,
            window,
            dataset,
            [record for record in dataset.records if record.group in set(LOADS) - {load}],
        )
        for load in LOADS
    ]


def diameter_left_out(dataset, spec, window):
    """There is one healthy bearing only, so its test is the last 30% of each record."""
    healthy = split_dataset(dataset, spec, window)

    def located(records, keep):
        return [replace(record, label=record.label.rsplit("_", 1)[0]) for record in records if keep(record.label)]

    folds = []
    for diameter in DIAMETERS:

        def is_trained(label, diameter=diameter):
            return not label.endswith(diameter)

        split = Split("group", f"{diameter} left out")
        split.train, split.validation = (
            located(healthy.train, is_trained),
            located(healthy.validation, is_trained),
        )
        split.test = located(healthy.test, "normal".__eq__) + located(dataset.records, lambda n: not is_trained(n))
        folds.append((replace(dataset, records=split.train), split))
    return folds


def group_left_out(dataset, spec, window):
    groups = sorted({record.group for record in dataset.records})
    return [own_split(dataset, spec.model_copy(update={"test_groups": (group,)}), window)[0] for group in groups]


def contiguous_folds(dataset, spec, window):
    by_class = [[record for record in dataset.records if record.label == name] for name in dataset.classes]
    folds = []
    for fold in range(5):
        test = [members[at] for members in by_class for at in np.array_split(range(len(members)), 5)[fold]]
        rest = [record for record in dataset.records if record not in test]
        folds.append(_trained_on(rest, spec, window, dataset, test))
    return folds


# For another load or bearing, the recipe's heavy noise gives way to changes of speed and spectrum.
_TRANSFER = {
    "augment.snr_db": (-4, 15),
    "augment.stretch": 0.03,
    "augment.tilt_db": 2.0,
    "refuse_from_log_odds": 0,
}
_THREE_LINE_CLASSES = {
    "0000": "normal",
    "1001": "a_ground",
    "0110": "b_c",
    "1011": "",
    "0111": "",
    "1111": "",
}
_INVERTER = "benchmarks/results/inverter.toml"

TASKS = {
    "bearing": Task(
        "engines/bearing.toml",
        conditions={
            "clean": Condition(),
            "int8": Condition(precision="int8"),
            "clean, four": Condition(4),
            "0 dB": Condition(1, 0),
            "0 dB, int8": Condition(1, 0, "int8"),
            "-6 dB": Condition(1, -6),
            "-6 dB, four": Condition(4, -6),
            "-6 dB, unknown off": Condition(1, -6, may_refuse=False),
            "-6 dB, four, unknown off": Condition(4, -6, may_refuse=False),
        },
    ),
    "paper": Task("engines/paper.toml"),
    "loads": Task(
        "engines/bearing.toml",
        _TRANSFER | {"schedule.steps": 1000},
        one_load,
        {"four": Condition(4), "four, unknown off": Condition(4, may_refuse=False)},
    ),
    "diameters": Task(
        "engines/bearing.toml",
        _TRANSFER | {"schedule.steps": 500},
        diameter_left_out,
        {"second": Condition(23), "second, unknown off": Condition(23, may_refuse=False)},
    ),
    "hit": Task(
        "benchmarks/results/hit.toml", folds=group_left_out, conditions={"one": Condition(), "whole": Condition(None)}
    ),
    "line3": Task("engines/line.toml", {"data.labels": _THREE_LINE_CLASSES}, hop=16),
    "line": Task("engines/line.toml", hop=16),
    "drivetrain": Task(
        "engines/drivetrain.toml", conditions={"clean": Condition(), "int8": Condition(precision="int8")}
    ),
    "motor": Task("engines/motor.toml", folds=group_left_out),
    "grid": Task("engines/grid.toml", folds=contiguous_folds),
    "inverter": Task(_INVERTER, hop=8),
    "inverter_currents": Task(_INVERTER, {"data.channels": ("Ia", "Ib")}, hop=8),
}

# Baselines and ablations: each domain's recipe on its own split, all with the same number of steps.
COMPARISONS = {
    "CWRU": Task(
        "engines/bearing.toml",
        {"schedule.steps": 1200},
        conditions={"clean": Condition(), "-6 dB": Condition(1, -6)},
    ),
    "line": TASKS["line"],
    "motor": Task("engines/motor.toml"),
    "grid": Task("engines/grid.toml"),
    "drivetrain": Task("engines/drivetrain.toml"),
}
