"""The analog channels of a COMTRADE record (IEEE C37.111): a .cfg beside its .dat, or one .cff."""

import re
from pathlib import Path

from comtrade import Cfg, Comtrade  # type: ignore[import-untyped]

from qdvmd.recordings.channels import Channel
from qdvmd.recordings.delimited import open_text
from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import ContentError, listing
from qdvmd.recordings.rates import StatedRate, rate_from_times
from qdvmd.recordings.series import Values

_SECTION = re.compile(rb"--- *file type: *([a-z]+)[^\r\n]*(?:\r\n|\r|\n)", re.IGNORECASE)
_MAX_VALUES_PER_BYTE = 8  # status bits


def read(path: Path, limit: Limit) -> list[Channel[Values]]:
    configuration, data = _sections(path, limit) if path.suffix.lower() == ".cff" else _pair(path, limit)
    if _checked_header(configuration, len(data), limit).ft.upper() == "ASCII":
        data = b"\n".join(line for line in data.splitlines() if line.strip(b" \t,"))
    record = Comtrade(use_numpy_arrays=True, use_double_precision=True, ignore_warnings=True)
    try:
        record.read(configuration, data)
    except IndexError as error:
        raise ContentError("is cut short or damaged: a row of its data lacks channels") from error
    # The library leaves zeros, for the time too, wherever the data file has no row.
    if record.total_samples > 1 and record.time[-1] == 0:
        raise _cut_short(record.total_samples)
    rate = _rate(record)
    return [
        Channel(analog.name.strip() or str(analog.n), values, _unit(analog.uu), (rate,) if rate else ())
        for analog, values in zip(record.cfg.analog_channels, record.analog, strict=True)
    ]


def _pair(path: Path, limit: Limit) -> tuple[str, bytes]:
    data_path = path.with_suffix(".DAT") if path.with_suffix(".DAT").exists() else path.with_suffix(".dat")
    limit.check_text(path.stat().st_size + data_path.stat().st_size)
    with open_text(path) as configuration:
        return configuration.read(), data_path.read_bytes()


def _sections(path: Path, limit: Limit) -> tuple[str, bytes]:
    """The library's own .cff reader allocates before any check, and drops a last row with no line end."""
    limit.check_text(path.stat().st_size)
    content = path.read_bytes()
    configuration_start = None
    for heading in _SECTION.finditer(content):
        if heading[1].upper() == b"CFG":
            configuration_start = heading.end()
        elif heading[1].upper() == b"DAT" and configuration_start is not None:
            configuration = _SECTION.split(content[configuration_start : heading.end()])[0]
            return b"\n".join(configuration.splitlines()).decode(errors="replace"), content[heading.end() :]
    raise ContentError("is cut short or not COMTRADE: it needs a '--- file type: CFG ---' and a DAT section")


def _checked_header(configuration: str, data_bytes: int, limit: Limit) -> Cfg:
    lines = configuration.split("\n")
    counts = [int(cell.strip()[:-1] or 0) for cell in "".join(lines[1:2]).split(",")[1:]]
    if len(counts) < 2 or max(counts) > len(lines):
        raise ContentError("is damaged or not COMTRADE: line 2 does not count the channels that follow it")
    header = Cfg(ignore_warnings=True)
    header.read(configuration)
    samples = header.sample_rates[-1][1]
    values = samples * (1 + header.analog_count + header.status_count)
    if values > _MAX_VALUES_PER_BYTE * data_bytes:
        raise _cut_short(samples)
    limit.check(values)
    return header


def _cut_short(samples: int) -> ContentError:
    return ContentError(f"is cut short: the data ends before the {samples} samples declared")


def _unit(text: str) -> str | None:
    return None if text.strip().upper() in ("", "NONE") else text.strip()


def _rate(record: Comtrade) -> StatedRate | None:
    if record.cfg.timestamp_critical:
        return rate_from_times(record.time)
    rates_hz = list(dict.fromkeys(rate_hz for rate_hz, _ in record.cfg.sample_rates))
    if len(rates_hz) > 1:
        stretches = [f"{rate_hz:g} Hz up to sample {last}" for rate_hz, last in record.cfg.sample_rates]
        raise ContentError(f"changes its sample rate ({listing(stretches)}); export one stretch")
    return StatedRate(rates_hz[0])
