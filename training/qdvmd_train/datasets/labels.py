"""Labels and groups, as the columns of a manifest or a table spell them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qdvmd.errors import TrainingError
from qdvmd.recordings import Column, Table
from qdvmd.recordings.roles import is_label_name
from qdvmd_train.datasets.specs import DataSpec

Texts = NDArray[np.str_]


def label_columns(table: Table, spec: DataSpec) -> list[Column]:
    if spec.label_columns:
        return [column_named(table, name) for name in spec.label_columns]
    if exact := table.find("label"):
        return [exact]
    candidates = [column for column in table.columns if is_label_name(column.name)]
    if len(candidates) != 1:
        choices = ", ".join(repr(column.name) for column in candidates or table.columns[:30])
        raise TrainingError(f"{table.path}: name the label's column with --label-column; the choices are {choices}")
    return candidates


def group_column(table: Table, spec: DataSpec) -> Column | None:
    if "group_column" in spec.model_fields_set:
        return column_named(table, spec.group_column)
    return table.find(spec.group_column)


def column_named(table: Table, name: str) -> Column:
    column = table.find(name)
    if column is None:
        raise TrainingError(f"{table.path}: has no column {name!r}, only {', '.join(table.names[:30])}")
    return column


def labels_of(table: Table, columns: Sequence[Column]) -> Texts:
    """One a row; none may be missing."""
    labels = np.full(table.row_count, "")
    for column in columns:
        texts = as_texts(column)
        if (texts == "").any():
            raise TrainingError(f"{table.path}: data row {np.argmax(texts == '') + 1} has no {column.name}")
        labels = np.strings.add(labels, texts)
    return labels


def as_texts(column: Column) -> Texts:
    """A number reads as it was meant: 1.0 is "1". An empty cell is ""."""
    distinct, indices = np.unique(column.values, return_inverse=True)
    if column.is_numeric:
        return np.array(["" if np.isnan(value) else f"{value:.15g}" for value in distinct])[indices]
    # "Pump A" and "pump a" are one label, under the same one of its spellings whatever the order of rows.
    spelling = {text.strip().casefold(): text.strip() for text in distinct.tolist()}
    return np.array([spelling[text.strip().casefold()] for text in distinct.tolist()])[indices]
