"""Reads times: their units, and timestamps written as text."""

import re

import numpy as np

from qdvmd.recordings.columns import Column, own_name, words
from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.series import Spool, Values

CLOCK_TIME = re.compile(r"\d\d?:\d\d:\d\d(?:[.,]\d+)?")

_SECONDS_PER_UNIT = {
    spelling: seconds
    for seconds, spellings in {
        1e-9: "ns nsec nanos nanoseconds",
        # The micro sign, the Greek letter, and either one saved in a legacy code page.
        1e-6: "us \u00b5s \u03bcs \ufffds usec micros microseconds",
        1e-3: "ms msec millis millisec millisecond milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "min minutes",
        3600.0: "h hours",
    }.items()
    for spelling in spellings.split()
}
_HALF_DAY_S = 12 * 3600
_STAMPS_PER_BLOCK = 50_000


def seconds_per_unit(column: Column[Values]) -> float | None:
    """From the unit, or else the last word of the name, as in "time_ms"."""
    spellings = [column.unit.lower()] if column.unit else words(own_name(column.name))[-1:]
    return next((_SECONDS_PER_UNIT.get(spelling) for spelling in spellings), None)


def seconds_of_stamps(stamps: Values) -> Values:
    """Uses only the time of day, so the order of day and month, AM or PM and the zone do not matter."""
    spool = Spool(columns=1)
    last_s = np.empty(0)
    for start in range(0, len(stamps), _STAMPS_PER_BLOCK):
        texts = stamps[start : start + _STAMPS_PER_BLOCK].tolist()
        times = CLOCK_TIME.findall("\n".join(texts).replace(",", "."))
        if len(times) != len(texts):
            odd = next(row for row, text in enumerate(texts) if len(CLOCK_TIME.findall(text)) != 1)
            raise ContentError(
                f"the time of sample {start + odd + 1} is {texts[odd]!r}, not a timestamp; mend that row"
            )
        of_day_s = (np.loadtxt(times, delimiter=":", ndmin=2) * [3600, 60, 1]).sum(axis=1)
        seconds = np.unwrap(np.concatenate([last_s, of_day_s]), period=_HALF_DAY_S)[len(last_s) :]
        spool.append([seconds])
        last_s = seconds[-1:]
    return spool.series(0)
