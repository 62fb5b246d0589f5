"""What every reader returns: the signals of a file, each with the rates that the file states for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qdvmd.recordings.clock import CLOCK_TIME, seconds_of_stamps, seconds_per_unit
from qdvmd.recordings.columns import Column, own_name
from qdvmd.recordings.rates import StatedRate, is_rate_name, rate_from_times
from qdvmd.recordings.roles import is_signal_column, is_time_column, is_whole


@dataclass(frozen=True, eq=False)
class Channel(Column):
    rates: tuple[StatedRate, ...] = ()


def channels_among(columns: Sequence[Column], rates: Sequence[StatedRate] = ()) -> list[Channel]:
    """Sorts columns of one length into signals and the time or rate columns that describe them."""
    if len(columns) == 1 and columns[0].name == "1" and columns[0].is_numeric:
        # A lone series with no name has nothing that it could be the time or the label of.
        return [Channel("1", columns[0].values, rates=tuple(rates))]
    rate_columns = [column for column in columns if _is_rate_column(column)]
    signals = [column for column in columns if column not in rate_columns and is_signal_column(column)]
    if not signals:
        return []
    all_rates = (*rates, *(StatedRate(float(c.values[0])) for c in rate_columns), *_clock_rates(columns))
    return [Channel(signal.name, signal.values, signal.unit, all_rates) for signal in signals]


def _is_rate_column(column: Column) -> bool:
    if not (column.is_numeric and is_rate_name(own_name(column.name))):
        return False
    return bool(
        ((column.values == column.values[0]) | np.isnan(column.values)).all() and column.values[0] > 0
    )


def _clock_rates(columns: Sequence[Column]) -> list[StatedRate]:
    clocks = [column for column in columns if is_time_column(column)]
    rates = [rate for clock in clocks if clock.is_numeric and (rate := _rate_of_numbers(clock))]
    if rates:  # Timestamps beside them are a computer's clock, which is less even than the sampling.
        return rates
    stamps = [clock.values for clock in clocks if not clock.is_numeric and CLOCK_TIME.search(clock.values[0])]
    return [rate for texts in stamps if (rate := rate_from_times(seconds_of_stamps(texts)))]


def _rate_of_numbers(clock: Column) -> StatedRate | None:
    unit_s = seconds_per_unit(clock)
    times = clock.values.astype(np.float64, copy=False)
    rate = rate_from_times(times if unit_s in (None, 1) else times * unit_s)
    # Bare fractions are seconds by convention; bare whole numbers may count samples, or ticks of any size.
    return None if unit_s is None and (clock.unit or is_whole(times)) else rate
