"""Keeps a small file from claiming much memory, by compression or by a false header."""

from dataclasses import dataclass

from qdvmd.recordings.problems import ContentError

_STORED_BYTES_PER_SAMPLE = 8
_TEXT_BYTES_PER_SAMPLE = 32
_HEADER_BYTES = 1 << 16


@dataclass(frozen=True)
class Limit:
    """Each reader checks what a file claims before it allocates for it."""

    max_samples: int | None = None

    def check(self, samples: int) -> None:
        if self.max_samples is not None and samples > self.max_samples:
            raise ContentError(
                f"holds more than the limit of {self.max_samples:,} samples, over all its channels; "
                "cut it shorter, or use qdvmd diagnose"
            )

    @property
    def max_stored_bytes(self) -> int | None:
        return None if self.max_samples is None else self.max_samples * _STORED_BYTES_PER_SAMPLE + _HEADER_BYTES

    def check_stored(self, size_bytes: int) -> None:
        self.check(-(-(size_bytes - _HEADER_BYTES) // _STORED_BYTES_PER_SAMPLE))

    def check_text(self, size_bytes: int) -> None:
        self.check((size_bytes - _HEADER_BYTES) // _TEXT_BYTES_PER_SAMPLE)


NO_LIMIT = Limit()
