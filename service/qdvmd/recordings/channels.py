"""What every reader returns: the signals of a file, each with the rates that the file states for it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qdvmd.recordings.clock import CLOCK_TIME, seconds_of_stamps, seconds_per_unit
from qdvmd.recordings.columns import Column, Stored, own_name
from qdvmd.recordings.rates import StatedRate, is_rate_name, rate_from_times
from qdvmd.recordings.roles import is_signal_column, is_time_column, is_whole
from qdvmd.recordings.series import Values, blocks, converted

# This century in a spreadsheet's days, in MATLAB's days, and in an epoch's milliseconds or less.
_DATES_NOT_IN_SECONDS = ((36_526, 73_051), (730_486, 767_011), (9e11, math.inf))


@dataclass(frozen=True, eq=False)
class Channel(Column[Stored]):
    rates: tuple[StatedRate, ...] = ()


def channels_among(columns: Sequence[Column[Stored]], rates: Sequence[StatedRate] = ()) -> list[Channel[Stored]]:
    """Sorts columns of one length into signals and the time or rate columns that describe them."""
    if len(columns) == 1 and columns[0].name == "1" and columns[0].is_numeric:
        # A lone series with no name has nothing that it could be the time or the label of.
        return [Channel("1", columns[0].values, rates=tuple(rates))]
    rate_columns = [column for column in columns if _is_rate_column(column)]
    signals = [column for column in columns if column not in rate_columns and is_signal_column(column)]
    if not signals:
        return []
    all_rates = (*rates, *(StatedRate(float(c.values[:1][0])) for c in rate_columns), *_clock_rates(columns))
    return [Channel(signal.name, signal.values, signal.unit, all_rates) for signal in signals]


def _is_rate_column(column: Column[Values]) -> bool:
    if not (column.is_numeric and is_rate_name(own_name(column.name))):
        return False
    first = column.values[:1][0]
    return bool(first > 0) and all(((part == first) | np.isnan(part)).all() for _, part in blocks(column.values))


def _clock_rates(columns: Sequence[Column[Values]]) -> list[StatedRate]:
    clocks = [column for column in columns if is_time_column(column)]
    rates = [rate for clock in clocks if clock.is_numeric and (rate := _rate_of_numbers(clock))]
    if rates:  # Timestamps beside them are a computer's clock, which is less even than the sampling.
        return rates
    texts = [clock.values for clock in clocks if not clock.is_numeric]
    stamps = [values for values in texts if CLOCK_TIME.search(values[:1][0])]
    return [rate for values in stamps if (rate := rate_from_times(seconds_of_stamps(values)))]


def _rate_of_numbers(clock: Column[Values]) -> StatedRate | None:
    unit_s = seconds_per_unit(clock)
    rate = rate_from_times(converted(clock.values, lambda times: times.astype(np.float64) * (unit_s or 1)))
    if unit_s:
        return rate
    # Bare fractions are seconds by convention; bare whole numbers may count samples, or ticks of any size.
    may_be_date = any(low <= float(clock.values[:1][0]) < high for low, high in _DATES_NOT_IN_SECONDS)
    return None if clock.unit or may_be_date or is_whole(clock.values) else rate
