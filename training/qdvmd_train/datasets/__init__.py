"""Labelled recordings, brought to one rate, and split so that no test sample is ever trained on."""

from qdvmd_train.datasets.loading import load_dataset, read_records
from qdvmd_train.datasets.records import Dataset, Record, known
from qdvmd_train.datasets.specs import DataSpec, SplitSpec
from qdvmd_train.datasets.splitting import Split, split_dataset

__all__ = [
    "DataSpec",
    "Dataset",
    "Record",
    "Split",
    "SplitSpec",
    "known",
    "load_dataset",
    "read_records",
    "split_dataset",
]
