"""Every error that qdvmd raises on purpose.

QdvmdError
├── InputError       samples or options that cannot be used
├── RecordingError   a file that cannot be read, or is ambiguous
├── BundleError      a model folder that is missing, damaged or fails its checks
└── TrainingError    a data set or recipe that cannot be trained on
"""

from pathlib import Path


class QdvmdError(Exception):
    """A problem that the user can mend; the message says how."""


class InputError(QdvmdError, ValueError):
    """`field` is the argument at fault; `cause` is a short fixed word, fit for a metric label."""

    def __init__(self, field: str, problem: str, *, cause: str = "invalid_value") -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field
        self.problem = problem
        self.cause = cause


class _FileError(QdvmdError):
    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{path}: {problem}")
        self.path = path
        self.problem = problem


class RecordingError(_FileError):
    """A recording cannot be read as it is."""


class BundleError(_FileError):
    """A bundle must not serve."""


class TrainingError(QdvmdError):
    """Training cannot start or finish."""
