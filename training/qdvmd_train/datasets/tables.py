"""A data set in one labelled table: a time series, or snapshots whose rows stand alone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from qdvmd.dsp.samples import Floats
from qdvmd.errors import TrainingError
from qdvmd.recordings import Column, Table, is_index_column, is_time_column
from qdvmd.recordings.channels import channels_among
from qdvmd.recordings.gaps import fill_gaps
from qdvmd.recordings.problems import reported_for
from qdvmd.recordings.rates import settle_rate
from qdvmd_train.datasets.labels import Texts, as_texts, column_named, group_column, label_columns, labels_of
from qdvmd_train.datasets.records import Record
from qdvmd_train.datasets.specs import DataSpec
from qdvmd_train.wording import some

_SHORTEST_WINDOW = 16
_LAGS = 32
_GLANCE_ROWS = 20_000
_WITHOUT_NUMBER_MARKS = str.maketrans("", "", "+-.,eE")


def table_records(table: Table, spec: DataSpec, notes: list[str]) -> list[Record]:
    labelling, grouping = label_columns(table, spec), group_column(table, spec)
    labels = labels_of(table, labelling)
    groups = as_texts(grouping) if grouping else np.full(table.row_count, "")
    changes = np.flatnonzero((labels[1:] != labels[:-1]) | (groups[1:] != groups[:-1])) + 1
    bounds = [0, *changes.tolist(), table.row_count]
    longest = slice(*max(pairwise(bounds), key=lambda run: run[1] - run[0]))
    signals = _signal_columns(table, spec, [*labelling, *filter(None, [grouping])], longest)
    names = tuple(column.name for column in signals)
    others = [column for column in table.columns if column not in (*signals, *labelling, grouping)]
    if not spec.channels and (left_out := [column.name for column in others if not is_time_column(column)]):
        notes.append(f"Not taken for readings: {some(left_out)}. --channel names the columns to take.")
    samples = np.array([column.values for column in signals], np.float64)

    shuffled = table.row_count / (len(bounds) - 1) < _SHORTEST_WINDOW
    independent = shuffled or not _has_memory(samples, labels)
    has_clock = spec.rate_hz is not None or any(map(is_time_column, table.columns))
    if spec.kind == "snapshot" or (spec.kind == "auto" and (shuffled or (independent and not has_clock))):
        if not np.isfinite(samples).all():  # a neighbouring row says nothing of this one
            row, channel = np.argwhere(~np.isfinite(samples.T))[0]
            raise TrainingError(f"{table.path}: data row {row + 1} has no value for {names[channel]}")
        return list(_snapshots(table, samples, names, labels, groups, independent))

    records = []
    short_rows: Counter[str] = Counter()
    for start, stop in pairwise(bounds):
        if stop - start < _SHORTEST_WINDOW:
            short_rows[str(labels[start])] += stop - start
            continue
        with reported_for(table.path):
            run, filled = fill_gaps(samples[:, start:stop].copy(), names)
            rate_hz = _rate_hz(table, slice(start, stop), spec)
        if rate_hz is None:
            raise TrainingError(
                f"{table.path}: states no sample rate; give it with --rate, or --snapshot to judge each row alone"
            )
        source = f"{table.path.name}, rows {start + 1} to {stop}"
        records.append(Record(run, str(labels[start]), str(groups[start]) or source, source, rate_hz, names, filled))
    if lost := set(labels.tolist()) - {record.label for record in records}:
        raise TrainingError(
            f"{table.path}: the label {min(lost)!r} never lasts {_SHORTEST_WINDOW} rows, which is too few for "
            "a window; give --snapshot to judge each row alone"
        )
    if short_rows:
        counts = [f"{rows} rows of {label}" for label, rows in short_rows.items()]
        notes.append(f"Left out, in runs of under {_SHORTEST_WINDOW} rows: {some(counts)}. --snapshot uses every row.")
    return sorted(records, key=lambda record: record.label)


def _signal_columns(table: Table, spec: DataSpec, taken: list[Column], run: slice) -> list[Column]:
    """A clock or a row count may start again with each label, so one unbroken `run` is looked at too."""
    if spec.channels:
        signals = [column_named(table, name) for name in spec.channels]
    else:
        others = [column for column in table.columns if column not in taken]
        filled = [column for column in others if column.is_numeric and not np.isnan(column.values).all()]
        names = {channel.name for channel in channels_among(filled)}
        signals = [
            column
            for column in others
            if (column.name in names and not _counts(_part(column, run))) or _is_spoilt(column)
        ]
    for column in signals:
        if column in taken or not column.is_numeric:
            raise TrainingError(f"{table.path}: column {column.name!r} must hold readings, all of them numbers")
    if not signals:
        raise TrainingError(f"{table.path}: has no column of readings beside its label")
    return signals


def _counts(column: Column) -> bool:
    return len(column.values) >= _SHORTEST_WINDOW and (is_time_column(column) or is_index_column(column))


def _is_spoilt(column: Column) -> bool:
    """Text for the sake of a few cells, which must not cost the model a channel unnoticed."""
    if column.is_numeric or is_time_column(column):
        return False
    is_number = [text.translate(_WITHOUT_NUMBER_MARKS).isdigit() for text in column.values[:100]]
    return bool(np.mean(is_number) > 0.5)


def _part(column: Column, rows: slice) -> Column:
    return replace(column, values=column.values[rows])


def _rate_hz(table: Table, rows: slice, spec: DataSpec) -> float | None:
    """For each run alone, since the clock may start again or jump between two."""
    channels = channels_among([_part(column, rows) for column in table.columns])
    return settle_rate(channels[0].rates if channels else (), spec.rate_hz)


def _has_memory(samples: Floats, labels: Texts) -> bool:
    """Whether, within a class, any reading says something of those that soon follow it."""
    rows = np.nan_to_num(samples[:, :_GLANCE_ROWS])
    for label in np.unique(labels[:_GLANCE_ROWS]):
        members = labels[:_GLANCE_ROWS] == label
        rows[:, members] -= rows[:, members].mean(axis=1, keepdims=True)
    energies = np.square(rows).sum(axis=1) + np.finfo(float).tiny
    by_chance = max(5 / np.sqrt(rows.shape[1]), 0.1)
    return any(
        (np.abs((rows[:, lag:] * rows[:, :-lag]).sum(axis=1)) / energies > by_chance).any()
        for lag in range(1, min(_LAGS, rows.shape[1]))
    )


def _snapshots(
    table: Table, samples: Floats, names: tuple[str, ...], labels: Texts, groups: Texts, independent: bool
) -> Iterator[Record]:
    order: NDArray[np.intp] = np.lexsort([groups, labels])
    changes = (labels[order][1:] != labels[order][:-1]) | (groups[order][1:] != groups[order][:-1])
    for rows in np.split(order, np.flatnonzero(changes) + 1):
        label, group = str(labels[rows[0]]), str(groups[rows[0]])
        places = rows if independent and not group else None
        yield Record(samples[:, rows], label, group or label, table.path.name, None, names, rows=places)
