"""Checks the structure of a MAT file of version 5 to 7 before SciPy sees it.

SciPy trusts every size and type in the file: a false size takes gigabytes, and a false type ends the process.
"""

import math
import struct
import zlib
from collections.abc import Iterator

from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import ContentError

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _STRUCT, _OBJECT, _TEXT, _SPARSE, _FUNCTION, _OPAQUE = 1, 2, 3, 4, 5, 16, 17
_COMPLEX_FLAG = 1 << 11
_MAX_DEPTH = 32
_BYTES_PER_MATRIX = 512  # what Python spends on one, however empty


def inflate_checked(content: bytes, limit: Limit) -> bytes:
    """The same file without compression."""
    order = "<" if content[126:_HEADER_BYTES] == b"IM" else ">"
    parts = [content[:_HEADER_BYTES]]
    spent_bytes = 0
    for kind, payload in _elements(memoryview(content)[_HEADER_BYTES:], order, padded=False):
        if kind == _COMPRESSED:
            inflated = zlib.decompressobj().decompress(payload, (limit.max_stored_bytes or -1) + 1)
            limit.check_stored(len(inflated))
            kind, payload = next(_elements(memoryview(inflated), order))
        _require(kind == _MATRIX)
        spent_bytes += len(payload)
        for _ in _matrices(payload, order, depth=0):
            spent_bytes += _BYTES_PER_MATRIX
            limit.check_stored(spent_bytes)
        parts += [struct.pack(f"{order}II", kind, len(payload)), bytes(payload)]
    return b"".join(parts)


def _elements(content: memoryview, order: str, *, padded: bool = True) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(content):
        kind, size = struct.unpack_from(f"{order}II", content, at)
        start, end = at + 8, at + 8 + size + (-size % 8 if padded else 0)
        if kind >> 16:  # Up to four bytes are packed into the tag.
            kind, size, start, end = kind & 0xFFFF, kind >> 16, at + 4, at + 8
        _require(start + size <= min(end, len(content)))
        yield kind, content[start : start + size]
        at = end


def _matrices(matrix: memoryview, order: str, depth: int) -> Iterator[None]:
    """Checks it, and yields once for it and once for each matrix inside it."""
    if depth > _MAX_DEPTH:
        raise ContentError(f"has structs or cells nested more than {_MAX_DEPTH} deep")
    yield
    if not matrix:
        return
    data: list[memoryview] = []
    inner = 0
    for kind, payload in _elements(matrix, order):
        if kind == _MATRIX:
            inner += 1
            yield from _matrices(payload, order, depth + 1)
        else:
            _require(kind in _DATA_TYPES and not inner and len(data) < 8)
            data.append(payload)
    _require(len(data) >= 3 and len(data[0]) == 8)
    flags = struct.unpack_from(f"{order}I", data[0])[0]
    matrix_class, is_complex = flags & 0xFF, bool(flags & _COMPLEX_FLAG)
    if matrix_class in (_FUNCTION, _OPAQUE):
        _require(inner == 1)
        return
    shape = struct.unpack(f"{order}{len(data[1]) // 4}i", data[1])
    _require(2 <= len(shape) <= 32 and min(shape) >= 0)
    if matrix_class == _SPARSE:
        _require(len(data) == 6 + is_complex and not inner)
        return
    _require(math.prod(shape) <= len(matrix))
    if matrix_class == _CELL:
        _require(len(data) == 3 and inner == math.prod(shape))
    elif matrix_class in (_STRUCT, _OBJECT):
        _require(len(data) == 5 + (matrix_class == _OBJECT))
        fields = len(data[-1]) // max(1, struct.unpack(f"{order}i", data[-2])[0])
        _require(inner == fields * math.prod(shape))
    else:
        _require(len(data) == 4 + (is_complex and matrix_class != _TEXT) and not inner)


def _require(holds: bool) -> None:
    if not holds:
        raise ContentError("is damaged or cut short: a variable does not match its own header")
