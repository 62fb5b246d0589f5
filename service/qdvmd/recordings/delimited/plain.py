"""Rows of nothing but numbers, parsed fast as one JSON array. orjson rounds as `float` does."""

import struct

import numpy as np
import orjson
from numpy.typing import NDArray

from qdvmd.recordings.delimited.dialect import Dialect

_SIGNS_AND_DIGITS = b"0123456789eE+- "


def parse_plain_rows(text: str, dialect: Dialect) -> list[NDArray[np.float64]]:
    """The columns, of which only the first may be empty. Raises `ValueError` for any other text."""
    if dialect.separator is None:
        raise ValueError("cells aligned by spaces")
    separator, mark = dialect.separator.encode(), b"," if dialect.decimal_comma else b"."
    content = text.encode().removesuffix(b"\n")
    # What is left without the numbers shows each row's width, and any other kind of JSON value.
    frame = content.translate(None, _SIGNS_AND_DIGITS + mark) + b"\n"
    width = frame.index(b"\n") + 1
    row_count = len(frame) // width
    if frame != (separator * (width - 1) + b"\n") * row_count:
        raise ValueError("not rows of numbers of one width")
    empty = []
    if content.startswith(separator):  # as LabVIEW leaves its column of times
        content = content[1:].replace(b"\n" + separator, b"\n")
        empty = [np.full(row_count, np.nan)]
    numbers = orjson.loads(b"[%b]" % content.translate(bytes.maketrans(separator + b"\n" + mark, b",,.")))
    packed = struct.pack(f"{len(numbers)}d", *numbers)  # faster than NumPy's own reading of a list
    return [*empty, *np.frombuffer(packed).reshape(row_count, width - len(empty)).T.copy()]
