"""The analog channels of a COMTRADE record (IEEE C37.111): a .cfg beside its .dat, or one .cff."""

from pathlib import Path

from comtrade import Comtrade  # type: ignore[import-untyped]

from qdvmd.recordings.channels import Channel
from qdvmd.recordings.delimited import open_text
from qdvmd.recordings.problems import ContentError, listing
from qdvmd.recordings.rates import StatedRate, rate_from_times


def read(path: Path) -> list[Channel]:
    record = Comtrade(use_numpy_arrays=True, use_double_precision=True, ignore_warnings=True)
    if path.suffix.lower() == ".cff":
        record.load(str(path))
    else:
        with open_text(path) as configuration:
            record.read(configuration, _data_path(path).read_bytes())
    # The library leaves zeros, for the time too, wherever the data file has no row.
    if record.total_samples > 1 and record.time[-1] == 0:
        raise ContentError(f"is cut short: the data ends before the {record.total_samples} samples declared")
    rate = _rate(record)
    return [
        Channel(
            analog.name.strip() or str(analog.n), values, analog.uu.strip() or None, (rate,) if rate else ()
        )
        for analog, values in zip(record.cfg.analog_channels, record.analog, strict=True)
    ]


def _data_path(path: Path) -> Path:
    upper_case = path.with_suffix(".DAT")
    return upper_case if upper_case.exists() else path.with_suffix(".dat")


def _rate(record: Comtrade) -> StatedRate | None:
    if record.cfg.timestamp_critical:
        return rate_from_times(record.time)
    rates_hz = list(dict.fromkeys(rate_hz for rate_hz, _ in record.cfg.sample_rates))
    if len(rates_hz) > 1:
        stretches = [f"{rate_hz:g} Hz up to sample {last}" for rate_hz, last in record.cfg.sample_rates]
        raise ContentError(f"changes its sample rate ({listing(stretches)}); export one stretch")
    return StatedRate(rates_hz[0])
