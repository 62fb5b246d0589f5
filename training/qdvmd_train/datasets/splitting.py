"""Training, validation and test records. Only the paper's split by windows lets two of them share a sample."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.model_selection import train_test_split

from qdvmd.bundle.schema import UNKNOWN
from qdvmd.errors import TrainingError
from qdvmd_train.datasets.records import Dataset, Record
from qdvmd_train.datasets.specs import SplitSpec
from qdvmd_train.wording import some


@dataclass(eq=False)
class Split:
    by: str
    description: str = ""
    train: list[Record] = field(default_factory=list)
    validation: list[Record] = field(default_factory=list)
    test: list[Record] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def split_dataset(dataset: Dataset, spec: SplitSpec, window: int) -> Split:
    """Every part holds at least one window."""
    records = [record for record in dataset.records if record.length >= window]
    by = spec.by
    if by == "auto":
        by = "rows" if all(record.rows is not None for record in dataset.records) else "group"
    if by == "rows":
        split = _by_rows(dataset.records, spec)
    elif by == "windows":
        split = _by_windows(records, spec, window)
    else:
        split = _by_group_or_time(records, spec, window, may_hold_out=by == "group")

    if short := [record.source for record in dataset.records if record.length < window]:
        split.warnings.append(f"Left out, as shorter than a window of {window}: {some(short)}.")
    for name in dataset.classes:
        if not all(any(record.label == name for record in part) for part in (split.train, split.validation)):
            lengths = [record.length for record in dataset.records if record.label == name]
            found = f"{sum(lengths)} rows" if window == 1 else f"{len(lengths)} x at most {max(lengths)} samples"
            needed = "more" if window == 1 else f"a few windows of {window} (--window takes 16 or more)"
            raise TrainingError(f"the class {name!r} has {found}, and needs {needed} to train and validate on")
    return split


def _by_group_or_time(records: list[Record], spec: SplitSpec, window: int, *, may_hold_out: bool) -> Split:
    random = np.random.default_rng(spec.seed)
    test_groups = set(spec.test_groups)
    if missing := test_groups - {record.group for record in records}:
        raise TrainingError(f"no recording is in the group {min(missing)!r}; there are {some(_groups(records))}")
    if may_hold_out and spec.test and not test_groups:
        test_groups = _choose_groups(records, spec.test, random, leave=1)
    rest = [record for record in records if record.group not in test_groups]
    validation_groups = _choose_groups(rest, spec.validation, random, leave=4) if may_hold_out else set()

    split = Split("group" if test_groups else "time")
    split.test = [record for record in records if record.group in test_groups]
    split.validation = [record for record in rest if record.group in validation_groups]
    tested, validated = ({record.label for record in part} for part in (split.test, split.validation))
    by_time = []
    for label, members in _by_label(record for record in rest if record.group not in validation_groups).items():
        test = 0 if label in tested or spec.test_groups else spec.test
        _cut_in_time(members, split, 0 if label in validated else spec.validation, test, window)
        if test and label != UNKNOWN:
            by_time.append(label)

    in_time = f"the last {spec.test:.0%} is the test, and the {spec.validation:.0%} before it validates"
    split.description = f"Split by time: of each recording, {in_time}."
    if test_groups:
        split.description = f"Split by recording or group; the test is {some(_groups(split.test))}."
        split.description += f" For {some(by_time)}, {in_time}." if by_time else ""
    if lonely := [label for label in by_time if len(_groups(r for r in records if r.label == label)) == 1]:
        split.warnings.append(
            f"Only one recording of {some(lonely)}. The model may have learned that recording and not the "
            "fault, and a test on its later part cannot tell: record each class again, on another day."
        )
    return split


def _choose_groups(records: list[Record], share: float, random: np.random.Generator, leave: int) -> set[str]:
    """About `share` of each class's groups, so long as every class keeps `leave` of them."""
    labels_of: dict[str, set[str]] = defaultdict(set)
    for record in records:
        labels_of[record.group].add(record.label)
    left = Counter(label for labels in labels_of.values() for label in labels)
    target = {label: count - max(round(share * count), 1) for label, count in left.items()}
    chosen = set()
    for group in random.permutation(sorted(labels_of)).tolist():
        labels = labels_of[group]
        if all(left[label] > leave for label in labels) and any(left[label] > target[label] for label in labels):
            chosen.add(group)
            left.subtract(labels)
    return chosen


def _cut_in_time(records: list[Record], split: Split, validation: float, test: float, window: int) -> None:
    """Cut each of one class's records. Those too short for that are shared out whole, in their order."""
    whole = []
    for record in records:
        test_start, train_stop = _cuts(record.length, validation, test, window)
        if train_stop < window:
            whole.append(record)
            continue
        for part, start, stop in _spans(split, train_stop, test_start, record.length):
            part += [record.part(slice(start, stop))] if stop > start else []
    test_start, train_stop = _cuts(len(whole), validation, test, 1)
    if train_stop < 1:
        test_start = train_stop = len(whole)
    for part, start, stop in _spans(split, train_stop, test_start, len(whole)):
        part += whole[start:stop]


def _cuts(length: int, validation: float, test: float, least: int) -> tuple[int, int]:
    test_start = min(int(length * (1 - test)), length - least) if test else length
    return test_start, test_start - (max(round(length * validation), least) if validation else 0)


def _spans(split: Split, train_stop: int, test_start: int, length: int) -> list[tuple[list[Record], int, int]]:
    return [
        (split.train, 0, train_stop),
        (split.validation, train_stop, test_start),
        (split.test, test_start, length),
    ]


def _by_rows(records: list[Record], spec: SplitSpec) -> Split:
    places = [record.rows for record in records if record.rows is not None]
    if len(places) < len(records):
        raise TrainingError("split.by: only independent rows of a table can be split at random")
    owners = np.repeat(np.arange(len(records)), list(map(len, places)))
    order = np.argsort(np.concatenate(places))
    parts = np.empty(len(order), int)
    parts[order] = _random_parts(owners[order], spec)
    split = Split("rows", f"Split by row, at random within each class: {spec.test:.0%} is the test.")
    for index, record in enumerate(records):
        for number, part in enumerate((split.train, split.validation, split.test)):
            if (members := parts[owners == index] == number).any():
                part.append(record.part(members))
    return split


def _by_windows(records: list[Record], spec: SplitSpec, window: int) -> Split:
    starts = [(start, record) for record in records for start in range(0, record.length - window + 1, window // 2)]
    earliest = sorted(starts, key=lambda pair: pair[0])[: spec.windows]
    windows = [record.part(slice(start, start + window)) for start, record in earliest]
    split = Split("windows", f"{len(windows)} half-overlapping windows, split at random: {spec.test:.0%} is the test.")
    split.warnings.append("Test samples also sit in training windows, so these scores flatter the model.")
    for number, record in zip(_random_parts([record.label for record in windows], spec), windows, strict=True):
        (split.train, split.validation, split.test)[number].append(record)
    return split


def _random_parts(labels: Sequence[object] | np.ndarray, spec: SplitSpec) -> np.ndarray:
    """0 to train, 1 to validate, 2 to test. scikit-learn draws them, since published splits are its."""
    strata, parts = np.asarray(labels), np.zeros(len(labels), int)
    rest = np.arange(len(labels))
    try:
        for number, share in ((2, spec.test), (1, spec.validation / (1 - spec.test))):
            if share:
                rest, drawn = train_test_split(rest, test_size=share, random_state=spec.seed, stratify=strata[rest])
                parts[drawn] = number
    except ValueError:
        raise TrainingError("a class has too few rows to train, validate and test on") from None
    return parts


def _by_label(records: Iterable[Record]) -> dict[str, list[Record]]:
    by_label = defaultdict(list)
    for record in records:
        by_label[record.label].append(record)
    return by_label


def _groups(records: Iterable[Record]) -> list[str]:
    return list(dict.fromkeys(record.group for record in records))
